"""Users' own questions whose answers are mathematical expressions."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from evalsite.benchmarks.kinds.base import RuleGraded
from evalsite.core.answer import Answer
from evalsite.core.grade import Grade
from evalsite.core.question import Question
from evalsite.datasets.cells import quoted
from evalsite.errors import EvalsiteError
from evalsite.grading import math
from evalsite.grading.judge import Judge

_SHOWN = 12


class MathQuestions(RuleGraded):
    screens_quickly = True
    rule = (
        "A number is right if it is off by less than 0.001, and by less than 1% of a reference "
        f"that is not zero. {math.METHOD}"
    )
    templates = {
        "en": '{question}\n\nEnd with a line that holds only "Answer:" and the exact result '
        "in LaTeX.",
        "zh": "{question}\n\n最后一行只写“答案：”和用 LaTeX 表示的精确结果。",
    }

    async def screen(self, questions: Sequence[Question]) -> Mapping[str, str]:
        """Refuses the keys that cannot be graded: unlike a machine's limits, they can be mended."""
        if faults := await math.faulty_keys(questions):
            places = self._places()
            problems = [
                f"{places[question.id]}: the answer {quoted(question.reference)} {fault}; "
                f"or put question {question.id} under `exclude`."
                for question in questions
                if (fault := faults.get(question.id))
            ]
            more = [f"and {len(problems) - _SHOWN:,} more."] if len(problems) > _SHOWN else []
            raise EvalsiteError("\n  ".join([*problems[:_SHOWN], *more]))
        return {}

    def grader(self) -> dict[str, Any]:
        return super().grader() | math.versions()

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        return await math.grade_expression(answer.text, question.reference, question.text)

    async def close(self) -> None:
        await math.pool.close()

    def _places(self) -> dict[str, str]:
        """Where each key is written, by question id."""
        rows = chain(*self.entry.tables(self.root))
        questions = self.entry.read_questions(self.root)
        return {question.id: row.place for question, row in zip(questions, rows, strict=True)} | {
            id: f"{self.name}, the correction of question {id}" for id in self.entry.corrections
        }
