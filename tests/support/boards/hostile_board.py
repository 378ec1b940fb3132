"""A built board with two releases, whose every name and text tries to be more than text."""

import subprocess

from tests.support.cli import BoardFolder
from tests.support.needs import program

# Its image lies outside the site, on a loopback port that the browser refuses to contact.
HOSTILE = (
    '=1+1 </title></script>"><script>alert(1)</script><img src=x onerror=alert(2)> {{ 7*7 }} '
    "{% raw %} ![a](http://127.0.0.1:9/a.png) [b](javascript:alert(3)) *c* ../../d 中文 &amp;"
)
REPLY = (
    f"**Bold** {HOSTILE}\n\n"
    '```\n</div>\n\n--8<-- "evalsite.toml"\n\n\tdata-search-a="b" \x00\n```\n'
    f"{'w' * 300}\n\nAnswer: "
)
SUMS = [
    {"id": f"q{n}", "question": f"What is {n} + 1?", "answer": n + 1, "category": category}
    for n, category in enumerate(["easy", "hard"] * 20)
]
ODD = [
    {"id": f"q{n}", "question": f"{HOSTILE}\n\n# {n}", "answer": n + 1, "category": category}
    for n, category in enumerate([HOSTILE, "a b", "a/b"])
]


def replies(right, answered=40):
    rows = [
        {"benchmark": "sums", "id": f"q{n}", "reply": f"Answer: {n + 1 if n < right else -1}"}
        for n in range(answered)
    ]
    return rows + [
        {"benchmark": name, "id": f"q{n}", "reply": f"{REPLY}{n + 1}"}
        for name in (HOSTILE, "Sums")
        for n in range(3)
    ]


def hostile_board(folder):
    board = BoardFolder(folder / "board")
    git = program("git")
    subprocess.run([git, "init", "-q", "--bare", folder / "remote.git"], check=True)
    board.write_rows("sums.jsonl", SUMS)
    board.write_rows("odd.jsonl", ODD)
    board.write("site/pages/about.md", "# About us\n\n![Logo](logo.svg)\n")
    board.write("site/pages/logo.svg", '<svg xmlns="http://www.w3.org/2000/svg"/>')
    cut_off = replies(10)
    cut_off[39] |= {"reply": "Let me think", "finish_reason": "length"}
    models = {}
    for number, (name, rows) in enumerate(
        {
            "good": replies(30),
            HOSTILE: cut_off,
            "partial": replies(40, 30),
            "new": replies(31),
        }.items()
    ):
        board.write_rows(f"{number}.jsonl", rows)
        models[name] = {"runner": "replay", "file": f"{number}.jsonl", "organization": HOSTILE}
    odd = {"kind": "number", "file": "odd.jsonl"}
    benchmarks = {
        "sums": odd | {"file": "sums.jsonl", "dimension": "semantics", "label": "model-written"},
        HOSTILE: odd | {"dimension": HOSTILE, "title": HOSTILE, "description": HOSTILE},
        "Sums": odd | {"dimension": "code"},
    }
    tables = {"site": {"title": HOSTILE, "description": HOSTILE}, "models": models}

    board.configure(**tables, benchmarks={"sums": benchmarks["sums"]})
    board("run", "-m", "good", "-m", HOSTILE)
    board("build")
    board("publish", "--remote", folder / "remote.git")
    board.configure(**tables, benchmarks=benchmarks)
    board("run", "-b", "sums", "-b", HOSTILE, status=1)
    board("run", "-b", "Sums", "--limit", 2)
    board("build")
    return board
