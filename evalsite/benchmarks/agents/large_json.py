"""Reading a JSON file of several gigabytes one entry at a time.

Python wrote these files, so Python's decoder reads them: stricter streaming parsers refuse the NaN
and the lone surrogates that scraped data can hold.
"""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO, TypeVar

from evalsite.errors import EvalsiteError
from evalsite.util.text import encodable

CHUNK = 2**22  # characters
LONGEST_LITERAL = 16  # an error this near the end of a chunk may only mean that more must be read
_NOT_SPACE = re.compile(r"\S")
_decode = json.JSONDecoder().raw_decode

EntryT = TypeVar("EntryT")


def entries(file: Path, read: Callable[[Any], EntryT], *, keyed: bool = False) -> Iterator[EntryT]:
    """Yield `read(entry)` for each item of a JSON list, or with `keyed` each pair of an object."""
    number = 1
    try:
        with file.open(encoding="utf-8-sig") as stream:
            for entry in _Reader(stream).entries(keyed):
                yield read(entry)
                number += 1
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise EvalsiteError(
            f"{file}: entry {number:,} is not in the official format "
            f"({getattr(error, 'msg', problem)}). Correct it, or download the file again."
        ) from None


def text_of(value: object) -> str:
    """A scraped field as text, or "" if it is absent: null, NaN or an empty list."""
    return encodable(value) if isinstance(value, str) else ""


class _Reader:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._text = ""
        self._at = 0

    def entries(self, keyed: bool) -> Iterator[Any]:
        opening, closing = "{}" if keyed else "[]"
        self._take(opening)
        sign = self._take(closing) if self._peek() == closing else ","
        while sign == ",":
            first = self._value()
            if keyed:
                self._take(":")
            yield (first, self._value()) if keyed else first
            sign = self._take("," + closing)
        if self._peek():
            raise ValueError("more follows the end")

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, self._at = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_near_end = len(self._text) - error.pos < LONGEST_LITERAL
                may_be_cut = is_near_end or error.msg.startswith("Unterminated")
                if not (may_be_cut and self._read_more()):
                    raise
            else:
                return value

    def _take(self, signs: str) -> str:
        sign = self._peek()
        if not sign or sign not in signs:
            raise ValueError(f"expecting {' or '.join(map(repr, signs))}")
        self._at += 1
        return sign

    def _peek(self) -> str:
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def _read_more(self) -> bool:
        # Doubling keeps the time linear for an entry of many chunks.
        more = self._stream.read(max(CHUNK, len(self._text) - self._at))
        self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
