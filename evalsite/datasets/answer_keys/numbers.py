"""Reading numeric answer keys, written with a decimal point or a decimal comma."""

import re
from decimal import Decimal

from evalsite.datasets.answer_keys import AnswerKey, KeyReader, written_answers
from evalsite.datasets.cells import BadRow, quoted, required_text
from evalsite.grading.extraction import read_number
from evalsite.tabular.row import Cells, Rows

# Most keys need no more work: 42 and 2.5, but not 42.0 or 1.234.
_PLAIN = re.compile(r"(?!-?[1-9][0-9]{0,2}\.[0-9]{3}$)-?[0-9]{1,30}(\.(?!0+$)[0-9]{1,30})?")
_SPACED_GROUP = r"'’ \u00a0\u202f\u2009"
_PARTS = re.compile(
    rf"(?P<sign>[^0-9.,]*+)(?P<digits>[0-9.,{_SPACED_GROUP}]*[0-9])"
    r"(?P<exponent>[eE][-+]?[0-9]{1,2})?(?P<unit>[^0-9]*)"
)
_TO_ASCII = str.maketrans("０１２３４５６７８９．，％－−–", "0123456789.,%---")
_WITH_MARK = {
    mark: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?:[{other}{_SPACED_GROUP}][0-9]{{3}})+)"
        rf"(?:[{mark}](?P<decimals>[0-9]+))?"
    )
    for mark, other in (".,", ",.")
}


def number_keys(rows: Rows) -> KeyReader:
    """Make the function that reads a row's numeric key. The whole file decides the decimal mark."""
    evidence: dict[str, str] = {}  # for each mark, the first answer that can be read with no other
    for answer in map(_result, written_answers(rows)):
        if plain := _PLAIN.fullmatch(answer):
            if plain[1]:
                evidence.setdefault(".", answer)
        elif len(readings := _readings(answer, rows)) == 1:
            evidence.setdefault(next(iter(readings)), answer)

    def read_key(cells: Cells) -> AnswerKey:
        answer = _result(required_text(cells, "answer"))
        if _PLAIN.fullmatch(answer):
            return AnswerKey(answer)
        number = _settle(answer, _readings(answer, rows), evidence, rows.reading.separator)
        # A comma that is left fits no reading, and accountants write -7 as (7).
        if "," in number or number.startswith("(") or read_number(number) is None:
            raise BadRow(
                f"the answer {quoted(answer)} is not one number. Write it like 42, -0.5 or 3/4, "
                'or use kind = "exact".'
            )
        return AnswerKey(number)

    return read_key


def _result(answer: str) -> str:
    """The final number of a GSM8K-style solution that ends in `#### 18`, else the whole answer."""
    return answer.rpartition("\n####")[2].strip()


def _readings(answer: str, rows: Rows) -> dict[str, str]:
    """The answer as a plain decimal, for each decimal mark ("." or ",") under which it is valid."""
    parts = _PARTS.fullmatch(answer.translate(_TO_ASCII))
    if parts is None:
        return {}
    readings = {}
    for mark, pattern in _WITH_MARK.items():
        if number := pattern.fullmatch(parts["digits"]):
            digits = "".join(filter(str.isdecimal, number["whole"])) or "0"
            # A spreadsheet writes 42 as 42.0 when other rows have decimals.
            if (number["decimals"] or "").strip("0"):
                digits += "." + number["decimals"]
            if parts["exponent"]:
                digits = f"{Decimal(digits + parts['exponent']):f}"
            readings[mark] = parts["sign"] + digits + parts["unit"]
    if rows.reading.separator is None and "." in readings and "." in answer:
        return {".": readings["."]}  # as in every JSON number
    return readings


def _settle(
    answer: str, readings: dict[str, str], evidence: dict[str, str], separator: str | None
) -> str:
    if not readings:
        return answer
    if "," not in readings or readings.get(".") == readings[","]:
        return readings["."]
    if len(evidence) == 2:
        raise BadRow(
            f"the answer {quoted(answer)} is unclear, as the file has both a decimal point "
            f"({evidence['.']}) and a decimal comma ({evidence[',']}). Use points throughout."
        )
    if evidence:
        return readings[next(iter(evidence))]
    # Spreadsheets that write semicolons are the ones in which 1.234 is over a thousand.
    if "." in answer and separator != ";":
        return readings["."]
    raise BadRow(
        f"the answer {quoted(answer)} could be {readings['.']} or {readings[',']}. "
        "Remove the mark if it groups thousands, or add a 0 to the decimals if it does not."
    )
