"""Extracting a file's text for the leak scan: unpacked, unescaped, and split into words."""

import gzip
import html
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

# Any number of backslashes, so that text reads the same however often it was made JSON.
_BLANK_ESCAPE = re.compile(r"\\\\*[nrt]")
_CODE_ESCAPE = re.compile(r"\\\\*u([0-9a-fA-F]{4})")
_MARK_ESCAPE = re.compile(r"\\\\*(?=[^\w\\]|_)")
_BACKSLASHES = re.compile(r"\\\\+")
_PERCENT_ESCAPES = re.compile(r"%[0-9a-fA-F]{2}(?:%[0-9a-fA-F]{2})*")
_ENTITY = re.compile(r"&#?\w+;")
_LAYERS = 3
_INLINE_TAG = re.compile(r"</?(?:a|b|code|del|em|i|mark|span|strong|wbr)\b[^<>]*>")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # each character counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ASCII_WORDS = str.maketrans({chr(code): " " for code in range(128) if not chr(code).isalnum()})
_DAMAGED = (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile)


def unpacked(content: bytes, depth: int = _LAYERS) -> Iterator[str]:
    """The text of a file, or of each file in an archive such as a spreadsheet."""
    with suppress(*_DAMAGED):
        if depth and content.startswith(b"\x1f\x8b"):
            yield from unpacked(gzip.decompress(content), depth - 1)
            return
        if depth and content.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                for name in archive.namelist():
                    yield name
                    yield from unpacked(archive.read(name), depth - 1)
            return
    yield content.decode("utf-8-sig", errors="replace")
    # In addition to UTF-8, since a binary file can look like UTF-16 or UTF-32 and hold plain text.
    if not (encoding := json.detect_encoding(content)).startswith("utf-8"):
        yield content.decode(encoding, errors="replace")


def unescaped(text: str) -> str:
    """The text with its JSON, HTML and URL escapes decoded. Secrets are decoded the same way."""
    for _ in range(_LAYERS):
        before = text
        if "\\" in text:
            text = _CODE_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
            text = _BACKSLASHES.sub(r"\\", _MARK_ESCAPE.sub("", _BLANK_ESCAPE.sub("\n", text)))
        text = _ENTITY.sub(lambda match: html.unescape(match[0]), text)
        text = _PERCENT_ESCAPES.sub(lambda match: unquote(match[0]), text)
        if text == before:
            break
    return text


def without_tags(markup: str) -> str:
    """The text without HTML tags, which highlighting can put in the middle of a key or sentence."""
    return _TAG.sub(" ", _INLINE_TAG.sub("", markup))


def words(text: str) -> list[str]:
    """A text's words in lower case and without punctuation, which quoting and rendering change."""
    found: list[str] = []
    for line in text.lower().split("\n"):
        found += line.translate(_ASCII_WORDS).split() if line.isascii() else _WORD.findall(line)
    return found


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def strings(value: Any) -> Iterator[str]:
    """Yield every string among the values of nested lists and dicts."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            if isinstance(item, str):
                yield item
            elif isinstance(item, dict | list):
                yield from strings(item)
