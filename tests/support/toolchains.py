"""The Python toolchains, where this machine has them, and programs to try on them."""

import asyncio
import gzip
import json
from textwrap import dedent

import pytest

from evalsite.grading.code.python import environment
from evalsite.grading.code.python.toolchains import PlainPython, PytestPython
from evalsite.grading.code.toolchain import Problem
from tests.support.needs import program, shared


def run_trial(toolchain, code, tests, seconds=30, **details):
    return asyncio.run(toolchain.run(dedent(code), Problem(dedent(tests), **details), seconds))


def humaneval_rows():
    with gzip.open(shared("data/human-eval/data/HumanEval.jsonl.gz")) as file:
        return list(map(json.loads, file))


def plain_python():
    program("bwrap")
    return PlainPython()


def pytest_python(monkeypatch):
    program("bwrap")
    monkeypatch.delenv("EVALSITE_CACHE", raising=False)
    if not environment.is_built():
        pytest.skip("needs the Python environment that `evalsite prepare` builds")
    return PytestPython()
