"""Reading the confidence that a model states in its own answer, and the metrics made from it."""

import re

from evalsite.core.bilingual import bilingual
from evalsite.core.description import CalibrationError, Mean, Metric
from evalsite.grading.extraction import clean

CONFIDENCE_VERSION = 1
INSTRUCTION = (
    "After your answer, say on a line of its own how likely it is to be right, "
    'as "Confidence:" and a percentage from 0% to 100%.'
)
METRICS: list[Metric] = [
    CalibrationError(),
    Mean(
        name="mean_confidence",
        title=bilingual("Mean confidence", "平均置信度"),
        measure="confidence",
        factor=100,
    ),
    Mean(
        name="confidence_stated",
        title=bilingual("Confidence stated", "给出置信度的比例"),
        measure="stated",
        factor=100,
    ),
]

_STATEMENT = re.compile(
    r"(?:confidence(?: score| level)?(?: is)?|置信度|信心)[\s:=~\"']{0,8}(?:about )?"
    r"(?P<number>\d{1,9}(?:[.,]\d{1,9})?)(?![\d.,]*\d)(?P<percent> ?(?:\\?%|percent|/ ?100\b))?"
    r"(?P<more> ?(?:[-–~/]|to|out of) ?\d{1,3}%?)?",
    re.IGNORECASE,
)

# Measures.
TRANSLATIONS = {"confidence": "置信度", "stated": ("confidence stated", "是否给出置信度")}


def split_confidence(reply: str) -> tuple[str, dict[str, float]]:
    """Remove a statement such as "Confidence: 80%" from a reply.

    Returns the rest of the reply, and the measures `stated` (0 or 1) and, if stated, `confidence`
    (0 to 1).
    """
    text = clean(reply)
    statements = list(_STATEMENT.finditer(text))
    if not statements:
        return reply, {"stated": 0}
    last = statements[-1]
    answer = (text[: last.start()] + text[last.end() :]).strip()
    number = float(last["number"].replace(",", "."))
    # A bare 1 could be certainty or one percent.
    if last["more"] or number > 100 or (last["number"] == "1" and not last["percent"]):
        return answer, {"stated": 0}
    is_share = not last["percent"] and number <= 1
    return answer, {"stated": 1, "confidence": number if is_share else number / 100}
