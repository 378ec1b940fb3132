"""Printing messages, tables, JSON and CSV. Every command imports this, so it must load quickly."""

import io
import logging
import shlex
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from evalsite.util.text import printable, rounded

NO_RESULTS = "No results on the board match. `evalsite run` makes them."

_PREFIXES = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: the progress bar swaps it, to keep messages above itself.
        message = _PREFIXES.get(record.levelno, "") + printable(record.getMessage())
        print(message, file=sys.stderr, flush=True)


def show_log() -> None:
    for package in ("evalsite", "runners"):
        logger = logging.getLogger(package)
        logger.handlers = [_Handler()]
        logger.setLevel(logging.INFO)
        logger.propagate = False


def say(text: str) -> None:
    """Print untrusted text, with its control characters replaced."""
    click.echo(printable(text))


def command_for(directory: Path, command: str) -> str:
    """The `evalsite` command line to suggest, with -C unless `directory` is the current folder."""
    if directory.resolve() == Path.cwd():
        return f"evalsite {command}"
    return f"evalsite -C {shlex.quote(str(directory))} {command}"


def say_next(directory: Path, *commands: str) -> None:
    click.echo(f"Next: {' && '.join(command_for(directory, each) for each in commands)}")


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], right_aligned: Collection[str] = ()
) -> None:
    """Print an aligned table. Rows are never wrapped or cut, so they can be searched and copied."""
    from rich.cells import cell_len

    lines = [[" ".join(printable(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for title, width, cell in zip(header, widths, line, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if title in right_aligned else cell + padding)
        print("  ".join(cells).rstrip())


def print_json(value: Any, indent: int | None = None) -> None:
    from evalsite.tabular.writer import json_text

    _use_utf8()
    print(json_text(value, indent))


def print_csv(rows: Sequence[Mapping[str, Any]]) -> None:
    from evalsite.tabular import write_csv

    _use_utf8()
    rows = [_flat(row) for row in rows]
    write_csv(sys.stdout, list(dict.fromkeys(column for row in rows for column in row)), rows)


def _flat(row: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, Mapping):
            flat |= _flat(value, f"{prefix}{key}.")
        elif isinstance(value, tuple):
            flat |= _flat(dict(zip(("low", "high"), value, strict=True)), f"{prefix}{key}.")
        elif key != "calibration":
            is_texts = isinstance(value, list) and all(isinstance(each, str) for each in value)
            flat[prefix + key] = "; ".join(value) if is_texts else value
    return flat


def number(value: float | None, decimals: int) -> str:
    return "-" if value is None else rounded(value, decimals)


def signed(value: float | None, decimals: int) -> str:
    text = number(value, decimals)
    return f"+{text}" if value and float(text) > 0 else text


def _use_utf8() -> None:
    """Write UTF-8 to standard output, with no translation of line ends on Windows."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
