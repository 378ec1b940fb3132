"""The output of `preview`: how a question file was read, and the prompts that it gives."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import fill
from typing import Any, cast

import tomli_w

from evalsite.benchmarks.kinds.own_questions import OwnQuestions
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.benchmarks.registry import BUILT_IN, KINDS, MIXED, SUITES
from evalsite.cli.output.terminal import say
from evalsite.config.benchmarks import read_benchmark
from evalsite.config.board import Config
from evalsite.datasets.question_files import used_columns
from evalsite.errors import EvalsiteError, suggest
from evalsite.evaluate.plan.protocol import define_protocol
from evalsite.evaluate.plan.question_set import QuestionSet
from evalsite.grading.conversation import reply_text
from evalsite.plugins.benchmark import make_benchmark
from evalsite.store.results.records import PreparedQuestion
from evalsite.tabular import Rows
from evalsite.tabular.reader import TABLE_SUFFIX
from evalsite.util.board_files import CONFIG_NAME
from evalsite.util.text import first_few, numbered_lines

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab"}
_ENCODINGS = {
    "utf-8-sig": "UTF-8",
    "gb18030": "GBK",
    "big5hkscs": "Big5",
    "cp949": "EUC-KR",
    "cp932": "Shift JIS",
    "euc_jis_2004": "EUC-JP",
    **{f"cp{number}": f"Windows-{number}" for number in (1250, 1251, 1252)},
}
_MOST_LISTED = 30
_WIDTH = 86


def print_file(
    path: Path, kind: str, encoding: str | None, config: Config, shown: Sequence[str] | int
) -> None:
    """Preview a question file that has no entry yet, and print the entry to add."""
    if kind not in KINDS:
        raise EvalsiteError(f"unknown kind {kind!r}. {suggest(kind, KINDS)}")
    name = re.sub(r"[^\w-]+", "-", TABLE_SUFFIX.sub("", path.name)).strip("-") or "questions"
    while name in (*BUILT_IN, *SUITES, *config.benchmarks):
        name = f"my-{name}"
    stated = {"encoding": encoding.strip()} if encoding and encoding.strip() else {}
    entry = read_benchmark(name, {"kind": kind, "file": path.absolute(), **stated}, str(path))
    has_judge = bool(config.judge)
    print_benchmark(
        QuestionSet(make_benchmark(name, entry, config.root, has_judge=has_judge)), shown
    )
    keys = {} if kind == MIXED else {"kind": kind}
    keys["file"] = Path(os.path.relpath(path, config.root)).as_posix()
    say(f"To put it on the board, add this to {CONFIG_NAME}:\n")
    say(tomli_w.dumps({"benchmarks": {name: keys | stated}}).rstrip())


def print_benchmark(question_set: QuestionSet, shown: Sequence[str] | int) -> None:
    """Preview a benchmark. `shown` is the ids of the questions to print, or their number.

    If rows differ in form, the first of each form is printed in place of that number.
    """
    benchmark, entry = question_set.benchmark, question_set.benchmark.entry
    say(f"{benchmark.name} ({entry.kind or 'built-in'})")
    # Ahead of the questions, since this is what explains a refusal of them.
    is_own = isinstance(entry, OwnEntry)
    for rows in entry.tables(benchmark.root, download=True) if is_own else ():
        _print_reading(rows, entry.kind)
    protocol, description = define_protocol(question_set, limit=None, judge=None)
    questions = [posed.question for posed in protocol.questions]
    weights = tree.weights if (tree := description.scoring.tree) else {}
    _print_facts(
        questions=f"{len(questions):,}",
        kinds=_counts(q.tags["kind"] for q in questions if is_own and "kind" in q.tags),
        categories=_counts(question.category for question in questions),
        weights=", ".join(f"{name} {weight:g}" for name, weight in weights.items()),
        languages=_counts(question.language for question in questions),
        labels="; ".join(description.labels),
    )
    for posed in _chosen(protocol.questions, shown, benchmark.name):
        part = cast(OwnQuestions[Any], benchmark).part_for(posed.question) if is_own else None
        _print_question(posed, part, is_excluded=posed.question.id in entry.exclude)
    print()


def _print_reading(rows: Rows, kind: str) -> None:
    reading, read = rows.reading, used_columns(rows, kind)
    columns = {ours: written for ours, written in reading.columns.items() if ours in read}
    used = {written.partition(".")[0] for written in columns.values()}
    present = [*reading.columns.values(), *reading.unread]
    ignored = [each for each in present if each.partition(".")[0] not in used]
    encoding, separator = reading.encoding, reading.separator
    _print_facts(
        file=reading.name,
        format=reading.format,
        encoding=encoding and _ENCODINGS.get(encoding, encoding.upper()),
        separator=separator and _SEPARATORS.get(separator, separator),
        sheet=reading.sheet,
        header=reading.header,
        columns=", ".join(
            ours if ours == written else f"{ours} from `{written}`"
            for ours, written in columns.items()
        ),
        ignored=", ".join(f"`{written}`" for written in ignored),
        rows=f"{len(rows):,}",
    )


def _chosen(
    questions: Sequence[PreparedQuestion], shown: Sequence[str] | int, benchmark: str
) -> Sequence[PreparedQuestion]:
    if isinstance(shown, int):
        firsts = {_form(posed): posed for posed in reversed(questions)}
        ids = {posed.question.id for posed in firsts.values()}
        return [p for p in questions if p.question.id in ids] if len(ids) > 1 else questions[:shown]
    by_id = {posed.question.id: posed for posed in questions}
    for unknown in (id for id in shown if id not in by_id):
        raise EvalsiteError(
            f"{benchmark} asks no question {unknown!r}. Its ids begin: "
            f"{', '.join(list(by_id)[:5])}."
        )
    return [by_id[id] for id in shown]


def _form(posed: PreparedQuestion) -> tuple[object, ...]:
    """What sets a sort of row apart: its kind, and whether it has a dialogue or tools."""
    question = posed.question
    return question.tags.get("kind"), "messages" in question.details, bool(posed.tools)


def _print_question(
    posed: PreparedQuestion, own: OwnQuestions[Any] | None, *, is_excluded: bool
) -> None:
    """Print what is sent for a question and how it is graded. `own` grades a user's question."""
    question, details = posed.question, posed.question.details
    facts = [question.category, question.language, *(["excluded"] if is_excluded else [])]
    say(f"\nQuestion {question.id} ({', '.join(facts)})")
    for message in posed.prompt:
        _print_text(message["role"], reply_text(message["content"], message.get("tool_calls", ())))
    if posed.tools:
        lines = (json.dumps(tool["function"], ensure_ascii=False) for tool in posed.tools)
        _print_text("tools", "\n".join(lines))
    if posed.continuations:
        quoted = (json.dumps(each, ensure_ascii=False) for each in posed.continuations)
        _print_text("scored", "\n".join(quoted))
    else:
        _print_facts(sampling=json.dumps(posed.sampling, ensure_ascii=False))
    criteria = numbered_lines(details.get("criteria", ())) if own else ""
    keys = {
        "key": question.reference != criteria and question.reference,
        "tests": details.get("tests"),
        "schema": details.get("schema"),
        "criteria": criteria,
    }
    for title, text in keys.items():
        if text and isinstance(text, str):
            _print_text(title, text)
    if own:
        method = own.grading_method()["grading"].partition(". ")[0].removesuffix(".")
        _print_facts(graded=fill(f"as {own.kind}. {method}.", _WIDTH, subsequent_indent=" " * 14))


def _print_text(title: str, text: str) -> None:
    for number, line in enumerate(text.split("\n")):
        say(f"  {'' if number else title:<10}  |{line and ' '}{line}")


def _print_facts(**facts: str | None) -> None:
    for title, fact in facts.items():
        if fact:
            say(f"  {title:<10}  {fact}")


def _counts(names: Iterable[str]) -> str:
    counts = [f"{name} {count:,}" for name, count in Counter(names).most_common()]
    return ", ".join(first_few(counts, _MOST_LISTED))
