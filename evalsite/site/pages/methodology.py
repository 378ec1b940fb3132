"""Helpers of the methodology page: questions that are left out, and long texts that it quotes."""

from evalsite.board.releases.view import ReleaseView
from evalsite.board.types import BenchmarkTable
from evalsite.site.transcripts.long_texts import Excerpt, excerpt_of, text_files

_LONGEST_QUOTED = 8000  # characters


def left_out(release: ReleaseView, table: BenchmarkTable) -> dict[str, list[str]]:
    """The ids of the questions that count for no model, by reason. Empty for a closed benchmark."""
    if not table.left_out or table.is_composite or table.closed:
        return {}
    questions = release.gradebook(table.name).protocols[table.protocol]
    reasons: dict[str, list[str]] = {}
    # The page lists the questions that the maintainers excluded among the amendments instead.
    amended = {amendment.question for amendment in table.methodology.amendments}
    for position, reason in questions.left_out.items():
        if reason and questions.ids[position] not in amended:
            reasons.setdefault(reason, []).append(questions.ids[position])
    return reasons


def quotation(text: str) -> Excerpt:
    return excerpt_of(text, _LONGEST_QUOTED)


def quoted_files(release: ReleaseView) -> dict[str, bytes]:
    """A file with the full text of each quotation that the methodology page shortens, by path."""
    texts = [text for each in release.samples.values() for text in (each.prompt, each.reference)]
    for method in (table.methodology for table in release.board.benchmarks):
        texts += [*method.prompt_templates, method.judge_template or ""]
    return text_files(text for text in texts if quotation(text).left_out)
