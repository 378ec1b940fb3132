"""Test output as a transcript keeps it."""

import re

from evalsite.util.text import encodable, printable

_HEAD, _TAIL, _LINE = 2500, 1500, 400  # characters
_COLOUR = re.compile(r"\x1b\[[0-9;]*+[A-Za-z]")


def trimmed(output: str) -> str:
    """The start and the end of a long output, without long lines or control characters."""
    lines = printable(encodable(_COLOUR.sub("", output))).strip("\n").split("\n")
    text = "\n".join(_shortened(line.rstrip()) for line in lines).rstrip()
    if len(text) <= _HEAD + _TAIL:
        return text
    head = text[:_HEAD].rpartition("\n")[0]
    tail = text[-_TAIL:].partition("\n")[2]
    return f"{head}\n[…]\n{tail}"


def _shortened(line: str) -> str:
    return line if len(line) <= _LINE else line[: _LINE - 1] + "…"
