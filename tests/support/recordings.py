"""Questions and replies that real models were recorded giving."""

import gzip
import json
import zipfile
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


def _mmlu_pro(folder):
    for file in sorted(folder.glob("*.zip")):
        with zipfile.ZipFile(file) as archive:
            rows = json.loads(archive.read(archive.namelist()[0]))
        for row in rows:
            if type(row) is dict:
                yield row["question"], row.get("model_outputs") or row.get("generated_text") or ""


def _naturalcodebench(folder):
    for file in sorted(folder.glob("results/*/*_ncb_*.jsonl")):
        yield from ((row["prompt"], row["response"] or "") for row in _lines(file))


def _bbh(folder):
    for file in sorted(folder.glob("*.json")):
        for row in json.loads(file.read_bytes())["outputs"]:
            yield row["input"].rpartition("\nQ: ")[2], row["prediction"]


def _cruxeval(folder):
    for file in sorted(folder.glob("zeroeval/*.json.gz")):
        for row in json.loads(gzip.decompress(file.read_bytes())):
            yield row["question"], row["output"][0]


def _alignbench(folder):
    for row in _lines(folder / "alignbench_reference_based_sample.jsonl"):
        yield row["question"], row["response"]


READERS = {
    "gsm8k": _gsm8k,
    "gaokao": _gaokao,
    "math": _math,
    "ifeval": _ifeval,
    "mmlu-pro": _mmlu_pro,
    "naturalcodebench": _naturalcodebench,
    "bbh": _bbh,
    "cruxeval": _cruxeval,
    "alignbench_human": _alignbench,
}


@cache
def recordings(name):
    return [Recording(*pair) for pair in READERS[name](shared(f"recorded/{name}"))]
