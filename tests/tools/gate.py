"""Time the gate on a usual board: 300,000 transcripts against 20,000 closed questions.

python -m tests.tools.gate FOLDER
"""

import gzip
import json
import sys
import time
from pathlib import Path

import numpy as np

from evalsite.config.loading import load_config
from evalsite.publishing.gate.checks import check_site
from evalsite.store.database import open_database
from tests.support.cli import BoardFolder

QUESTIONS, MODELS, PER_FILE = 20_000, 15, 100

random = np.random.default_rng(0)
letters = list("abcdefghijklmnopqrstuvwxyz")
WORDS = np.array(["".join(random.choice(letters, 2 + n % 6)) for n in range(20_000)], object)
ZIPF = np.cumsum(1 / np.arange(1, len(WORDS) + 1))


def prose(count, length):
    picks = np.searchsorted(ZIPF, random.random((count, length)) * ZIPF[-1])
    return [" ".join(row).replace(f" {WORDS[2]} ", ".\n") for row in WORDS[picks].tolist()]


def transcript(model, number, question, reply):
    turns = [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]
    names = {"model": f"m{model}", "benchmark": "open", "id": str(number)}
    return names | {"question": question, "reference": "1", "reply": reply, "transcript": turns}


board = BoardFolder(Path(sys.argv[1]))
board.write_rows("closed.jsonl", [{"question": q, "answer": 1} for q in prose(QUESTIONS, 50)])
board.configure(
    models={f"m{n}": {"base_url": f"http://node{n}.lab.example/v1"} for n in range(MODELS)},
    benchmarks={"closed": {"kind": "number", "file": "closed.jsonl", "closed": True}},
)
questions, size = prose(QUESTIONS, 35), 0
for model in range(MODELS):
    for start in range(0, QUESTIONS, PER_FILE):
        replies = enumerate(prose(PER_FILE, 100), start)
        content = json.dumps([transcript(model, n, questions[n], reply) for n, reply in replies])
        size += len(content)
        name = f"site/public/transcripts/{model}-{start}.json.gz"
        board.write(name, gzip.compress(content.encode(), 1))

config = load_config(board.path)
with open_database(config.database) as database:
    for label in ("first", "again"):
        began = time.process_time()
        check_site(config, database, config.site_folder / "public", None)
        print(f"{label}: {time.process_time() - began:.1f} s of CPU for {size / 1e6:.0f} MB")
