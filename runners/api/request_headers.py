"""Validates and resolves a model's `headers`, and reads API keys from the environment."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from runners.errors import ModelUnusable
from runners.secrets import is_secret_parameter

# A value, or { env = "VARIABLE" }.
Headers = Mapping[str, Any]

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_TRANSPORT_HEADERS = ("content-length", "content-type", "transfer-encoding")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.-]{16,}")


def checked_variable(name: str) -> str:
    # Keys such as hf_aB3x... are legal names, but no one names a variable like that.
    looks_random = len(name) > 20 and re.search(r"\d", name) and re.search(r"[a-z]", name)
    if looks_random or not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise ValueError("must be the name of an environment variable, not the key itself")
    return name


def checked_headers(headers: Headers) -> Headers:
    for name, value in headers.items():
        if not _NAME.fullmatch(name):
            raise ValueError('must have plain names, as in { X-Title = "My board" }')
        if name.lower() in _TRANSPORT_HEADERS:
            raise ValueError(f"must not set {name}, which follows from the request. Remove it")
        if isinstance(value, dict) and list(value) == ["env"]:
            try:
                checked_variable(str(value["env"]))
            except ValueError as error:
                raise ValueError(f"has {name}, whose `env` {error}") from None
        elif not (isinstance(value, str) and value.isascii() and value.isprintable()):
            raise ValueError(f'must give {name} one line of ASCII text, or {{ env = "VARIABLE" }}')
    return headers


def read_key(variable: str, setting: str) -> str:
    """The API key in an environment variable. `setting` is the key of the entry that names it."""
    key = os.environ.get(variable, "").strip()
    if not key:
        raise ModelUnusable(
            f"the environment variable {variable} holds no API key. Set it with "
            f"`export {variable}=...`, or name another variable in `{setting}`."
        )
    if not (key.isascii() and key.isprintable()):
        raise ModelUnusable(
            f"the key in {variable} has a line break or another character that no key has. "
            "Copy it again."
        )
    return key


def header_values(headers: Headers) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else read_key(value["env"], "headers")
        for name, value in headers.items()
    }


def header_secrets(headers: Headers) -> Iterator[str]:
    """The header values that may be secrets, to be removed from replies and pages."""
    for name, value in headers.items():
        text = value if isinstance(value, str) else os.environ.get(value["env"], "").strip()
        # Not every value: removing a board's title from replies would change their grades.
        if not isinstance(value, str) or is_secret_parameter(name, text) or _RANDOM.fullmatch(text):
            # A server may echo the token without the "Bearer" before it.
            yield from dict.fromkeys([text, re.sub(r"(?i)^(bearer|basic|token) +", "", text)])


def without_values(headers: Headers) -> dict[str, Any]:
    """The headers as they are stored with a run: names, and the variables that hold values."""
    return {name: "" if isinstance(value, str) else value for name, value in headers.items()}
