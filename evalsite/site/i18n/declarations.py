"""Collecting the texts that evalsite's source declares, in the forms of core/bilingual.py.

The source is searched and not imported, since importing every benchmark would slow each build.
A build gets the result from `cached_declarations`.
"""

import ast
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

_PACKAGE = Path(__file__).parents[2]
_TOML_FILES = ("benchmarks/builtin/*.toml", "board/reported/tables/index.toml")
_STRING = r""""[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'"""
_CALL = re.compile(rf"bilingual(_list)?\(\s*((?:(?:{_STRING})[\s,]*)+)")
_TABLE = re.compile(r"\n(?:([A-Z]+)_)?TRANSLATIONS = (\{\n(?s:.*?)\n\}|\{.*\})")
BETWEEN_SENTENCES = re.compile(r"(?<=\.)(?<!et al\.) ")


class Declaration(NamedTuple):
    """An English text that evalsite may store, with its Chinese translation."""

    english: str
    chinese: str
    scope: str = "board"
    readable: str | None = None  # shown on English pages in place of an identifier

    def by_sentence(self) -> list["Declaration"]:
        """Split a paragraph, so that a stored one keeps its Chinese when one sentence changes."""
        english = BETWEEN_SENTENCES.split(self.english)
        chinese = re.split("(?<=。)(?=.)", self.chinese)
        if self.scope != "board" or len(english) == 1 or len(english) != len(chinese):
            return [self]
        return list(map(Declaration, english, chinese))


def declarations() -> list[Declaration]:
    """All bilingual texts in evalsite's source, sorted, with paragraphs split into sentences."""
    found: list[Declaration] = []
    for file in _PACKAGE.rglob("[!.]*.py"):  # not an editor's lock file
        source = file.read_bytes()
        if b"bilingual" in source or b"TRANSLATIONS" in source:
            found += in_python(source.decode().replace("\r\n", "\n"))
    for file in (file for pattern in _TOML_FILES for file in _PACKAGE.glob(pattern)):
        found += _in_toml(tomllib.loads(file.read_text(encoding="utf-8")))
    return sorted({part for each in found for part in each.by_sentence()}, key=str)


def in_python(source: str) -> Iterator[Declaration]:
    """The bilingual texts that one module's source declares."""
    for is_list, literals in _CALL.findall(source):
        texts = ast.literal_eval(f"[{literals}]")
        yield from map(Declaration, texts[::2], texts[1::2]) if is_list else [Declaration(*texts)]
    for scope, table in _TABLE.findall(source):
        for english, shown in ast.literal_eval(table).items():
            readable, chinese = (None, shown) if isinstance(shown, str) else shown
            yield Declaration(english, chinese, scope.lower() or "board", readable)


def _in_toml(table: dict[str, Any]) -> Iterator[Declaration]:
    if "en" in table:
        yield Declaration(table["en"], table["zh"])
    for value in table.values():
        if isinstance(value, dict):
            yield from _in_toml(value)
