"""Auditing a judge against people: writing a blind CSV sample, and reading their grades back."""

import logging
import re
from pathlib import Path

from evalsite.audit.sample import AuditedBenchmark
from evalsite.board.releases.view import Transcript
from evalsite.board.results.agreement import as_verdict
from evalsite.board.results.readable import prompt_text
from evalsite.board.results.transcripts import TranscriptReader
from evalsite.board.types import Agreement
from evalsite.config.board import Config
from evalsite.datasets.answer_keys.criteria import read_criteria
from evalsite.errors import EvalsiteError
from evalsite.grading import checklist
from evalsite.grading.conversation import reply_text
from evalsite.grading.extraction import clean
from evalsite.store.database import Database, open_results
from evalsite.store.results import queries
from evalsite.store.results.recorder import Recorder
from evalsite.store.schema.tables import AnswerRow
from evalsite.tabular import TableRow, read_table, write_csv
from evalsite.util.files import shown_path
from evalsite.util.text import numbered_lines
from runners.conversation import user_message

COLUMNS = ["id", "question", "reference", "reply", "choose_from", "grade"]
_READ_COLUMNS = {"id": ("编号",), "grade": ("rating", "verdict", "评分")}
# The letters keep a spreadsheet from reading an id such as 12e34 as a number.
ID_PREFIX = "ans-"
ID_DIGITS = 16
LONGEST_CELL = 32_000  # Excel breaks the row at 32,767 characters

log = logging.getLogger(__name__)


def write_sheet(audited: AuditedBenchmark, file: Path, size: int, seed: int) -> int:
    """Write a sample of answers without model names or grades. Returns the number of rows."""
    drawn = audited.draw(size, seed)
    answers = TranscriptReader(audited.database).of_grades("", [str(item.grade) for item in drawn])
    usual = audited.run.description().settings.get("criteria")
    rows = [
        {
            "id": ID_PREFIX + item.answer[:ID_DIGITS],
            "question": _cell(_question(answer)),
            "reference": _cell(_reference(answer, usual)),
            "reply": _cell(reply_text(answer.reply or "", answer.tool_calls)),
            "choose_from": _choices(audited),
        }
        for item, answer in zip(drawn, answers, strict=True)
    ]
    try:
        # Excel takes a CSV file for UTF-8 only if it has a byte-order mark.
        with file.open("x", encoding="utf-8-sig", newline="") as stream:
            write_csv(stream, COLUMNS, rows)
    except FileExistsError:
        raise EvalsiteError(f"{file} exists, and may hold grades. Name a new file.") from None
    if audited.is_closed:
        log.warning("%s holds closed questions. Keep it as secret as they are.", file)
    return len(rows)


def read_sheet(config: Config, file: Path, name: str) -> Agreement:
    """Store the grades in `file` (all or none) as grader `name`'s, and compare with the judge's."""
    if not name.strip():
        raise EvalsiteError('--by is blank. Say who graded, as in --by "our team".')
    rows = read_table(file, _READ_COLUMNS)
    if not (graded := [row for row in rows if str(row.cells.get("grade") or "").strip()]):
        raise EvalsiteError(f"{shown_path(file)} has no grades. Fill in its column `grade`.")
    with open_results(config.database) as database:
        answers = [_answer(database, row) for row in graded]
        audited = AuditedBenchmark(database, config, answers[0].benchmark)
        verdicts: dict[str, str] = {}
        for row, answer in zip(graded, answers, strict=True):
            if answer.benchmark != audited.run.benchmark:
                raise EvalsiteError(f"{row.place}: from another benchmark. Give each its own file.")
            verdict = _verdict(row, audited)
            if verdicts.setdefault(answer.hash, verdict) != verdict:
                raise EvalsiteError(
                    f"{row.place}: a second, different grade for one answer. Give each person's "
                    "grades a file of their own, and name them with --by."
                )
        recorder = Recorder(database)
        for answer_hash, verdict in verdicts.items():
            recorder.add_opinion(answer_hash, name, verdict, model=None)
        recorder.commit()
        if found := audited.agreement_with(name):
            return found
    raise EvalsiteError(
        "the grades are stored, but none of these answers is graded on today's board. "
        "Run it again, or draw a new sample."
    )


def _answer(database: Database, row: TableRow) -> AnswerRow:
    digits = str(row.cells.get("id") or "").strip().lower().removeprefix(ID_PREFIX)
    found = queries.answers_starting(database, digits) if len(digits) == ID_DIGITS else []
    if len(found) != 1:
        raise EvalsiteError(
            f"{row.place}: the id is that of no answer on this board. Restore the column `id` "
            "as `evalsite audit sample` wrote it."
        )
    return found[0]


def _verdict(row: TableRow, audited: AuditedBenchmark) -> str:
    given = clean(str(row.cells["grade"])).strip().lower().rstrip(".分 ")
    scoring = audited.scoring
    if scoring.verdicts:
        by_letter = dict(zip("abcdefgh", scoring.verdicts, strict=False))
        verdict = by_letter.get(given) or re.sub(r"[\s-]+", "_", given)
        if verdict in scoring.verdicts:
            return verdict
    elif re.fullmatch(r"[0-9]{1,3}([.,][0-9]{1,2})?(e\+?0[01])?", given):
        rating = float(given.replace(",", "."))
        if scoring.scale.low <= rating <= scoring.scale.high:
            return as_verdict(None, rating, scoring)
    raise EvalsiteError(
        f"{row.place}: {given[:40]!r} is no grade. Write {_choices(audited)}, or leave it blank."
    )


def _question(answer: Transcript) -> str:
    dialogue = [turn.as_message() for turn in answer.dialogue]
    system = [turn.as_message() for turn in answer.transcript[:1] if turn.role == "system"]
    return prompt_text(system + (dialogue or [user_message(answer.question)]), answer.tools)


def _reference(answer: Transcript, usual_criteria: object) -> str:
    """What an auditor compares a reply with. `usual_criteria` is the entry's setting."""
    is_checklist = answer.label in checklist.VERDICTS
    criteria = answer.criteria or (read_criteria(usual_criteria) if is_checklist else [])
    key = answer.baseline_reply or answer.shown_reference
    return "\n\n".join(filter(None, [key, numbered_lines(criteria)]))


def _choices(audited: AuditedBenchmark) -> str:
    *others, last = audited.verdicts
    if audited.scoring.verdicts:
        return f"{', '.join(others)} or {last}"
    return f"{others[0]} to {last}"


def _cell(text: str) -> str:
    text = text.replace("\0", "\ufffd")
    return text if len(text) <= LONGEST_CELL else text[:LONGEST_CELL] + " [cut for this sheet]"
