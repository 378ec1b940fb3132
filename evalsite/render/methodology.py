"""What the methodology page reads from a rendition's data files."""

from evalsite.board.gradebook import Gradebook, gradebook_path
from evalsite.board.rendition import Rendition
from evalsite.board.types import BenchmarkTable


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
