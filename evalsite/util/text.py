"""Small helpers for formatting text, and for making untrusted text safe."""

import hashlib
import itertools
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import ROUND_HALF_UP, Decimal

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_PLAIN_NAME = re.compile(r"(?!.*--|(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,59}")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_LONGEST_PIECE = 256
_PIECE = f"(?s).{{1,{_LONGEST_PIECE}}}[\u0300-\u036f\u1161-\u11ff\u3099\u309a\uff9e\uff9f]{{0,8}}"


def encodable(text: str) -> str:
    """The text without lone surrogates, which JSON can carry and UTF-8 cannot."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def nfkc(text: str) -> str:
    """Unicode NFKC, in pieces, since `unicodedata` takes quadratic time on combining marks."""
    if len(text) <= _LONGEST_PIECE:
        return unicodedata.normalize("NFKC", text)
    return "".join([unicodedata.normalize("NFKC", piece) for piece in re.findall(_PIECE, text)])


def as_json(value: object) -> bytes:
    """The value as one line of compact UTF-8 JSON, with lone surrogates escaped."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n"
    return text.encode(errors="backslashreplace")


def printable(text: str) -> str:
    """The text with control characters replaced, so that it cannot steer a terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def visible_toml(toml: str) -> str:
    """TOML with its invisible characters escaped, so that it survives being shown and copied."""
    return "".join(c if c.isprintable() or c == "\n" else f"\\U{ord(c):08x}" for c in toml)


def excerpt(text: str, length: int) -> str:
    """The start of the text on one line, in at most `length` characters."""
    line = " ".join(text[: length * 8].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def starts_like_a_path(text: str) -> bool:
    return bool(re.match(r"[/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]", text))


def last_name(path: str) -> str:
    """The last component of a Unix or Windows path."""
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def without_folders(name: str) -> str:
    """A model's name, cut to its last component if it is a local path, which is private."""
    return last_name(name) if starts_like_a_path(name) else name


def slug(name: str) -> str:
    """A name made safe for a file or an anchor. Names never collide, even ignoring case."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    stem = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:40].rstrip("-") or "x"
    return f"{stem}--{hashlib.sha256(ascii(name).encode()).hexdigest()[:10]}"


def numbered_names(name: str, mark: str = "-") -> Iterator[str]:
    """The endless sequence name, name-2, name-3 and so on, for finding an unused name."""
    yield name
    yield from (f"{name}{mark}{number}" for number in itertools.count(2))


def numbered_lines(items: Sequence[str]) -> str:
    """Texts as a list numbered from 1, with one line for each."""
    return "\n".join(f"{n}. {' '.join(item.split())}" for n, item in enumerate(items, 1))


def fill(template: str, **values: str) -> str:
    """Fill in `{name}`s in one pass, so that braces in the values stay as they are."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)


def rounded(value: float, decimals: int) -> str:
    """Format a number, rounding halves up: 7.675 is 7.68, though its float lies just below."""
    return f"{Decimal(repr(value)).quantize(Decimal(10) ** -decimals, ROUND_HALF_UP):zf}"


def money(amount: float) -> str:
    """Format an amount with two decimals, or more if it needs them for two significant digits."""
    decimals = 2 if amount <= 0 else max(2, 1 - Decimal(amount).adjusted())
    return f"{amount:,.{decimals}f}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun, such as "1 run" or "1,200 runs"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def first_few(items: Sequence[str], most: int, ending: str = "") -> list[str]:
    """The first `most` items, followed by "and N more" and `ending` if any are left out."""
    rest = len(items) - most
    return [*items[:most], f"and {rest:,} more{ending}"] if rest > 0 else list(items)


def short_list(names: Sequence[str], most: int = 10) -> str:
    """Names joined by commas and cut short after `most`, such as "a, b and 3 more"."""
    shown = first_few(names, most)
    return " ".join([", ".join(shown[:most]), *shown[most:]])
