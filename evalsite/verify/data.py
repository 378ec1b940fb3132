"""Checking a release's data files against their hashes, and against the recomputed scores."""

import codecs
import csv
import io
import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel, PositiveInt

from evalsite.board.compute.board import ComputedBoard, recompute_board
from evalsite.board.compute.gradebook import Gradebook, gradebook_path
from evalsite.board.releases.data_files import DATA_VERSION, data_files
from evalsite.board.releases.history import CHANGES_FILE, Changes
from evalsite.board.releases.releases import MANIFEST
from evalsite.board.releases.view import ReleaseManifest
from evalsite.board.types import BOARD_FILE, Board, BoardTable, Frozen, comparisons_path
from evalsite.stats import STATISTICS_VERSION
from evalsite.util.text import as_json
from evalsite.verify.report import NOISE, Report, is_same
from evalsite.verify.source import SiteSource, is_inside

_LAST_OF_SIX_DIGITS = 1.1e-5  # to which comparisons are rounded
# What computing scores raises on gradebooks that fit neither each other nor the board.
BAD_DATA_ERRORS = (
    ArithmeticError,
    AssertionError,
    LookupError,
    StopIteration,
    TypeError,
    ValueError,
)


class _Versioned(Frozen):
    statistics_version: int


class _VersionedManifest(ReleaseManifest):
    data_version: PositiveInt = 1


@dataclass(frozen=True)
class CheckedData:
    """A release's data files, with its published board and the board recomputed from its grades."""

    files: dict[str, bytes]  # with the manifest
    published: Board
    recomputed: ComputedBoard
    agrees: bool  # the published board with the recomputed one


def check_data(source: SiteSource, listed: Collection[str], report: Report) -> CheckedData | None:
    """Recompute a release's scores from its gradebooks, and report every data file that differs.

    `listed` are the files that the release says it has. Returns None if nothing can be recomputed.
    """
    listing = source.read(MANIFEST)
    if not (manifest := report.parsed(MANIFEST, listing, _VersionedManifest)) or listing is None:
        return None
    if manifest.release != report.release:
        report.fault(MANIFEST, f"is that of the release {manifest.release!r}")
    files = {}
    for path, content in report.present(source.read_each(filter(is_inside, manifest.files))):
        report.has_hash(path, content, manifest.files[path], MANIFEST, "data file")
        files[path] = content
    if (version := manifest.data_version) > DATA_VERSION:
        _unknown_version("data_version", version, f"up to {DATA_VERSION}", report)
        return None
    if not (published := _board(files, report)):
        return None
    if not (gradebooks := _gradebooks(published, files, report)) and published.benchmarks:
        return None
    try:
        recomputed = recompute_board(published, gradebooks)
        expected = data_files(recomputed, version)
    except BAD_DATA_ERRORS as error:
        report.fault("data/grades", f"no scores can be computed from these files: {error!r}")
        return None

    claimed = {*manifest.files, *(path for path in listed if path.startswith("data/"))}
    for path in sorted(claimed - {*expected, CHANGES_FILE}):
        report.fault(path, "is a data file that the gradebooks do not give")
        files.pop(path, None)
    for path in sorted(expected.keys() - manifest.files.keys()):
        report.fault(MANIFEST, f"does not list {path}")
    files[MANIFEST] = listing
    shapes = dict.fromkeys(map(gradebook_path, gradebooks), Gradebook)
    _check_form(files, {**shapes, MANIFEST: _VersionedManifest, CHANGES_FILE: Changes}, report)
    comparer = _Comparer(published, recomputed, version, report)
    before = len(report.differences)
    comparer.file(BOARD_FILE, files[BOARD_FILE], expected.pop(BOARD_FILE))
    agrees = len(report.differences) == before
    for path in sorted(expected.keys() & files.keys() - set(map(gradebook_path, gradebooks))):
        comparer.file(path, files[path], expected[path])
    return CheckedData(files, published, recomputed, agrees)


def _check_form(
    files: Mapping[str, bytes], shapes: Mapping[str, type[BaseModel]], report: Report
) -> None:
    """Check that each JSON file is formatted exactly as a build writes it."""
    # Values are compared after parsing, which would miss text such as a repeated key.
    for path, content in files.items():
        if path.endswith(".json") and (found := report.loaded(path, content)) is not None:
            report.compare(path, content, as_json(found), "as a build writes it")
            known = path in shapes and report.parsed(path, content, shapes[path])
            if known and known.model_dump(mode="json", exclude_unset=True) != found:
                _unknown_fields(path, report)


def _unknown_fields(path: str, report: Report) -> None:
    report.unchecked.append(f"{path} has fields that this evalsite does not know.")


def _unknown_version(name: str, found: int, known: str, report: Report) -> None:
    report.unchecked.append(
        f"It has {name} {found}, and this evalsite knows only {known}, so only hashes were "
        "checked. Install the evalsite that made it."
    )


def _board(files: Mapping[str, bytes], report: Report) -> Board | None:
    if not (versioned := report.parsed(BOARD_FILE, files.get(BOARD_FILE), _Versioned)):
        return None
    if versioned.statistics_version != STATISTICS_VERSION:
        found, known = versioned.statistics_version, str(STATISTICS_VERSION)
        _unknown_version("statistics_version", found, known, report)
        return None
    return report.parsed(BOARD_FILE, files[BOARD_FILE], Board)


def _gradebooks(board: Board, files: Mapping[str, bytes], report: Report) -> dict[str, Gradebook]:
    """Parse the board's gradebooks, by benchmark. Empty if any of them is unusable."""
    found = {}
    for table in (table for table in board.benchmarks if not table.is_composite):
        path = gradebook_path(table.name)
        if not (gradebook := report.parsed(path, files.get(path), Gradebook)):
            return {}
        shown, graded = sorted(r.model for r in table.results), sorted(gradebook.results)
        if shown != graded:
            report.differs(f"{BOARD_FILE}, models of {table.name}", shown, graded, "in its grades")
            return {}
        if misfit := next((model for model in graded if not _fits(gradebook, model)), None):
            report.fault(f"{path}, {misfit}", "has not one known mark for each answer")
            return {}
        found[table.name] = gradebook
        report.checked["grade"] += sum(len(graded.marks) for graded in gradebook.results.values())
    return found


def _fits(gradebook: Gradebook, model: str) -> bool:
    graded = gradebook.results[model]
    questions = gradebook.protocols.get(graded.protocol)
    return (
        questions is not None
        and len(graded.marks) == len(questions.ids) * graded.repeats
        and len(questions.categories) == len(questions.ids)
        and set(graded.marks) <= set(range(len(gradebook.marks)))
        and len(graded.votes or graded.marks) == len(graded.marks)
        and all(0 <= vote <= graded.repeats for vote in graded.votes or ())
    )


class _Comparer:
    """Compares published data files with recomputed ones, value by value."""

    def __init__(
        self, published: Board, recomputed: ComputedBoard, version: int, report: Report
    ) -> None:
        self._report = report
        board = recomputed.board
        self._rounded = set(map(comparisons_path, board.models))
        self._objects: dict[str, BaseModel] = {
            BOARD_FILE: board,
            **{f"{table.data_path}.json": table for table in board.tables()},
            **{f"{table.data_path}.json": table for table in board.reported},
        }
        known: dict[type[BaseModel], set[str]] = defaultdict(set)
        for each in _objects_in(published):
            known[type(each)] |= each.model_fields_set
        # A field that the release has nowhere was added by a later evalsite, and is not required.
        self._later = {kind: kind.model_fields.keys() - names for kind, names in known.items()}
        # These have the columns that a release must have, and one for each later field.
        self._rewritten = data_files(replace(recomputed, board=published, rankings={}), version)

    def file(self, path: str, content: bytes, expected: bytes) -> None:
        if path.endswith(".csv"):
            self._csv(path, content, expected)
            return
        found, whole = self._report.loaded(path, content), self._objects.get(path)
        if isinstance(whole, BoardTable) and isinstance(found, dict):
            # Its file also has what the table takes from the board, such as its models' facts.
            fields = type(whole).model_fields
            beside = {k: v for k, v in json.loads(expected).items() if k not in fields}
            self._json(f"{path}, ", {k: found.pop(k) for k in beside if k in found}, beside, NOISE)
        noise = _LAST_OF_SIX_DIGITS if path in self._rounded else NOISE
        self._json(f"{path}, ", found, whole or json.loads(expected), noise)

    def _json(self, place: str, found: Any, expected: Any, noise: float) -> None:
        if isinstance(expected, BaseModel) and isinstance(found, dict):
            later = self._later.get(type(expected), set()) - found.keys()
            expected = {name: value for name, value in expected if name not in later}
            if found.keys() - expected.keys():
                _unknown_fields(place.partition(",")[0], self._report)
            found = {name: value for name, value in found.items() if name in expected}
        if isinstance(expected, dict) and isinstance(found, dict):
            for key in expected | found:
                if key in expected and key in found:
                    self._json(f"{place}/{key}", found[key], expected[key], noise)
                else:
                    self._report.fault(f"{place}/{key}", _missing_or_extra(key in expected))
        elif isinstance(expected, list | tuple) and isinstance(found, list):
            if len(found) != len(expected):
                self._report.differs(f"{place}, entries", len(found), len(expected))
                return
            for at, (one, other) in enumerate(zip(found, expected, strict=True)):
                name = getattr(other, "model", None) or getattr(other, "name", None)
                self._json(f"{place}/{at}{f' ({name})' if name else ''}", one, other, noise)
        else:
            self._value(place, found, expected, noise)

    def _csv(self, path: str, content: bytes, expected: bytes) -> None:
        try:
            columns, rows = _table(content)
        except (csv.Error, ValueError) as error:
            self._report.fault(path, f"cannot be read: {error}")
            return
        written = io.StringIO(newline="")
        csv.writer(written).writerows([columns, *(row.values() for row in rows)])
        encoding = "utf-8-sig" if expected.startswith(codecs.BOM_UTF8) else "utf-8"
        again = written.getvalue().encode(encoding)
        self._report.compare(path, content, again, "as a build writes it")
        known, wanted = _table(expected)
        needed = set(_table(self._rewritten.get(path, expected))[0]).intersection(known)
        for name in sorted(needed.difference(columns, *self._later.values())):
            self._report.fault(f"{path}, column {name}", "is missing")
        for name in sorted(set(columns).difference(known)):
            self._report.fault(f"{path}, column {name}", _missing_or_extra(is_expected=False))
        if (models := [row.get("model") for row in rows]) != [row["model"] for row in wanted]:
            self._report.differs(f"{path}, rows", models, [row["model"] for row in wanted])
            return
        for row, other in zip(rows, wanted, strict=True):
            for name, text in row.items():
                place = f"{path}, {other['model']}, {name}"
                self._value(place, _number(text), _number(other.get(name, "")), NOISE)

    def _value(self, place: str, found: object, expected: object, noise: float) -> None:
        self._report.checked["data value"] += 1
        if not is_same(found, expected, noise):
            self._report.differs(place, found, expected)


def _missing_or_extra(is_expected: bool) -> str:
    return "is missing" if is_expected else "is an entry that the gradebooks do not give"


def _objects_in(value: object) -> Iterator[BaseModel]:
    if isinstance(value, BaseModel):
        yield value
        value = dict(value)
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _objects_in(each)


def _table(content: bytes) -> tuple[list[str], list[dict[str, str]]]:
    columns, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    return columns, [dict(zip(columns, row, strict=True)) for row in rows]


def _number(text: str) -> object:
    """A CSV cell as a float if it is that float's exact repr, and else as text, like "1.10"."""
    try:
        return number if repr(number := float(text)) == text and math.isfinite(number) else text
    except ValueError:
        return text
