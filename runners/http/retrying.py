"""How long one request waits between its tries, and when it gives up."""

import math
import random
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

FIRST_WAIT = 0.25
LONGEST_WAIT = 30.0
# Limits are counted by the minute, so the default tries must outlast one.
FIRST_WAIT_IF_THROTTLED = 0.5
LONGEST_WAIT_IF_THROTTLED = 60.0


def backoff(failures: int, *, throttled: bool) -> float:
    """Seconds to wait after that many failed tries, with jitter."""
    steps = min(max(failures - 1, 0), 16)
    if throttled:
        longest = min(LONGEST_WAIT_IF_THROTTLED, FIRST_WAIT_IF_THROTTLED * 3.0**steps)
    else:
        longest = min(LONGEST_WAIT, FIRST_WAIT * 2.0**steps)
    return longest * random.uniform(0.5, 1)


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that the server asks us to wait, or 0."""
    try:
        if milliseconds := headers.get("retry-after-ms"):
            seconds = float(milliseconds) / 1000
        elif (value := headers.get("Retry-After", "0")).replace(".", "", 1).isdecimal():
            seconds = float(value)
        else:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0
    return max(seconds, 0.0) if math.isfinite(seconds) else 0.0
