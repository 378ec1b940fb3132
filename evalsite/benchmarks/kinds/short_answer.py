"""The kind `number`: questions whose answer is one number."""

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


class NumberKind(RuleGraded[EntryT]):
    """Grades the reply's final number, within a small tolerance."""

    kind = "number"
    grading = bilingual(
        "The reply's final number is right if it is off by less than 0.001, and by less than 1% of "
        "a reference that is not zero.",
        "回复最终给出的数字误差小于 0.001，且在参考答案不为零时小于参考答案的 1%，即为正确。",
    )
    templates = {
        "en": '{question}\n\nEnd with a line that holds only "Answer:" and the number.',
        "zh": "{question}\n\n最后一行只写“答案：”和数字。",
    }

    def with_key(self, question: Question, key: str) -> Question:
        rules.check_number_key(key)
        return super().with_key(question, key)

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        return rules.grade_number(answer.text, question.reference, question.text)


class OwnNumber(OwnQuestions[OwnEntry], NumberKind[OwnEntry]):
    """A user's file of the kind `number`."""
