"""The kind `exact`: questions whose answer is a short, fixed text."""

from evalsite.benchmarks.base import EntryT
from evalsite.benchmarks.kinds.base import RuleGraded
from evalsite.benchmarks.kinds.own_questions import OwnQuestions
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.core.answer import Answer
from evalsite.core.bilingual import bilingual
from evalsite.core.grade import Grade
from evalsite.core.question import Question
from evalsite.grading import rules
from evalsite.grading.judge import Judge


class ExactKind(RuleGraded[EntryT]):
    """Grades the reply's final answer by exact match with the key."""

    kind = "exact"
    grading = bilingual(
        "The reply's final answer must equal the reference, apart from letter case, "
        "spacing and the punctuation around it.",
        "回复的最终答案须与参考答案一致，大小写、空格和首尾标点不计。",
    )
    templates = {
        "en": '{question}\n\nEnd with a line that holds only "Answer:" and your answer.',
        "zh": "{question}\n\n最后一行只写“答案：”和你的答案。",
    }

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        return rules.grade_exact(answer.text, question.reference, question.text)


class OwnExact(OwnQuestions[OwnEntry], ExactKind[OwnEntry]):
    """A user's file of the kind `exact`."""
