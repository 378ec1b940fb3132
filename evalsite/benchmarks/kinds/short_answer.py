"""The kinds `number`, `choice` and `exact`, whose answer is a number, an option or a short text."""

import logging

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

_TOO_MANY_ALIKE = 10  # so many equal keys are unlikely to be chance

log = logging.getLogger(__name__)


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


class ChoiceKind(RuleGraded[EntryT]):
    """Grades the letter of the option that the reply chooses."""

    kind = "choice"
    grading = bilingual(
        "The one option that the reply chooses is compared with the reference.",
        "将回复所选的唯一选项与参考答案比对。",
    )
    templates = {
        "en": "{question}\n\n{options}\n\n"
        'End with a line that holds only "Answer:" and the letter of the right option.',
        "zh": "{question}\n\n{options}\n\n最后一行只写“答案：”和正确选项的字母。",
    }

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        return rules.grade_choice(answer.text, question.reference, question.options, question.text)


class OwnChoice(OwnQuestions[OwnEntry], ChoiceKind[OwnEntry]):
    """A user's file of the kind `choice`."""

    def questions(self) -> list[Question]:
        questions = super().questions()
        keys = {question.reference for question in questions}
        # Not shuffled unasked, since that would ask for the stored replies again.
        if self.entry.shuffle is None and len(keys) == 1 and len(questions) >= _TOO_MANY_ALIKE:
            log.warning(
                "every key of %s is %s, so a model that always says that scores 100. Add "
                "shuffle = true to its entry, or shuffle = false to keep the order.",
                self.name,
                *keys,
            )
        return questions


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
