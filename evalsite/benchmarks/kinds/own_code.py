"""Users' own programming problems."""

from collections.abc import Callable, Mapping
from typing import Literal

from evalsite.benchmarks.kinds.base import OwnQuestions
from evalsite.benchmarks.kinds.code import Code
from evalsite.benchmarks.kinds.entry import Example, OwnEntry
from evalsite.core.grade import HarnessError
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from evalsite.grading.code.java import Java
from evalsite.grading.code.python import PlainPython, PytestPython
from evalsite.grading.code.toolchain import Problem, Toolchain
from evalsite.util.text import fill

_TOOLCHAINS: dict[str, Callable[[], Toolchain]] = {
    "python": PlainPython,
    "pytest": PytestPython,
    "java": Java,
}


class CodeEntry(OwnEntry):
    toolchain: Literal["python", "pytest", "java"] = "python"
    """[What runs the tests](benchmarks/code.md#how-code-is-graded)."""


class CodeQuestions(OwnQuestions[CodeEntry], Code[CodeEntry]):
    Entry = CodeEntry
    templates = {
        "en": "{question}\n\nReply with the complete {language} code in one code block.",
        "zh": "{question}\n\n请把完整的 {language} 代码写在一个代码块中。",
    }

    def questions(self) -> list[Question]:
        questions = super().questions()
        (toolchain,) = self.toolchains().values()
        for question in questions:
            try:
                toolchain.check_tests(self.problem(question)[1])
            except HarnessError as error:
                source = self.entry.file or self.entry.dataset
                raise EvalsiteError(f"{source}, question {question.id}: {error}") from None
        return questions

    def template(self, language: str) -> str:
        return fill(super().template(language), language=self._language.title())

    def shown_answer(self, example: Example) -> str:
        solution = example.question.reference
        if not solution:
            raise EvalsiteError(f"{example.place}: an example needs a `solution`. Give it one.")
        return solution if "```" in solution else f"```{self._language}\n{solution}\n```"

    def toolchains(self) -> Mapping[str, Toolchain]:
        return {self._language: _TOOLCHAINS[self.entry.toolchain]()}

    def problem(self, question: Question) -> tuple[str, Problem]:
        return self._language, Problem(
            statement=question.text, reference=question.reference, **question.details
        )

    @property
    def _language(self) -> str:
        return "java" if self.entry.toolchain == "java" else "python"
