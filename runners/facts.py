"""Parses and validates a model's facts: home page, release date, size, context window and licence.

No error message repeats a value, since an address may hold a key.
"""

import datetime
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from runners.secrets import holds_login, is_http_address

_AMOUNT = re.compile(r"(\d{1,15}(?:\.\d{1,9})?(?:e\+?\d{1,2})?) ?([a-z万亿]*)")
_UNITS = {
    "": 1,
    **dict.fromkeys(("k", "thousand"), 10**3),
    "万": 10**4,
    **dict.fromkeys(("m", "million"), 10**6),
    "亿": 10**8,
    **dict.fromkeys(("b", "bn", "billion"), 10**9),
    **dict.fromkeys(("t", "trillion", "万亿"), 10**12),
}
_SIZES = range(10**5, 10**15)
_CONTEXTS = range(256, 10**9)
_DATE_FORMS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y年%m月%d日",
    "%d %B %Y",
    "%d %b %Y",
    "%B %d %Y",
    "%b %d %Y",
)
_FIRST_YEAR, _YEARS_AHEAD = 2010, 2
_PUBLIC_HOST = re.compile(r"([\w-]+\.)+[^\W\d_][\w-]+")
_PRIVATE_HOST = re.compile(r".*\.(localhost|local|localdomain|internal|lan|corp|svc|home\.arpa)")
_API_PATH = re.compile(r"(/api|/v\d+(beta)?|/completions|/v1/.*|/api/(chat|generate))/?$")
_LONGEST_ADDRESS, _LONGEST_LICENSE = 500, 100
# The Hub writes these in lower case. One spelling makes them one choice in a filter.
_LICENSES = (
    *("Apache-2.0", "MIT", "BSD-2-Clause", "BSD-3-Clause", "GPL-3.0", "AGPL-3.0", "CC0-1.0"),
    *("CC-BY-4.0", "CC-BY-SA-4.0", "CC-BY-NC-4.0", "CC-BY-NC-SA-4.0", "CC-BY-NC-ND-4.0"),
)


def _amount(written: object) -> int | None:
    text = re.sub(r"(?<=\d)[,_](?=\d{3}(?!\d))", "", str(written).strip().lower())
    if (found := _AMOUNT.fullmatch(text)) and found[2] in _UNITS:
        amount = Decimal(found[1]) * _UNITS[found[2]]
        return int(amount) if amount == int(amount) else None
    return None


def _parameters(written: object) -> int:
    # A mixture of experts is often named by its total and then its active size.
    count = _amount(re.sub(r"(?i)[- ]A[\d.]+B$| param(eter)?s$", "", str(written)))
    if count is None or count not in _SIZES:
        raise ValueError(
            'must be the whole count with its unit, such as "32B", "135M" or 32e9. For a mixture '
            "of experts, give the total"
        )
    return count


def _context(written: object) -> int:
    count = _amount(str(written).removesuffix(" tokens"))
    if count is None or count not in _CONTEXTS:
        raise ValueError('must be the whole number of tokens, such as 131072, "128k" or "1M"')
    return count


def _released(written: object) -> datetime.date:
    text = re.sub(r"[T ]\d\d:.*|,", "", str(written).strip())
    for form in _DATE_FORMS:
        with suppress(ValueError):
            day = datetime.datetime.strptime(text, form).date()
            break
    else:
        raise ValueError("must be a day of the calendar, written as in 2026-11-03")
    if not _FIRST_YEAR <= day.year <= datetime.date.today().year + _YEARS_AHEAD:
        raise ValueError(f"lies in the year {day.year}, which cannot be right. Correct the year")
    return day


def _home_page(written: object) -> str:
    text = written.strip() if isinstance(written, str) else ""
    is_plain = text.isprintable() and not re.search(r"[ \\]", text)
    if not (is_http_address(text) and is_plain and len(text) <= _LONGEST_ADDRESS):
        raise ValueError(
            "must be the model's home page, such as https://example.org/orion. A server's address "
            "goes in `base_url`, and a folder in `model`"
        )
    if holds_login(text):
        raise ValueError(
            "is published as the model's home page, so it must hold no user name, password or "
            "key. Remove that, or write a server's address as `base_url`"
        )
    parts = urlsplit(text)
    host = parts.hostname or ""
    is_private = parts.port or not _PUBLIC_HOST.fullmatch(host) or _PRIVATE_HOST.fullmatch(host)
    if is_private or host.startswith("api.") or _API_PATH.search(parts.path):
        raise ValueError(
            "is published as the model's home page, but this looks like a server's address. "
            "Write that as `base_url`, or give a public page"
        )
    return parts.geturl()


def _license(written: object) -> str:
    name = written.strip() if isinstance(written, str) else ""
    if not name or not name.isprintable() or len(name) > _LONGEST_LICENSE:
        raise ValueError('must be the name of a licence, on one short line, such as "Apache-2.0"')
    return next(
        (each for each in _LICENSES if each.lower() == name.lower().replace(" ", "-")), name
    )


HomePage = Annotated[str, BeforeValidator(_home_page)]
ReleaseDate = Annotated[datetime.date, BeforeValidator(_released)]
Parameters = Annotated[int, BeforeValidator(_parameters)]
Context = Annotated[int, BeforeValidator(_context)]
License = Annotated[str, BeforeValidator(_license)]


class Facts(BaseModel):
    """Descriptive facts about a model, None where unknown. They are no part of its identity."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    url: HomePage | None = None
    released: ReleaseDate | None = None
    parameters: Parameters | None = None
    context: Context | None = None
    license: License | None = None


FACT_KEYS = tuple(Facts.model_fields)


def facts_in(record: BaseModel) -> dict[str, Any]:
    """The model facts (`url`, `license` and so on) that are set in a record, as JSON."""
    return record.model_dump(mode="json", include=set(FACT_KEYS), exclude_none=True)


def plausible(found: Mapping[str, Any]) -> dict[str, Any]:
    """The facts in `found` that pass validation, as JSON. The others are dropped."""
    kept: dict[str, Any] = {}
    for key, value in found.items():
        with suppress(ValidationError):
            kept |= facts_in(Facts.model_validate({key: value}))
    return kept
