"""The report, in Markdown."""

from typing import NamedTuple

HEADER = ["Work", "Target", "evalsite", "Beside it", "Ratio", "Result"]


class Line(NamedTuple):
    work: str
    target: str
    ours: str = ""
    beside: str = ""
    ratio: str = ""
    result: str = "not compared"


def verdict(holds):
    return "holds" if holds else "misses"


def markdown(header, lines):
    rows = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([f"| {' | '.join(header)} |", "|---" * len(header) + "|", *rows])
