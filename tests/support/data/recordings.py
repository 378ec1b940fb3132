"""Questions and replies that real models were recorded giving."""

import gzip
import json
from functools import cache
from typing import NamedTuple

from tests.support.needs import shared


class Recording(NamedTuple):
    question: str
    reply: str


def _lines(file):
    with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as lines:
        return [json.loads(line) for line in lines]


def _gsm8k(folder):
    for row in _lines(folder / "example_model_solutions.jsonl"):
        yield from ((row["question"], by["solution"]) for by in row.values() if type(by) is dict)


def _gaokao(folder):
    for file in sorted(folder.glob("*.json")):
        for row in json.loads(file.read_bytes())["example"]:
            yield row["question"], row["model_output"]


def _math(folder):
    for row in _lines(folder / "qwen2.5-math_cot_100.jsonl.gz"):
        yield from ((row["question"], reply) for reply in row["response"])


def _ifeval(folder):
    for file in sorted([*folder.glob("*.strict.jsonl.gz"), *folder.glob("*.responses.jsonl.gz")]):
        yield from ((row["prompt"], row["response"] or "") for row in _lines(file))


READERS = {"gsm8k": _gsm8k, "gaokao": _gaokao, "math": _math, "ifeval": _ifeval}


@cache
def recordings(name):
    return [Recording(*pair) for pair in READERS[name](shared(f"recorded/{name}"))]
