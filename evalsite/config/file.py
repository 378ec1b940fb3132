"""Parsing evalsite.toml, with syntax errors that name the line and the remedy."""

import re
import tomllib
from pathlib import Path
from typing import Any

from evalsite.core.description import FILE_KEYS
from evalsite.errors import EvalsiteError
from evalsite.tabular import limits
from evalsite.tabular.encoding import decode
from evalsite.util.board_files import CONFIG_NAME

_POSITION = re.compile(r" \(at (?:line (\d+), column (\d+)|end of document)\)")
_KEY = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')"""
# tomllib's time and memory grow with the square of a key's parts.
_DEEP_KEY = re.compile(rf"(?m)(?:^|[\[{{,])[ \t]*+(?:{_KEY}[ \t]*+\.[ \t]*+){{{limits.NESTING}}}")
_PATH_KEYS = "|".join([*FILE_KEYS, "model", "base_model", "chat_template", "path", "logo"])
# "questions\test.csv" is valid TOML, with a tab in it.
_ESCAPE_IN_PATH = re.compile(
    rf'(?m)^(?:[^#\n]*[{{,.])?[ \t]*(?:{_PATH_KEYS})[ \t]*=[ \t]*"(?:[^"\\\n]|\\\\)*+\\[btnfr]'
)
_SLASHES = 'Write a path with forward slashes, as in "questions/sums.csv"'
# Remedies for syntax errors, by a pattern of the text at the error's position.
_REMEDIES = {
    "[“”„‘’«»]": 'It has curly quotes, as a word processor types them. Use straight ones: "',
    "[\u00a0\u200b\u2009\u202f\u3000]": "It has a special space, as copied from a page. Retype it",
    "[＝，：［］【】｛｝＂]": "It has full-width punctuation. Retype it with an English keyboard",
    "```": "It is a Markdown code fence, as copied from a chat page. Remove it",
    "True|False|TRUE|FALSE": "Write true and false in lower case",
}
_USUAL_REMEDY = (
    'Correct that line: text needs quotes, and so does a name with a slash: [models."org/name"]'
)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        content = limits.read_within(path, CONFIG_NAME, limits.CONFIG_BYTES)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise EvalsiteError(f"cannot read {path}: {error.strerror}.") from None
    text, _ = decode(content, CONFIG_NAME, "Save it as plain text in UTF-8.")
    if deep := _DEEP_KEY.search(text):
        raise limits.too_deep(_place_at(text, deep.end()))
    try:
        tables = tomllib.loads(text)
    except RecursionError:
        raise limits.too_deep(CONFIG_NAME) from None
    except ValueError as error:
        raise EvalsiteError(_explain(str(error), text)) from None
    limits.check_value(tables, CONFIG_NAME)
    if escape := _ESCAPE_IN_PATH.search(text):
        raise EvalsiteError(
            f"{_place_at(text, escape.end())}: {escape[0][-2:]} in double quotes is a control "
            f"character, not a folder's end. {_SLASHES}."
        )
    return tables


def _place_at(text: str, position: int) -> str:
    line = text.count("\n", 0, position) + 1
    return f"{CONFIG_NAME}, line {line}"


def _explain(error: str, text: str) -> str:
    """The message for a TOML syntax error. It never quotes the line, which may hold an API key."""
    position = _POSITION.search(error)
    if position is None or position[1] is None:
        return (
            f"{CONFIG_NAME} is not valid TOML: {error}. Close each quote and bracket, and check "
            "that the file is whole."
        )
    line, cause = text.split("\n")[int(position[1]) - 1], error[: position.start()]
    # A text that is closed with a curly quote runs on to the line's end.
    found = line[int(position[2]) - 1 :] or line.rstrip()[-1:]
    remedies = (remedy for sign, remedy in _REMEDIES.items() if re.match(sign, found))
    remedy = next(remedies, _USUAL_REMEDY)
    if re.search(r"Unescaped|hex value|Unicode scalar", cause):
        remedy = f"{_SLASHES}, and other text with a backslash in 'single quotes'"
    elif re.search("twice|overwrite", cause):
        remedy = "It repeats a key or a table. Remove or rename one"
    return f"{CONFIG_NAME}, line {position[1]} is not valid TOML ({cause}). {remedy}."
