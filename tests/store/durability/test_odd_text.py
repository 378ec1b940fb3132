"""Lone surrogates, NUL bytes and a 5 MB reply, from the server to the reader."""

import csv
import json
import sys

import pyarrow.parquet
import pytest
from playwright.sync_api import expect

from tests.support.api import adds, completion, number_of
from tests.support.browser import chromium, reader, served

SENT = ["high \ud800 and low \udfff end", "before \x00 after", "Long. " * 833_334 + "end"]


def model(call):
    odd = SENT[0] + SENT[1]
    return completion(f"{SENT[number_of(call)]}\n{adds(call)}", model=odd, reasoning=odd)


@pytest.mark.slow
def test_they_are_stored_exported_published_and_shown(sums_board, tmp_path):
    board = sums_board(3, a=model)
    with (board.path / "evalsite.toml").open("a") as file:
        file.write(f'publish = {{target = "directory", path = "{tmp_path / "www"}"}}')
    board("run")
    kept = ["high \ufffd and low \ufffd end", *SENT[1:]]
    replies = [f"{text}\nAnswer: {1000 + number}" for number, text in enumerate(kept)]

    def check(rows):
        found = {row["id"]: (row["reply"], float(row["score"])) for row in rows}
        assert [found[f"q{n}"] == (reply, 1) for n, reply in enumerate(replies)] == [True] * 3

    check(board.answers())
    assert "before \ufffd after" in board("answers", "--id", "q1").stdout
    assert len(board("answers").stdout) < 5000
    for form in ("jsonl", "csv", "parquet", "eee"):
        board("export", "--format", form)
    exports = board.path / "exports"
    with (exports / "jsonl/answers.jsonl").open() as file:
        check(map(json.loads, file))
    check(pyarrow.parquet.read_table(exports / "parquet/answers.parquet").to_pylist())
    limit = csv.field_size_limit(sys.maxsize)
    with (exports / "csv/answers.csv").open(encoding="utf-8-sig", newline="") as file:
        check(csv.DictReader(file))
    csv.field_size_limit(limit)
    (items,) = (exports / "eee").rglob("*.jsonl")
    with items.open() as file:
        raw = [json.loads(line)["output"]["raw"] for line in file]
    assert [[reply] in raw for reply in replies] == [True] * 3

    board("release", "v1")
    board("build")
    board("publish")
    board("verify", tmp_path / "www")
    shown = ["high \ufffd and low \ufffd end", "after", "Long. Long."]
    with chromium() as browser, served(tmp_path / "www") as site, reader(browser, site) as page:
        for number, text in enumerate(shown):
            page.goto(f"v1/transcripts/sums/all/?model=a&id=q{number}")
            expect(page.locator(".answer")).to_contain_text(text)
            expect(page.locator("dd.extracted")).to_have_text(str(1000 + number))
