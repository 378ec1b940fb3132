"""The kind `code`: programming problems that are graded by their tests."""

import asyncio
import logging
import sys
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

from evalsite.benchmarks.base import EntryT, Workload
from evalsite.benchmarks.kinds.base import Example, Kind
from evalsite.benchmarks.kinds.own_questions import OwnQuestions
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.core.answer import Answer
from evalsite.core.bilingual import bilingual, paragraph
from evalsite.core.description import PassAtK, Scoring
from evalsite.core.grade import Grade, HarnessError
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from evalsite.grading.code.java.toolchain import Java
from evalsite.grading.code.python.toolchains import PlainPython, PytestPython
from evalsite.grading.code.tester import CODE_VERSION, SHORTEST_LIMIT, TIMES_THE_REFERENCE, Tester
from evalsite.grading.code.toolchain import Problem, Toolchain, Trial
from evalsite.grading.judge import Judge
from evalsite.util.text import counted, excerpt, fill

SECONDS_BETWEEN_NOTICES = 10
_PASS_AT_K = bilingual(
    "With n answers to a problem and c passes, pass@k is the mean of 1 - C(n-c, k)/C(n, k).",
    "若一道题目作答 n 次、通过 c 次，则 pass@k 为各题 1 - C(n-c, k)/C(n, k) 的平均值。",
)

log = logging.getLogger(__name__)


class CodeKind(Kind[EntryT]):
    """Runs the code in a reply against the problem's tests, in the sandbox."""

    kind = "code"
    dimension = "code"
    grades_slowly = True
    grading = bilingual(
        "The code in the reply is run against the problem's tests in a sandbox without a network, "
        "and must pass every one. A skipped test is no pass. The time limit is {times:number} "
        "times what the reference solution takes, and at least {seconds:g} seconds. "
        "Time in which the machine is busy or paused does not count. A problem that its own "
        "reference solution fails is left out for every model. A reply that is empty, cut off, "
        "blocked or without code fails.",
        "回复中的代码在断网的沙箱中运行，须通过该题的全部测试。被跳过的测试不算通过。"
        "时限为参考解答用时的 {times} 倍，且不少于 {seconds} 秒。"
        "机器繁忙或暂停的时间不计入时限。连参考解答都无法通过的题目，对所有模型一律排除。"
        "回复为空、被截断、被拦截或不含代码，均计为未通过。",
        times=TIMES_THE_REFERENCE,
        seconds=SHORTEST_LIMIT,
    )
    formula = bilingual(
        "The score, pass@1, is the percentage that pass.", "得分为 pass@1，即通过的百分比。"
    )
    workload = Workload(reply_tokens=600)

    @abstractmethod
    def toolchains(self) -> Mapping[str, Toolchain]:
        """The toolchains that the configured categories need, by programming language."""

    @abstractmethod
    def problem(self, question: Question) -> tuple[str, Problem]:
        """A question's programming language, and its tests and reference solution."""

    def with_key(self, question: Question, key: str) -> Question:
        raise ValueError("its tests decide, not a key. Put it under `exclude` instead.")

    def prepare(self) -> None:
        if sys.platform != "linux":
            self.check_ready()  # says that the sandbox needs Linux, before anything is built
        for toolchain in self.toolchains().values():
            toolchain.prepare()

    def check_ready(self) -> None:
        for tester in self._testers.values():
            tester.check_ready()

    async def screen(self, questions: Sequence[Question]) -> Mapping[str, str]:
        """Run the reference solutions, and leave out the problems whose own solution fails."""
        if unchecked := sum(not question.reference for question in questions):
            log.warning(
                "%s has no reference solution for %s, so a slip in their tests would count "
                "against every model.",
                self.name,
                counted(unchecked, "problem"),
            )
        trials = [asyncio.ensure_future(self._reference(question)) for question in questions]
        try:
            while waiting := (await asyncio.wait(trials, timeout=SECONDS_BETWEEN_NOTICES))[1]:
                done = len(trials) - len(waiting)
                log.info("%s: %d/%d reference solutions run", self.name, done, len(trials))
        finally:
            for trial in trials:
                trial.cancel()
            await asyncio.gather(*trials, return_exceptions=True)
        return {
            question.id: _why_left_out(found)
            for question, trial in zip(questions, trials, strict=True)
            if (found := trial.result()) and found.ending != "passed"
        }

    def grader(self) -> dict[str, Any]:
        return {"code": CODE_VERSION, **self._versions()}

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        reference = await self._reference(question)
        if reference and reference.ending != "passed":
            # This happens only if screening could not finish, say without another language's tools.
            raise HarnessError("its reference solution fails here")
        language, problem = self.problem(question)
        tester = self._testers[language]
        code = tester.toolchain.extract(answer.text, problem)
        if code is None:
            return Grade(0, "unparsed", label="no_code")
        trial = await tester.test(code, problem, reference)
        return Grade(
            float(trial.ending == "passed"),
            label=trial.ending,
            extracted=code,
            reasons=trial.output or None,
        )

    async def close(self) -> None:
        for tester in self._testers.values():
            await tester.close()

    def scoring(self) -> Scoring:
        return Scoring(tree=self.tree, metrics=[PassAtK()], vote="none")

    def grading_method(self) -> dict[str, Any]:
        formula = paragraph(self.formula, _PASS_AT_K)
        return {"grading": self.grading, "formula": formula, "environment": self._versions()}

    def _versions(self) -> dict[str, Any]:
        return {language: chain.declared() for language, chain in self.toolchains().items()}

    @cached_property
    def _testers(self) -> dict[str, Tester]:
        return {language: Tester(chain) for language, chain in self.toolchains().items()}

    async def _reference(self, question: Question) -> Trial | None:
        language, problem = self.problem(question)
        tester = self._testers[language]
        tester.check_ready()
        if not question.reference:
            return None
        code = tester.toolchain.extract(question.reference, problem) or question.reference
        return await tester.test_reference(code, problem)


def _why_left_out(trial: Trial) -> str:
    return bilingual(
        "its own reference solution fails ({ending:text}): {output:quote}",
        "参考解答本身未能通过（{ending}）：{output}",
        ending=trial.ending.replace("_", " "),
        output=excerpt(trial.output[-300:], 300),
    )


_TOOLCHAINS: dict[str, Callable[[], Toolchain]] = {
    "python": PlainPython,
    "pytest": PytestPython,
    "java": Java,
}


class OwnCodeEntry(OwnEntry):
    toolchain: Literal["python", "pytest", "java"] = "python"
    """[What runs the tests](benchmarks/code.md#how-code-is-graded)."""


class OwnCode(OwnQuestions[OwnCodeEntry], CodeKind[OwnCodeEntry]):
    """A user's file of the kind `code`."""

    Entry = OwnCodeEntry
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
        checks = {key: question.details[key] for key in ("tests", "entry_point")}
        return self._language, Problem(
            statement=question.text, reference=question.reference, **checks
        )

    @property
    def _language(self) -> str:
        return "java" if self.entry.toolchain == "java" else "python"
