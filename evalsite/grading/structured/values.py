"""JSON values: reading them strictly, finding one in a reply, and saying how two differ."""

import json
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple, NoReturn

from evalsite.core.bilingual import bilingual
from evalsite.grading.code.fences import fenced_blocks
from evalsite.util.text import encodable, excerpt
from runners.conversation import ToolCall, arguments_of

DEEPEST = 64
_MOST_DIGITS = 1000
_SHOWN = 80  # characters of a value in a message

_OPENING = re.compile(r"[{\[]")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}\[\]]', re.DOTALL)
# Unlike a Markdown link or a {placeholder}. It includes the usual slips, such as {'a': 1}.
_MEANT_AS_JSON = re.compile(r"""[\[\s]*+\{\s*+(?:["'“/]|\w++\s*:)|\[[\[\s]*+["']|[\[{]\s*\n""")
_PLAIN_START = re.compile(r"\{\s*\}|\[\s*(?:[\[\]{]|(?:-?\d[\d.eE+-]*+|true|false|null)\s*[,\]])")
_USUAL_IN_PROSE = re.compile(r"\[[\d, ]*\]|\{\}")  # such as a footnote's mark
# What stands beside a value that is only a part of JSON whose brackets do not match.
_BEFORE_A_PART = re.compile(r'(?m)^\s*"[^"\n]*":\s*\Z')
_AFTER_A_PART = re.compile(r'\s*+(?:[}\]]|,\s*+"[^"\n]*+"\s*+:)')
_REST_OF_LINE = re.compile(r"[ \t\r]*+(?:\n|\Z)")

# The keys and indices that lead to a part of a value.
Place = Sequence[str | int]


def read_json(text: str) -> Any:
    """Parse strict JSON, in which 1.0 is read as 1. Raises `ValueError` with the cause.

    NaN, a key that an object has twice, and more than `DEEPEST` levels are refused.
    """
    if is_too_deep(text):
        raise ValueError(f"it has more than {DEEPEST} levels")
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise ValueError(f"{cause} at line {error.lineno}, column {error.colno}") from None


def is_too_deep(text: str) -> bool:
    """Whether JSON text nests more than `DEEPEST` levels."""
    return text.count("[") + text.count("{") > DEEPEST and any(
        depth > DEEPEST for depth, _ in _depths(text, 0)
    )


def shallow_arguments(call: ToolCall) -> dict[str, Any] | None:
    """A call's arguments, or None if they are no JSON object of at most `DEEPEST` levels."""
    return None if is_too_deep(call["arguments"]) else arguments_of(call)


def _depths(text: str, start: int) -> Iterator[tuple[int, int]]:
    """For each bracket outside strings, the depth and the position after it."""
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        if token[0][0] != '"':
            depth += 1 if token[0] in "{[" else -1
            yield depth, token.end()


def _number(written: str) -> int | float:
    with suppress(InvalidOperation):
        number = Decimal(written)
        if number.adjusted() < _MOST_DIGITS:
            return int(number) if number == number.to_integral_value() else float(number)
    raise ValueError(f"a number has more than {_MOST_DIGITS:,} digits")


def _no_constant(word: str) -> NoReturn:
    raise ValueError(f"JSON has no {word}")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {shown(key)} appears twice")
    return members


_DECODER = json.JSONDecoder(
    parse_float=_number, parse_int=_number, parse_constant=_no_constant, object_pairs_hook=_object
)


def written(value: Any) -> str:
    """A value as JSON on one line."""
    return encodable(json.dumps(value, ensure_ascii=False))


def shown(value: Any) -> str:
    """The start of a value's JSON, for a message."""
    text = written(value)
    return text if len(text) <= _SHOWN else text[: _SHOWN - 1] + "…"


def json_path(place: Place) -> str:
    """A place in JSONPath's notation, such as $.items[0].name."""
    steps = (f".{s}" if isinstance(s, str) and s.isidentifier() else f"[{shown(s)}]" for s in place)
    return excerpt("$" + "".join(steps), 200)


class JsonTexts(NamedTuple):
    """The parts of a reply that are meant as JSON, valid or not, and the rule that found them."""

    texts: list[str]
    rule: str


def find_json(reply: str) -> JsonTexts:
    """Find a reply's JSON: the whole reply, or else its code blocks, or else what its prose has."""
    reply = reply.strip().removeprefix("\ufeff")
    if _is_json(reply):
        return JsonTexts([reply], "json_alone")
    blocks = fenced_blocks(reply)
    fenced = [block.code for block in blocks if block.language.startswith("json")] or [
        block.code for block in blocks if not block.language and _is_meant_as_json(block.code)
    ]
    if fenced:
        return JsonTexts([code.strip() for code in fenced], "json_block")
    apart, inline = [], []
    for start, end in _bracketed(reply):
        text = reply[start:end]
        if not _is_meant_as_json(text):
            continue
        # Only the last few characters are looked at, so that the time stays linear.
        before = reply[max(start - _SHOWN, 0) : start].rstrip(" \t")
        if _BEFORE_A_PART.search(before):
            return JsonTexts([reply], "json_in_prose")
        if _AFTER_A_PART.match(reply, end):
            return JsonTexts([reply[start:]], "json_in_prose")
        if before[-1:] in ("", "\n") and _REST_OF_LINE.match(reply, end):
            apart.append(text)
        else:
            inline.append(text)
    texts = apart or [text for text in inline if not _USUAL_IN_PROSE.fullmatch(text)] or inline
    return JsonTexts(texts, "json_in_prose")


def _bracketed(text: str) -> Iterator[tuple[int, int]]:
    """The spans of a text's outermost brackets, so that no part of broken JSON passes for whole."""
    end = 0
    while opening := _OPENING.search(text, end):
        start, end = opening.span()
        if _MEANT_AS_JSON.match(text, start, start + _SHOWN) or _PLAIN_START.match(text, start):
            end = next((after for depth, after in _depths(text, start) if not depth), len(text))
            yield start, end


def _is_meant_as_json(text: str) -> bool:
    return bool(_MEANT_AS_JSON.match(text.lstrip())) or _is_json(text)


def _is_json(text: str) -> bool:
    try:
        read_json(text)
    except ValueError:
        return False
    return True


def difference(
    given: Any, key: Any, same_text: Callable[[str, str], bool] = operator.eq, place: Place = ()
) -> str | None:
    """A sentence on the first place where a JSON value differs from the key, if there is one.

    Args:
        given: The model's value.
        key: The right value. The order of an object's keys does not count, and that of a list does.
        same_text: Compares two strings.
        place: Where both lie within larger values.
    """
    if isinstance(given, dict) and isinstance(key, dict):
        for name in (name for name in key if name not in given):
            path = json_path([*place, name])
            return bilingual("{path:quote} is missing.", "缺少 {path}。", "check", path=path)
        for name in (name for name in given if name not in key):
            path = json_path([*place, name])
            return bilingual(
                "{path:quote} is not in the reference.",
                "参考答案中没有 {path}。",
                "check",
                path=path,
            )
        steps: Sequence[Any] = list(key)
    elif isinstance(given, list) and isinstance(key, list):
        if len(given) != len(key):
            return bilingual(
                "The length of {path:quote} is {given:number}, and should be {key:number}.",
                "{path} 的长度为 {given}，应为 {key}。",
                "check",
                path=json_path(place),
                given=len(given),
                key=len(key),
            )
        steps = range(len(key))
    elif _same_scalar(given, key, same_text):
        return None
    else:
        return bilingual(
            "The value of {path:quote} is {given:quote}, and should be {key:quote}.",
            "{path} 的值为 {given}，应为 {key}。",
            "check",
            path=json_path(place),
            given=shown(given),
            key=shown(key),
        )
    found = (difference(given[step], key[step], same_text, [*place, step]) for step in steps)
    return next(filter(None, found), None)


def _same_scalar(given: Any, key: Any, same_text: Callable[[str, str], bool]) -> bool:
    if isinstance(given, str) and isinstance(key, str):
        return same_text(given, key)
    # To Python, True is 1.
    return isinstance(given, bool) == isinstance(key, bool) and bool(given == key)
