"""Making the benchmark of a user's questions, whose class depends on the kinds of its rows."""

import logging
from collections.abc import Collection
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, cast

from pydantic import ValidationError

from evalsite.benchmarks.kinds.likelihood import OwnLikelihood
from evalsite.benchmarks.kinds.own_questions import OwnQuestions
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.benchmarks.registry import MIXED, ROW_KINDS, benchmark_class
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from evalsite.tabular.row import TableReading

_CHOICE_KEYS = ("first_index", "shuffle")

log = logging.getLogger(__name__)


def own_benchmark(
    name: str, entry: OwnEntry, root: Path, *, has_judge: bool, download: bool
) -> OwnQuestions[Any]:
    """Read an entry's questions and make their benchmark. Its `questions` reports a bad file."""
    questions = []
    with suppress(EvalsiteError):
        sources = entry.sources(root, download=download)
        for rows in chain(*sources.values()):
            _warn_of_unread_columns(rows.reading)
        questions = entry.questions_from(sources)
    return own_benchmark_of(name, entry, root, questions, has_judge=has_judge)


def own_benchmark_of(
    name: str, entry: OwnEntry, root: Path, questions: list[Question], *, has_judge: bool
) -> OwnQuestions[Any]:
    """Make the benchmark of the questions that were read from an entry's files, if any were."""
    kinds = {entry.kind_of(question) for question in questions}
    if kinds:
        _check_settings(name, entry, kinds)
    kind, *others = kinds or {entry.kind}
    if others or entry.kind not in (kind, MIXED):
        kind = MIXED
    if entry.method == "likelihood":
        benchmark: OwnQuestions[Any] = OwnLikelihood(name, entry, root, has_judge=has_judge)
    else:
        benchmark = of_kind(kind, name, entry, root, has_judge=has_judge)
    if questions:
        benchmark.take(questions)
    return benchmark


def of_kind(
    kind: str,
    name: str,
    entry: OwnEntry,
    root: Path,
    *,
    has_judge: bool,
    without: Collection[str] = (),
) -> OwnQuestions[Any]:
    """A benchmark of one kind, with the entry's settings that the kind takes, `without` some."""
    made = cast(type[OwnQuestions[Any]], benchmark_class(name, kind))
    if without or type(entry) is not made.Entry:
        keys = (entry.model_fields_set & made.Entry.model_fields.keys()).difference(without)
        settings = {key: getattr(entry, key) for key in keys}
        try:
            entry = cast(OwnEntry, made.Entry.model_validate(settings))
        except ValidationError as invalid:
            error = invalid.errors()[0]
            problem = error["msg"].removeprefix("Value error, ").rstrip(".")
            raise EvalsiteError(
                f"the `{error['loc'][0]}` of {name} do not suit its rows of the kind {kind!r}: "
                f"{problem}. Or give the entry the `kind` that they are for."
            ) from None
    return made(name, entry, root, has_judge=has_judge)


def _keys_of(kind: str) -> set[str]:
    """The settings that this kind takes and not all others do."""
    own = benchmark_class("", kind).Entry.model_fields.keys() - OwnEntry.model_fields.keys()
    return own | set(_CHOICE_KEYS if kind == "choice" else ())


def _check_settings(name: str, entry: OwnEntry, kinds: set[str]) -> None:
    """Raise an error for a setting that is for none of the rows' kinds, or unfit for one."""
    where = f"[benchmarks.{name}]"
    common = OwnEntry.model_fields.keys() - set(_CHOICE_KEYS)
    taken = set().union(*map(_keys_of, {*kinds, entry.kind} - {MIXED}))
    for key in sorted(entry.model_fields_set - common - taken):
        takers = " or ".join(f'"{kind}"' for kind in ROW_KINDS if key in _keys_of(kind))
        raise EvalsiteError(
            f"{where}: `{key}` is for kind = {takers}, which no row has. Remove it."
        )
    template = entry.template if entry.kind == MIXED and "choice" in kinds else None
    if template and "{options}" not in template:
        raise EvalsiteError(
            f"{where}: template must contain {{options}} for the choices. Add that, or give the "
            "entry the `kind` that the template is for."
        )


def _warn_of_unread_columns(reading: TableReading) -> None:
    for ours, (written, reason) in reading.doubts.items():
        log.warning(
            "the column `%s` of %s %s, so it is not read. Add columns = { %s = false } to the "
            'entry if that is right, or columns = { %s = "%s" } to read it.',
            *(written, reading.name, reason, ours, ours, written),
        )
