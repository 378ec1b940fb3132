"""The gate: what must not leave the machine, and what a host would not serve."""

from evalsite.publishing.gate.checks import (
    check_contents,
    check_draft,
    check_site,
)
from evalsite.publishing.gate.tracked import tracked_closed_text

__all__ = [
    "check_contents",
    "check_draft",
    "check_site",
    "tracked_closed_text",
]
