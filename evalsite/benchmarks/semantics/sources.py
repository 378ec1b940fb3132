"""The public sets that make up semantics-open, and how each one's rows become questions."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple

from evalsite.benchmarks.builtin.semantics_open import download
from evalsite.core.question import Question

Row = dict[str, Any]
Kind = Literal["choice", "yes_no", "number", "math"]

_BEFORE_OPTIONS = re.compile("Options:|选项：")
_OPTION_LETTER = re.compile(r"\([A-F]\)")
_BOXED = re.compile(r"\\boxed\{ *((?:[^{}]|\{[^{}]*\})*)\}")
_NOT_A_LETTER = re.compile("[^A-Za-z一-鿿]")
# Copies of one passage differ in spacing, footnotes and slips, so it is known by how it starts.
_PASSAGE_OPENING = 24


class Item(NamedTuple):
    kind: Kind
    text: str
    reference: str
    options: Sequence[str] = ()
    passage: str = ""


class Part(NamedTuple):
    name: str
    category: str
    file: str
    read: Callable[[Row], Item | None]  # None leaves the row out

    def questions(self) -> Iterator[Question]:
        rows, canary = _rows(download(self.file).read())
        clusters: dict[str, str] = {}
        for number, row in enumerate(rows):
            if (item := self.read(row)) is None:
                continue
            question_id = f"{self.name}-{number}"
            opening = _NOT_A_LETTER.sub("", item.passage[:200])[:_PASSAGE_OPENING]
            yield Question(
                id=question_id,
                text=f"{item.passage}\n\n{item.text.strip()}".lstrip(),
                reference=item.reference.strip(),
                category=self.category,
                language=self.category.rpartition("-")[2],
                options=tuple(option.strip() for option in item.options),
                cluster=clusters.setdefault(opening, question_id) if opening else None,
                tags={"source": self.name},
                withheld=canary is not None,
                details={"kind": item.kind} | ({"canary": canary} if canary else {}),
            )


def _rows(content: bytes) -> tuple[list[Row], str | None]:
    """The rows, and the canary by which a publisher asks that they stay out of training data."""
    try:
        whole = json.loads(content)
    except json.JSONDecodeError:  # JSON Lines, whatever the file is called
        return [json.loads(line) for line in content.splitlines()], None
    return whole["examples"], whole["canary"]


def _big_bench(row: Row) -> Item:
    text, *listed = _BEFORE_OPTIONS.split(row["input"])
    if row["target"].lower() in ("yes", "no"):
        return Item("yes_no", text, row["target"].lower())
    return Item("choice", text, row["target"].strip("()"), _OPTION_LETTER.split(listed[0])[1:])


def _arc(row: Row) -> Item:
    text = row["query"].removeprefix("Question: ")
    return Item("choice", text, ascii_uppercase[row["gold"]], row["choices"])


def _exam(row: Row) -> Item | None:
    if len(row["label"]) > 1:  # several options are right
        return None
    passage = (row["passage"] or "").strip()
    return Item("choice", row["question"], row["label"], _unlettered(row["options"]), passage)


def _reading(row: Row) -> Item | None:
    item = _exam(row)
    return item if item and item.passage else None


def _aqua(row: Row) -> Item:
    return Item("choice", row["question"], row["correct"], _unlettered(row["options"]))


def _gsm8k(row: Row) -> Item:
    return Item("number", row["question"], row["answer"].rpartition("####")[2].replace(",", ""))


def _cmath(row: Row) -> Item:
    return Item("number", row["input"], row["golden"])


def _math(row: Row) -> Item:
    # AGIEval's key is the worked solution's last box, even where each box holds one of the values.
    boxes = _BOXED.findall(row["other"]["solution"])
    is_list = len(boxes) > 1 and "separated by commas" in row["question"]
    return Item("math", row["question"], ", ".join(boxes) if is_list else row["answer"])


def _unlettered(options: list[str]) -> list[str]:
    """Most start with (A) or A), some with A．, a few with the letter twice or not at all."""
    return [
        re.sub(rf"\A\s*(?:\(?{letter}[)．])+", "", option)
        for letter, option in zip(ascii_uppercase, options, strict=False)
    ]


PARTS = [
    Part("bbh-dates", "commonsense-en", "bbh/date_understanding.json", _big_bench),
    Part("bbh-sports", "commonsense-en", "bbh/sports_understanding.json", _big_bench),
    Part("bbh-causes", "commonsense-en", "bbh/causal_judgement.json", _big_bench),
    *(
        Part(f"charm-{name}", "commonsense-zh", f"charm/Chinese_{file}.json", _big_bench)
        for name, file in [
            ("anachronisms", "Anachronisms_Judgment"),
            ("time", "Time_Understanding"),
            ("sequences", "Sequence_Understanding"),
            ("sports", "Sport_Understanding"),
        ]
    ),
    Part("arc-challenge", "science-en", "arc/arc_challenge.jsonl", _arc),
    Part("gaokao-biology", "science-zh", "agieval/gaokao-biology.jsonl", _exam),
    Part("gaokao-chemistry", "science-zh", "agieval/gaokao-chemistry.jsonl", _exam),
    Part("gaokao-physics", "science-zh", "agieval/gaokao-physics.jsonl", _exam),
    Part("gsm8k", "maths-en", "gsm8k/test.jsonl", _gsm8k),
    Part("aqua-rat", "maths-en", "aqua/test.json", _aqua),
    Part("math", "maths-en", "agieval/math.jsonl", _math),
    Part("cmath", "maths-zh", "cmath/cmath_dev.jsonl", _cmath),
    Part("gaokao-maths", "maths-zh", "agieval/gaokao-mathqa.jsonl", _exam),
    Part("lsat-reading", "reading-en", "agieval/lsat-rc.jsonl", _reading),
    Part("sat-reading", "reading-en", "agieval/sat-en.jsonl", _reading),
    Part("gaokao-chinese", "reading-zh", "agieval/gaokao-chinese.jsonl", _reading),
]
