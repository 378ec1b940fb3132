"""The kind `math`: questions whose answer is a mathematical expression."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from evalsite.benchmarks.base import EntryT
from evalsite.benchmarks.kinds.base import RuleGraded
from evalsite.benchmarks.kinds.own_questions import OwnQuestions
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.core.answer import Answer
from evalsite.core.bilingual import bilingual, paragraph
from evalsite.core.grade import Grade
from evalsite.core.question import Question
from evalsite.datasets.cells import quoted
from evalsite.errors import EvalsiteError
from evalsite.grading import math
from evalsite.grading.judge import Judge
from evalsite.util.text import first_few

_SHOWN = 12


class MathKind(RuleGraded[EntryT]):
    """Grades the reply's final expression by mathematical equivalence with the key."""

    kind = "math"
    screens_quickly = True
    grading = paragraph(
        bilingual(
            "A number is right if it is off by less than 0.001, and by less than 1% of a reference "
            "that is not zero.",
            "数字的误差小于 0.001，且在参考答案不为零时小于参考答案的 1%，即为正确。",
        ),
        math.METHOD,
    )
    templates = {
        "en": '{question}\n\nEnd with a line that holds only "Answer:" and the exact result '
        "in LaTeX.",
        "zh": "{question}\n\n最后一行只写“答案：”和用 LaTeX 表示的精确结果。",
    }

    async def screen(self, questions: Sequence[Question]) -> Mapping[str, str]:
        """Raise an error for ungradable keys, since the user can correct or exclude them."""
        if faults := await math.faulty_keys(questions):
            places = self.key_places(questions)
            for id in self.entry.corrections:
                places[id] = f"{self.name}, the correction of question {id}"
            problems = [
                f"{places[question.id]}: the answer {quoted(question.reference)} {fault}; "
                f"or put question {question.id} under `exclude`."
                for question in questions
                if (fault := faults.get(question.id))
            ]
            raise EvalsiteError("\n  ".join(first_few(problems, _SHOWN, ".")))
        return {}

    def grader(self) -> dict[str, Any]:
        return super().grader() | math.versions()

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        return await math.grade_expression(answer.text, question.reference, question.text)

    async def close(self) -> None:
        await math.pool.close()

    def key_places(self, questions: Sequence[Question]) -> dict[str, str]:
        """Where each question's key is written, by id, for error messages."""
        return {question.id: f"{self.name}, question {question.id}" for question in questions}


class OwnMath(OwnQuestions[OwnEntry], MathKind[OwnEntry]):
    """A user's file of the kind `math`."""

    def key_places(self, questions: Sequence[Question]) -> dict[str, str]:
        rows = chain(*self.entry.tables(self.root))
        in_file = self.entry.read_questions(self.root)
        return {question.id: row.place for question, row in zip(in_file, rows, strict=True)}
