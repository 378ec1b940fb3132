"""How much CPU time the browser of answers takes on a large benchmark.

    python -m tests.tools.browser [QUESTIONS MODELS]

A small built site is given a made-up gradebook, and the same file of transcripts for every place.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

from tests.support.boards.answers_board import answers_board
from tests.support.browser import chromium, reader, served

PAGE = "v2/transcripts/essay/all/"
VIEWS = ["?model=m7&outcome=wrong", "?questions=hardest", "?questions=divisive", "?id=q500"]


def enlarge(public, questions, count):
    def change(path, **fields):
        file = public / path
        file.write_text(json.dumps(json.loads(file.read_text()) | fields, separators=(",", ":")))

    chance, models = random.Random(0), [f"m{number}" for number in range(count)]
    book = json.loads((public / "v2/data/grades/essay.json").read_text())
    ((protocol, listed),) = book["protocols"].items()
    listed |= {
        "ids": [f"q{number}" for number in range(questions)],
        "categories": [f"c{number * 50 // questions}" for number in range(questions)],
    }
    ease = [chance.random() for _ in range(questions)]
    results = {
        model: {
            "protocol": protocol,
            "repeats": 1,
            "marks": [int(chance.random() < each) for each in ease],
        }
        for model in models
    }
    marks = [{"status": "ok", "score": score} for score in (0, 1)]
    change("v2/data/grades/essay.json", marks=marks, protocols={protocol: listed}, results=results)
    index = json.loads((public / "v2/transcripts/essay/files.json").read_text())
    files = index["files"]["aster"] * -(-questions // index["answers_per_file"])
    change("v2/transcripts/essay/files.json", files=dict.fromkeys(models, files))
    change(
        f"{PAGE}setup.json",
        models=[(model, []) for model in models],
        names=[(model, model) for model in models],
        ranked=models,
        scale={"low": 0, "high": 1, "factor": 100},
    )


def main(questions=20_000, models=150):
    with tempfile.TemporaryDirectory() as folder:
        public = answers_board(Path(folder)).path / "site/public"
        enlarge(public, questions, models)
        with chromium() as browser, served(public) as address, reader(browser, address) as page:
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable", {"timeDomain": "threadTicks"})

            def seconds():
                page.wait_for_selector(".answer-list:not([aria-busy]) > *")
                metrics = session.send("Performance.getMetrics")["metrics"]
                return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

            page.goto(PAGE)
            print(f"{seconds():.2f} s  opening the page")
            for view in VIEWS:
                before = seconds()
                page.evaluate(
                    "(view) => (history.pushState(null, '', view), "
                    "dispatchEvent(new PopStateEvent('popstate')))",
                    view,
                )
                print(f"{seconds() - before:.2f} s  {view}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
