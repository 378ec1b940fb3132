"""NaturalCodeBench (Zhang et al. 2024): the 280 public problems, drawn from real requests."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evalsite.benchmarks.kinds.code import CodeKind
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.description import Group, Methodology, Scoring, Source
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.errors import EvalsiteError
from evalsite.grading.code.java import Java
from evalsite.grading.code.python import PytestPython
from evalsite.grading.code.tester import fingerprint_files
from evalsite.grading.code.toolchain import Problem, Toolchain

_REPOSITORY = (
    "https://raw.githubusercontent.com/THUDM/NaturalCodeBench/"
    "268e85044a44e434ac3681b269f6531abbf1a291"
)
_CHECKSUMS = {
    "python-zh": "2c5327ad1a978099df211b1b2b99b8803005a8bb821245823c351ac3f774a7a4",
    "java-zh": "8df729e2645adf87660b6a922308158b8082e27377456c427350ed0d21608e9d",
    "python-en": "ebbd3887bebc0e2dd949d3b4eaa2b8e905c7346f42fcafd5cdba89d0d938a808",
    "java-en": "9f20840efb9df455f90205de5c2ecb25a463b81dd32decb3d1964e71c7ccbd5a",
}
DATA = {
    subset: Download(f"naturalcodebench/{path}", f"{_REPOSITORY}/{path}", checksum)
    for subset, checksum in _CHECKSUMS.items()
    for path in [f"problems/ncb_{subset.replace('-', '_')}.jsonl"]
}
SOURCE = Source(
    title="NaturalCodeBench",
    credit="Zhang et al. 2024, THUDM",
    licence="none stated; released for research",
    url="https://github.com/THUDM/NaturalCodeBench",
)


class NaturalCodeBenchEntry(BenchmarkEntry):
    fixtures: Path | None = None
    """The folder `data` of the authors' Docker image, which some problems need."""


class NaturalCodeBench(CodeKind[NaturalCodeBenchEntry]):
    Entry = NaturalCodeBenchEntry
    title = "NaturalCodeBench"
    question_count = 280
    needs = "the sandbox, a JDK, `evalsite prepare`"
    summary = (
        "NaturalCodeBench runs tests on Python and Java programs for problems from real users."
    )
    column_titles = {subset: subset for subset in DATA}
    transcripts = "examples"  # its data has no licence

    def downloads(self) -> list[Download]:
        return list(DATA.values())

    def questions(self) -> list[Question]:
        rows = {
            subset: {row["_id"]: row for row in map(json.loads, file.read().splitlines())}
            for subset, file in DATA.items()
        }
        return [
            # The two languages' files disagree on the domains of Java's problems.
            self._question(subset, row, rows[subset.replace("zh", "en")][number]["classification"])
            for subset in DATA
            for number, row in rows[subset].items()
        ]

    def toolchains(self) -> Mapping[str, Toolchain]:
        wanted = {subset.partition("-")[0] for subset in self.entry.categories or DATA}
        chains = {"python": PytestPython(), "java": Java()}
        return {language: chain for language, chain in chains.items() if language in wanted}

    def problem(self, question: Question) -> tuple[str, Problem]:
        language, _, number = question.id.split("-")
        fixtures = self._fixtures(question.category, number)
        tests, name = question.details["tests"], f"{language}_{number}"
        return language, Problem(
            tests, name, statement=question.text, reference=question.reference, fixtures=fixtures
        )

    def scoring(self) -> Scoring:
        tree = Group(name="total", members=list(DATA))
        return super().scoring().model_copy(update={"tree": tree})

    def methodology(self) -> Methodology:
        departures = [
            "These are the public problems. The authors' main table is of 262 unpublished ones.",
            "The official code skips an empty reply, which shrinks the denominator. Here it fails.",
            "The official code reads Java's verdict from what the program prints. Here it is read "
            "from JUnit.",
            "The official time limits are 7 and 14 minutes, and its libraries are older.",
            "A problem's domain is the one that the English files give it.",
            "Some published Java statements, such as 184, 187, 190 and 195, belong to other tests. "
            "They are kept, as in the official scores.",
        ]
        if not self.entry.fixtures:
            departures.append(
                "Some tests read files that come only with the authors' Docker image. Those "
                "problems are left out."
            )
        return Methodology(
            measures="Whether a model can write the programs that people really ask for, in Python "
            "and Java. Each of 140 problems is asked in Chinese and in English, in the authors' "
            "own prompt, and the two forms count as one draw in the intervals.",
            sources=[SOURCE],
            departures=departures,
            prompt_templates=self.prompt_templates(),
            **self.grading_method(
                "A subset's pass@1 is the percentage of its problems that pass, and the score is "
                "the mean of the subsets."
            ),
        )

    def _question(self, subset: str, row: dict[str, Any], domain: str) -> Question:
        programming, _, natural = subset.partition("-")
        fixtures = self._fixtures(subset, str(row["_id"]))
        return Question(
            id=f"{subset}-{row['_id']}",
            text=row["prompt"],
            reference=row["reference_solution"],
            category=subset,
            language=natural,
            cluster=f"{programming}-{row['_id']}",
            tags={"domain": domain},
            details={"tests": row["testcases"], "files": fixtures and fingerprint_files(fixtures)},
        )

    def _fixtures(self, subset: str, number: str) -> Path | None:
        if self.entry.fixtures is None:
            return None
        folder = self.root / self.entry.fixtures.expanduser()
        if not any(folder.glob("*/input_files")):
            raise EvalsiteError(
                f"`fixtures` is {folder}, which holds no folder such as python_en/input_files. "
                "Name the folder `data` that you copied from the official Docker image."
            )
        own = folder / subset.replace("-", "_") / "input_files" / number
        return own if own.is_dir() else None
