"""A board whose question file has no ids, so that an inserted, deleted or sorted row moves them."""

import json
import re

from tests.support.api import number_of
from tests.support.canaries import holding

SUMS = {"kind": "number", "file": "sums.csv", "dimension": "semantics"}


def signing(name):
    """Each reply names its model and its question's number: `aster-said-30.`"""
    return lambda call: f"{name}-said-{number_of(call)}.\nAnswer: {number_of(call) + 1000}"


class MovingBoard:
    """The question with the number 30 is "What is 30 + 1000?", and at first it has the id 3."""

    def __init__(self, board, api):
        self.board, self.api, self.path = board, api, board.path
        api.models = {name: signing(name) for name in ("aster", "birch")}
        self.models = {name: api.entry() for name in api.models}
        self.benchmarks, self.notices = {"sums": dict(SUMS)}, []
        self.sums = self.benchmarks["sums"]
        self.rows(10, 20, 30, 40, 50)

    def rows(self, *numbers, texts=None):
        texts = {n: f"What is {n} + 1000?" for n in numbers} | (texts or {})
        lines = (f"{texts[n]},{n + 1000},of {n}\n" for n in numbers)
        self.board.write("sums.csv", "question,answer,category\n" + "".join(lines))

    def save(self):
        tables = {"models": self.models, "benchmarks": self.benchmarks, "notices": self.notices}
        self.board.configure(**tables, site={"languages": ["en"]})

    def __call__(self, *arguments, **options):
        self.save()
        return self.board(*arguments, **options)

    def release(self, name):
        self("run")
        self("release", name)

    def built(self):
        """The replies that the site has anywhere."""
        self("build")
        return self.replies_in("site/public")

    def replies_in(self, folder):
        said = (f"{name}-said-{n}." for name in ("aster", "birch") for n in (5, 10, 20, 30, 40, 50))
        return {text for text in said if holding(self.path / folder, text)}

    def notices_on(self, release, *keys):
        rows = json.loads((self.path / "site/public" / release / "notices.json").read_text())
        return [tuple(row[key] for key in keys) for row in rows]

    def answers(self, model, key):
        """By the question's number."""
        found = self.board.answers("-m", model)
        return {int(re.search(r"\d+", each["question"])[0]): each[key] for each in found}
