"""JSON as cells hold it: numbers stay text, and every text can be stored."""

import json
import math
from decimal import Decimal
from typing import Any

from evalsite.util.text import encodable


def json_in_cell(text: str) -> Any:
    """What a cell of a CSV file or a workbook holds as JSON. Otherwise `ValueError`."""
    try:
        value = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
        return without_surrogates(value)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def without_surrogates(value: Any) -> Any:
    """Half an emoji, as a cut-off reply may end with, can be neither stored nor printed."""
    if isinstance(value, dict):
        return {encodable(key): without_surrogates(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_surrogates(item) for item in value]
    return encodable(value) if isinstance(value, str) else value


def as_typed(number: float | Decimal) -> str | None:
    """42 for 42.0, and no exponent. NaN is how pandas leaves a cell blank."""
    if not math.isfinite(number):
        return None if math.isnan(number) else str(number)
    text = f"{Decimal(str(number)):zf}"
    return text.rstrip("0").removesuffix(".") if "." in text else text
