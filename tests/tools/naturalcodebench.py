"""Regrades GPT-4's and ChatGPT's recorded replies, beside the official pass@1.

Run `python -m tests.tools.naturalcodebench` after `evalsite prepare naturalcodebench`.
"""

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import evalsite
from evalsite.board.selection import read_board
from evalsite.config.loading import load_config
from tests.support.data.naturalcodebench import SUBSETS, recorded_replies
from tests.support.needs import shared

PROBLEMS = 70


def regrade(model, folder):
    file = Path(folder, f"{model}.jsonl")
    file.write_text("".join(json.dumps(row) + "\n" for row in recorded_replies(model)))
    settings = {"runner": "replay", "file": str(file)}
    (result,) = evalsite.run(model, "naturalcodebench", settings=settings, directory=folder).results
    assert result.complete
    return result


def main():
    os.environ["EVALSITE_DATA"] = str(shared("data"))
    official = {
        (row["ckpt_name"], row["benchmark"]): row["result"]["pass@k"]["pass@1"]
        for file in shared("recorded/naturalcodebench/results").glob("*/results.jsonl")
        for row in map(json.loads, file.read_bytes().splitlines())
    }
    print("| Replies | Subset | Left out | Pass here | Pass officially |\n|---|---|---:|---:|---:|")
    with TemporaryDirectory() as folder:
        for model in ("gpt4", "chatgpt"):
            result = regrade(model, folder)
            for subset in SUBSETS:
                graded = result_sizes(folder)[subset]
                passed = round(result.categories[subset] * graded / 100)
                published = float(official[model, f"ncb_{subset.replace('-', '_')}"])
                cells = model, subset, PROBLEMS - graded, passed, round(published * PROBLEMS / 100)
                print("|", " | ".join(map(str, cells)), "|", flush=True)


def result_sizes(folder):
    board = read_board(load_config(folder), (), (), release=None, outdated=False)
    return board.benchmarks[0].categories


if __name__ == "__main__":
    main()
