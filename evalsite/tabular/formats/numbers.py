"""Numbers from formats that have types, as the text that a person would have typed."""

import math
from decimal import Decimal


def as_typed(number: float | Decimal) -> str | None:
    """42 for 42.0, and no exponent. NaN is how pandas leaves a cell blank."""
    if not math.isfinite(number):
        return None if math.isnan(number) else str(number)
    text = f"{Decimal(str(number)):zf}"
    return text.rstrip("0").removesuffix(".") if "." in text else text
