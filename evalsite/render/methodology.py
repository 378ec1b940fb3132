"""What the methodology page reads from a rendition, and how much of a text it quotes."""

from typing import NamedTuple

from evalsite.board.gradebook import Gradebook, gradebook_path
from evalsite.board.rendition import Rendition
from evalsite.board.types import BenchmarkTable
from evalsite.hashing import digest

# In characters.
_LONGEST_WHOLE, _START, _END = 6000, 2000, 1000


class Quotation(NamedTuple):
    start: str
    end: str = ""
    omitted: int = 0  # characters between the two
    whole: str | None = None  # the path of a file with all of it, if any are omitted


def left_out(rendition: Rendition, table: BenchmarkTable) -> dict[str, list[str]]:
    """The ids of the questions that count for no model, by reason, where that is published.

    Those that the maintainers excluded are among the amendments instead.
    """
    if not table.left_out or table.is_composite or table.closed:
        return {}
    gradebook = Gradebook.model_validate_json(rendition.files[gradebook_path(table.name)])
    questions = gradebook.protocols[table.protocol]
    reasons: dict[str, list[str]] = {}
    amended = {amendment.question for amendment in table.methodology.amendments}
    for position, reason in questions.left_out.items():
        if reason and questions.ids[position] not in amended:
            reasons.setdefault(reason, []).append(questions.ids[position])
    return reasons


def quotation(text: str) -> Quotation:
    """A long text keeps its start and its end, where the question usually follows the passage."""
    if len(text) <= _LONGEST_WHOLE:
        return Quotation(text)
    return Quotation(text[:_START], text[-_END:], len(text) - _START - _END, _path(text))


def quoted_files(rendition: Rendition) -> dict[str, bytes]:
    """The whole of each text that the page cuts short, by path."""
    texts = [text for each in rendition.samples.values() for text in (each.prompt, each.reference)]
    for method in (table.methodology for table in rendition.board.benchmarks):
        texts += [*method.prompt_templates, method.judge_template or ""]
    # Static servers name no encoding, so a byte-order mark has to.
    return {
        path: text.encode("utf-8-sig", "replace")
        for text in texts
        if (path := quotation(text).whole)
    }


def _path(text: str) -> str:
    return f"quotations/{digest(text)}.txt"
