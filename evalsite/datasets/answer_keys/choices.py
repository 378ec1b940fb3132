"""Reading a multiple-choice question's options and right answer from a row.

A row lists its options, or gives one right answer and several wrong ones, as GPQA's do.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from string import ascii_uppercase as LETTERS
from typing import Any

from evalsite.datasets.answer_keys import AnswerKey, KeyReader, written_answers
from evalsite.datasets.cells import BadRow, as_text, folded, parsed_cell, quoted, required_text
from evalsite.tabular.columns import plain_name
from evalsite.tabular.row import Cells, Rows, TableRow, json_in_cell
from evalsite.util.text import nfkc

_OPTION = "(?:option|choice|answer|选项)"
OPTION_COLUMN = re.compile(
    rf"{_OPTION}?[_-]?(?P<letter>[a-z])|{_OPTION}[_-]?(?P<number>[0-9]{{1,2}})"
)
OPTIONS_NAMES = ("options", "choices", "选项")
_LETTER = re.compile(r"[(\[（]?([A-Za-zＡ-Ｚ])[)\]）]?[.:、．]?")
# "A.上海" is labelled, but "A.M." is not.
_LABELLED = re.compile(r"[(（]?([A-Z])(?:[)）、．：]\s*|[.:](?:\s+|(?![ -~])))(\S.*)", re.DOTALL)
_INDEX = re.compile(r"([0-9]{1,2})(?:\.0)?")
_HOW_TO_GIVE_OPTIONS = 'Use the columns A, B, C..., or `options` with a list like ["yes", "no"].'


def choice_keys(rows: Sequence[TableRow], first_index: int | None) -> KeyReader:
    """Make the reader of a row's options and answer (letter, text or number from `first_index`)."""
    columns = option_columns(rows)
    answers = written_answers(rows)
    all_letters = all(map(_LETTER.fullmatch, set(answers)))
    # "2" names the option "2" only where some answer shows that the file does not count options.
    may_count = not all_letters and not any(_names_a_text(cells, columns) for _, cells in rows)

    def read_key(cells: Cells) -> AnswerKey:
        options = _options(cells, columns)
        answer = required_text(cells, "answer")
        if first_index is not None and (index := _INDEX.fullmatch(answer)):
            return AnswerKey(_letter_at(int(index[1]), first_index, options), options)
        if may_count and _could_be_index(answer, options):
            raise BadRow(
                f"the answer {answer} could count the options from 0 or from 1, or be an option's "
                "text. Write the letter of the right option, or set `first_index` in the entry."
            )
        return AnswerKey(_letter(answer, options, all_letters), options)

    return read_key


def option_columns(rows: Sequence[TableRow]) -> list[str]:
    """The names of the option columns A, B, C... or 1, 2, 3..., with "" for a skipped one."""
    return _option_columns(set().union(*(cells for _, cells in rows)))


def _option_columns(present: set[str]) -> list[str]:
    names = sorted(present, key=len, reverse=True)
    matches = [match for name in names if (match := OPTION_COLUMN.fullmatch(name))]
    by_letter = {m["letter"].upper(): m[0] for m in matches if m["letter"]}
    by_number = {int(m["number"]): m[0] for m in matches if m["number"]}
    if by_number and "B" not in by_letter:
        columns = [by_number.get(n, "") for n in range(min(1, *by_number), max(by_number) + 1)]
    else:
        columns = [by_letter.get(letter, "") for letter in LETTERS]
    # A column far down the alphabet, such as `n` or `x`, is something else.
    end = next((i for i in range(len(columns)) if not any(columns[i : i + 3])), len(columns))
    return columns[:end]


def answers_name_options(rows: Sequence[TableRow]) -> bool:
    """Whether the table has multiple-choice options, and most of its answers are letters."""
    names = set().union(*(cells for _, cells in rows))
    if names.isdisjoint(OPTIONS_NAMES) and sum(map(bool, _option_columns(names))) < 2:
        return False
    return sum(1 for answer in written_answers(rows) if _LETTER.fullmatch(answer)) * 2 > len(rows)


def _options(cells: Cells, columns: Sequence[str]) -> tuple[str, ...]:
    listed = cells.get("options")
    values = listed_options(listed) if listed else [cells.get(column) for column in columns]
    options = [as_text(value, "option") for value in values]
    while options and not options[-1]:
        options.pop()
    return _without_labels(checked_options(options))


def checked_options(options: Sequence[str]) -> tuple[str, ...]:
    if len(options) < 2:
        raise BadRow(f"a choice needs at least two options. {_HOW_TO_GIVE_OPTIONS}")
    if len(options) > len(LETTERS):
        raise BadRow(f"{len(options)} options are more than there are letters. Keep 26 at most.")
    if "" in options:
        raise BadRow(
            f"option {LETTERS[options.index('')]} is empty, but a later one is not. "
            "Fill it in, or move the later ones up and correct the answer."
        )
    return tuple(options)


def listed_options(cell: Any) -> list[Any]:
    listed = _parse_list(cell.strip()) if isinstance(cell, str) else cell
    if isinstance(listed, dict):
        by_letter = {str(key).strip().upper(): value for key, value in listed.items()}
        if by_letter and set(by_letter) <= set(LETTERS):
            return [by_letter.get(letter) for letter in LETTERS]
    if not isinstance(listed, list):
        raise BadRow(f"the options {quoted(str(cell))} are not a list. {_HOW_TO_GIVE_OPTIONS}")
    return listed


def _parse_list(text: str) -> Any:
    with suppress(ValueError):
        return json_in_cell(text)
    listed = parsed_cell(text)
    # Python's numbers have lost their spelling.
    is_texts = isinstance(listed, list) and all(isinstance(item, str) for item in listed)
    if is_texts:
        return listed
    # "A. yes" and "B. no", each on its own line of the cell.
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return lines if _without_labels(lines) != tuple(lines) else None


def _without_labels(options: Sequence[str]) -> tuple[str, ...]:
    """Strip "A. ", "B. " and so on if every option has its label, since the prompt adds them."""
    texts = []
    for letter, option in zip(LETTERS, options, strict=False):
        labelled = _LABELLED.fullmatch(option)
        if not labelled or labelled[1] != letter:
            return tuple(options)
        texts.append(labelled[2])
    return tuple(texts)


def _letter_at(index: int, first_index: int, options: Sequence[str]) -> str:
    if not 0 <= index - first_index < len(options):
        raise BadRow(
            f"the answer {index} is none of the options {first_index} to "
            f"{first_index + len(options) - 1}. Correct it, or `first_index`."
        )
    return LETTERS[index - first_index]


def _could_be_index(answer: str, options: Sequence[str]) -> bool:
    index = _INDEX.fullmatch(answer)
    return index is not None and int(index[1]) <= len(options)


def _names_a_text(cells: Cells, columns: Sequence[str]) -> bool:
    try:
        answer, options = required_text(cells, "answer"), _options(cells, columns)
    except BadRow:
        return False
    return bool(_letters_of_text(answer, options)) and not _could_be_index(answer, options)


def _letter(answer: str, options: Sequence[str], all_letters: bool) -> str:
    letters = LETTERS[: len(options)]
    named = _LETTER.fullmatch(answer)
    letter = nfkc(named[1]).upper() if named else None
    if letter and letter in letters:
        if all_letters:
            return letter
        candidates = sorted({letter, *_letters_of_text(answer, options)})
    else:
        candidates = _letters_of_text(answer, options)
    if len({options[letters.index(each)] for each in candidates}) > 1:
        raise BadRow(
            f"the answer {quoted(answer)} could be option {' or '.join(candidates)}. "
            f"Write the right letter in brackets, like ({candidates[0]})."
        )
    if not candidates and re.fullmatch(f"[{letters}](?:[ ,;、，]*[{letters}])+", answer):
        raise BadRow(
            f"the answer {quoted(answer)} names several options, but a choice has one right one. "
            'Keep one, or put the options into the question and use kind = "exact".'
        )
    if not candidates:
        raise BadRow(
            f"the answer {quoted(answer)} is not among the options. "
            f"Write one letter from A to {letters[-1]}."
        )
    return candidates[0]


def _letters_of_text(answer: str, options: Sequence[str]) -> list[str]:
    """The letters of the options that an answer gives by text, as "Paris" or "B. Paris"."""
    lettered = list(zip(LETTERS, options, strict=False))
    labelled = _LABELLED.fullmatch(answer)
    named = labelled.groups() if labelled else None
    return (
        [letter for letter, option in lettered if option == answer]
        or [letter for letter, option in lettered if folded(option) == folded(answer)]
        or [letter for letter, option in lettered if (letter, option) == named]
    )


DISTRACTOR_COLUMN = re.compile(
    r"(?:(?:incorrect|wrong|false)[_-]?(?:answer|option|choice)|distract[oe]r|错误答案|错误选项|干扰项)"
    r"(?P<plural>s)?(?:[_-]?(?:[0-9]{1,2}|[a-j]))?|(?:incorrect|wrong)[_-]?[0-9]{1,2}"
)


def distractor_columns(rows: Rows) -> list[str]:
    """The names of the wrong-answer columns, or none if the table also has option columns."""
    columns = [name for name in rows.reading.columns if DISTRACTOR_COLUMN.fullmatch(name)]
    if columns and ("options" in rows.reading.columns or sum(map(bool, option_columns(rows))) > 1):
        return []
    return columns


def place_gives_key_away(rows: Rows) -> bool:
    """Whether the right option is always in the same column, so options must be shuffled."""
    source = {ours: plain_name(written) for ours, written in rows.reading.columns.items()}
    options = [source[column] for column in option_columns(rows) if column in source]
    return (
        bool(distractor_columns(rows))
        or source.get("answer") in options
        or any(map(DISTRACTOR_COLUMN.fullmatch, options))
    )


def distractor_keys(columns: Sequence[str]) -> KeyReader:
    """Make the key reader for rows with wrong-answer columns. The right answer is put first."""

    def read_key(cells: Cells) -> AnswerKey:
        right = required_text(cells, "answer")
        wrong = [text for column in columns for text in _wrong_answers(cells, column) if text]
        if not wrong:
            raise BadRow(f"there is no wrong answer to choose from. Fill in `{columns[0]}`.")
        return AnswerKey("A", checked_options([right, *wrong]))

    return read_key


def _wrong_answers(cells: Cells, column: str) -> list[str]:
    cell, name = cells.get(column), DISTRACTOR_COLUMN.fullmatch(column)
    # A name with no number may stand for a list, and Chinese names have no plural.
    looks_listed = str(cell).startswith('["') and not column[-1].isdecimal()
    is_list = cell and (isinstance(cell, list) or looks_listed or (name and name["plural"]))
    return [as_text(each, "wrong answer") for each in (listed_options(cell) if is_list else [cell])]
