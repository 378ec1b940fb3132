"""Each example of the manual is valid. Those that need a model run in test_walks.py."""

import ast
import asyncio
import doctest

import click
import pytest

from evalsite.cli import main
from evalsite.config.loading import load_config
from evalsite.errors import EvalsiteError
from tests.manual.markdown import blocks, pages, python_of
from tests.manual.shell import commands_in
from tests.support.needs import program

# The tests that run the Python and SQL of a page.
RUN_BY = {
    "docs/development/contributing.md": "tests/benchmarks/test_registry.py",
    "docs/reference/database.md": "tests/store/test_views.py and test_walks.py",
    "docs/explanation/extraction.md": "here",
    "docs/guides/plugins.md": "tests/plugins/test_plugins.py",
    "docs/reference/python.md": "test_walks.py",
    "docs/explanation/sandbox.md": "here",
}


def test_no_kind_of_example_goes_unchecked():
    checked, data = {"toml", "sh", "console", "python", "sql"}, {"csv", "json", "markdown", "text"}
    every = [block for page in pages().values() for block in page.blocks]
    assert [block.place for block in every if block.language not in checked | data] == []
    assert {block.place.partition(":")[0] for block in blocks("python", "sql")} == RUN_BY.keys()


def test_every_toml_example_is_a_valid_configuration(tmp_path):
    examples = [block for block in blocks("toml") if not block.text.startswith("[project")]
    faults = []
    for block in examples:
        (tmp_path / "evalsite.toml").write_text(block.text, encoding="utf-8")
        try:
            load_config(tmp_path)
        except EvalsiteError as error:
            faults.append(f"{block.place}: {error}")
    assert examples and faults == []


def fault_of(words):
    """What click makes of a command line, without running it."""
    command, context = main, None
    try:
        while True:
            context = command.make_context(words[0], words[1:], parent=context)
            if not isinstance(command, click.Group):
                return None
            # Click keeps the subcommand's name apart from what follows it.
            words = words[len(words) - len(context.args) - 1 :]
            _, command, _ = command.resolve_command(context, words)
    except click.exceptions.Exit:  # --help
        return None
    except click.UsageError as error:
        return error


@pytest.fixture
def files_need_not_exist(monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda _self, value, _parameter, _context: value)


def test_the_check_of_commands_finds_mistakes(files_need_not_exist):
    assert fault_of(["evalsite", "-C", "board", "audit", "read", "a.csv", "--by", "us"]) is None
    for wrong in ("runs", "run --limits 3", "scores --format xml", "audit reed", "compare a b c"):
        assert fault_of(["evalsite", *wrong.split()]), wrong


def test_every_command_in_a_shell_example_parses(files_need_not_exist):
    lines = [
        (block.place, words)
        for block in blocks("sh", "console")
        for words in commands_in(block.text)
        if words[0] == "evalsite"
    ]
    faults = [f"{place}: {fault}" for place, words in lines if (fault := fault_of(words))]
    assert lines and faults == []


def test_every_command_in_a_sentence_parses_as_far_as_it_goes(files_need_not_exist):
    unfinished = (click.MissingParameter, click.exceptions.NoArgsIsHelpError)
    lines = [
        (page.name, words)
        for page in pages().values()
        for span in page.code_spans
        if span.startswith("evalsite ")
        for words in commands_in(span)
    ]
    faults = [
        f"{name}: {' '.join(words)}: {fault}"
        for name, words in lines
        if (fault := fault_of(words)) and not isinstance(fault, unfinished)
    ]
    assert lines and faults == []


def test_the_example_of_extraction_gives_what_it_shows():
    text = python_of("docs/explanation/extraction.md")
    example = doctest.DocTestParser().get_doctest(text, {}, "extraction", None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_the_example_of_the_sandbox_runs(tmp_path):
    program("bwrap")
    code = compile(
        python_of("docs/explanation/sandbox.md"),
        "sandbox.md",
        "exec",
        ast.PyCF_ALLOW_TOP_LEVEL_AWAIT,
    )
    (fixtures := tmp_path / "fixtures").mkdir()
    fixtures.chmod(0o755)
    names = {"folder": fixtures, "source": b"import os; print(os.path.isdir('/fixtures'))"}
    asyncio.run(eval(code, names))
    assert (names["finished"].output.strip(), names["line"]) == ("True", b"/work\n")
