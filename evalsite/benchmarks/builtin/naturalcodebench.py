"""NaturalCodeBench (Zhang et al. 2024): the 280 public problems, drawn from real requests."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evalsite.benchmarks.kinds.code import CodeKind
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.bilingual import bilingual, bilingual_list
from evalsite.core.description import Group, Source
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.errors import EvalsiteError
from evalsite.grading.code.java.toolchain import Java
from evalsite.grading.code.python.toolchains import PytestPython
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
    licence=bilingual("none stated; released for research", "未声明；发布供研究使用"),
    url="https://github.com/THUDM/NaturalCodeBench",
)
_DEPARTURES = bilingual_list(
    "These are the public problems. The authors' main table is of 262 unpublished ones.",
    "本站使用的是公开题目。原作者的主榜单基于 262 道未公开的题目。",
    "The official code skips an empty reply, which shrinks the denominator. Here it fails.",
    "官方代码会跳过空回复，使分母变小。本站将其计为未通过。",
    "The official code reads Java's verdict from what the program prints. Here it is read from "
    "JUnit.",
    "官方代码根据程序的输出判定 Java 题是否通过。本站直接读取 JUnit 的结果。",
    "The official time limits are 7 and 14 minutes, and its libraries are older.",
    "官方的时限为 7 分钟和 14 分钟，所用的库版本也较旧。",
    "A problem's domain is the one that the English files give it.",
    "题目所属领域以英文数据文件为准。",
    "Some published Java statements, such as 184, 187, 190 and 195, belong to other tests. "
    "They are kept, as in the official scores.",
    "部分已公开的 Java 题面（如第 184、187、190 和 195 题）与其测试并不对应。"
    "与官方计分一样，本站保留这些题目。",
)
_NO_FIXTURES = bilingual(
    "Some tests read files that come only with the authors' Docker image. Those problems are left "
    "out.",
    "部分测试要读取的文件仅随原作者的 Docker 镜像提供。这些题目已排除。",
)

# Categories and tags.
TRANSLATIONS = {
    "python-zh": ("Python (Chinese)", "Python（中文）"),
    "python-en": ("Python (English)", "Python（英文）"),
    "java-zh": ("Java (Chinese)", "Java（中文）"),
    "java-en": ("Java (English)", "Java（英文）"),
    "domain": "领域",
    "Algorithm and Data Structure": "算法与数据结构",
    "Artificial Intelligence": "人工智能",
    "Data Science": "数据科学",
    "Database Technology": "数据库技术",
    "Front-End": "前端开发",
    "Operation System": "操作系统",
    "Software Engineering": "软件工程",
}


class NaturalCodeBenchEntry(BenchmarkEntry):
    fixtures: Path | None = None
    """The folder `data` of the authors' Docker image, which some problems need."""


class NaturalCodeBench(CodeKind[NaturalCodeBenchEntry]):
    Entry = NaturalCodeBenchEntry
    title = "NaturalCodeBench"
    question_count = 280
    needs = "the sandbox, a JDK, `evalsite prepare`"
    summary = bilingual(
        "NaturalCodeBench runs tests on Python and Java programs for problems from real users.",
        "NaturalCodeBench 的题目来自真实用户，用测试用例检验模型编写的 Python 和 Java 程序。",
    )
    column_titles = {subset: subset for subset in DATA}
    transcripts = "examples"  # its data has no licence
    measures = bilingual(
        "Whether a model can write the programs that people really ask for, in Python and Java. "
        "Each of 140 problems is asked in Chinese and in English, in the authors' own prompt, "
        "and the two forms count as one draw in the intervals.",
        "考查模型能否用 Python 和 Java 写出真实用户所需的程序。140 道题目均使用原作者的提示词，"
        "以中英文各提问一次；计算置信区间时，同一道题的两种语言算作一个题组。",
    )
    sources = [SOURCE]
    formula = bilingual(
        "A subset's pass@1 is the percentage of its problems that pass, and the score is the mean "
        "of the subsets.",
        "每个子集的 pass@1 为其中通过题目的百分比，得分为各子集的平均值。",
    )
    tree = Group(name="total", members=list(DATA))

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

    @property
    def departures(self) -> list[str]:
        return _DEPARTURES if self.entry.fixtures else [*_DEPARTURES, _NO_FIXTURES]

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
