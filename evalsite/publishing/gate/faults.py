"""The leaks and other faults that block a publish, and the error message that lists them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from evalsite.errors import CheckFailed
from evalsite.util.grouping import grouped
from evalsite.util.text import first_few, printable

Kind = Literal["key", "path", "address", "model", "left", "closed", "link", "missing", "limit"]

_PLACES_SHOWN = 20  # of each thing found
_REMEDIES: dict[Kind, str] = {
    "key": "Remove the key, and revoke it if others may have seen it.",
    "path": "Remove the path from the page, file or setting that holds it.",
    "address": "Remove the address from the page, file or setting that holds it.",
    "model": "Remove the mention of the model, or give it an entry with `private = false`.",
    "left": "`evalsite build` makes a draft without it.",
    "closed": "Remove the closed text. If a benchmark asks the same questions, give it "
    "`closed = true` too; if they may be public, give it `closed = false`.",
    "link": "Correct the link in site/pages, or remove it.",
    "missing": "`evalsite build` writes missing files again.",
    "limit": 'Remove files, set `transcripts = "examples"` on a large benchmark, or raise the '
    "limit under [publish] if your host allows more.",
}
_TRANSCRIPT_REMEDY = (
    "To take a transcript off the site, add a [[notices]] entry with `text`, `benchmark`, `model`, "
    "`questions` and `remove_transcripts = true`. Its score stays."
)


class GateProblem(NamedTuple):
    """Something that blocks a publish, such as an API key, a private model or a broken link."""

    kind: Kind
    what: str  # says which secret it is, without giving it away


class Fault(NamedTuple):
    """A problem, and the place where it was found."""

    problem: GateProblem
    place: str
    in_transcript: bool = False


def refuse(faults: Iterable[Fault], outcome: str) -> None:
    """Raise `CheckFailed` if there are any faults. `outcome` says what was therefore not done."""
    found = list(dict.fromkeys(faults))
    if not found:
        return
    # Transcripts first: removing one also fixes the pages that quote it.
    in_order = sorted(found, key=lambda fault: not fault.in_transcript)
    places = grouped((fault.problem, fault.place) for fault in in_order)
    lines = [f"{outcome}, because of:"]
    for problem, where in places.items():
        lines += [
            f"- {problem.what}",
            *(f"    {place}" for place in first_few(where, _PLACES_SHOWN)),
        ]
    lines += dict.fromkeys(_REMEDIES[problem.kind] for problem in places)
    if any(fault.in_transcript for fault in found):
        lines.append(_TRANSCRIPT_REMEDY)
    raise CheckFailed(printable("\n".join(lines)))
