"""Normalising cell values: numbers become text, and all text can be encoded as UTF-8."""

import json
import math
from decimal import Decimal
from typing import Any

from evalsite.util.text import encodable


def json_in_cell(text: str) -> Any:
    """Parse a cell's text as JSON, keeping numbers as text. Raises `ValueError` if it is not."""
    try:
        value = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
        return without_surrogates(value)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def without_surrogates(value: Any) -> Any:
    """Replace a JSON value's lone surrogates, as of a cut emoji, which UTF-8 cannot encode."""
    if isinstance(value, dict):
        return {encodable(key): without_surrogates(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_surrogates(item) for item in value]
    return encodable(value) if isinstance(value, str) else value


def as_typed(number: float | Decimal) -> str | None:
    """A number as a person types it: 42 for 42.0, no exponent. None for NaN, pandas's blank."""
    if not math.isfinite(number):
        return None if math.isnan(number) else str(number)
    text = f"{Decimal(str(number)):zf}"
    return text.rstrip("0").removesuffix(".") if "." in text else text
