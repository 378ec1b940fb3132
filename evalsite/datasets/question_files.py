"""Turning the rows of a user's table into questions, and explaining the rows that are invalid."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import compress
from math import fsum, isclose
from string import ascii_uppercase as LETTERS
from typing import Any

from evalsite.core.question import Question
from evalsite.datasets.answer_keys import AnswerKey, KeyReader, checks, choices, criteria
from evalsite.datasets.answer_keys.code import CODE_COLUMNS, code_keys
from evalsite.datasets.answer_keys.numbers import number_keys
from evalsite.datasets.cells import BadRow, folded, quoted, required_text, text_of
from evalsite.datasets.dialogues import RowPrompt, as_answer, read_prompt
from evalsite.datasets.json_cells import is_blank
from evalsite.errors import EvalsiteError, suggest
from evalsite.tabular import limits
from evalsite.tabular.columns import listed_columns
from evalsite.tabular.row import Cells, Rows, TableRow
from evalsite.util.text import first_few

_COLUMNS = {
    "question": (
        "input", "problem", "prompt", "query", "questions", "question_text", "instruction",
        "问题", "题目", "题干",
    ),
    "answer": (
        "target", "reference", "gold", "label", "ideal", "expected", "answers", "answer_key",
        "correct_answer", "expected_answer", "reference_answer", "gold_answer", "ground_truth",
        "expected_output", "right_answer", "答案", "正确答案", "参考答案", "标准答案",
    ),
    "passage": ("阅读材料",),
    "id": ("question_id", "qid", "编号", "序号", "题号"),
    "category": ("subject", "topic", "类别", "分类"),
    "language": ("lang", "语言"),
    "cluster": (),
    "canary": ("canary_string",),
    "kind": (),
    "system": ("system_prompt", "system_message", "系统提示词", "系统消息"),
    "messages": ("conversations",),
    "tools": (),
}  # fmt: skip
_KIND_COLUMNS: dict[str, dict[str, tuple[str, ...]]] = {
    "choice": {"options": choices.OPTIONS_NAMES},
    "code": CODE_COLUMNS,
    "json": checks.SCHEMA_COLUMN,
    **dict.fromkeys(("checklist", "pairwise", "rubric"), criteria.CRITERIA_COLUMN),
}
# The kinds whose key is read from its own row alone, if it is more than a text.
_ROW_KEYS: dict[str, KeyReader] = {
    "contains": checks.contains_key,
    "json": checks.json_key,
    "regex": checks.regex_key,
    "tools": checks.tools_key,
    "checklist": criteria.checklist_key,
    "pairwise": criteria.criteria_key,
    "rubric": criteria.rubric_key,
}
# The columns of which a kind needs one, if that is not just `answer`. Empty if it needs none.
_ANSWER_COLUMNS: dict[str, tuple[str, ...]] = {
    "code": ("answer", "tests"),
    "json": ("answer", "schema"),
    "checklist": (),
    "pairwise": (),
}
_LANGUAGES = {
    **dict.fromkeys(("en", "eng", "english", "英文", "英语"), "en"),
    **dict.fromkeys(("zh", "zho", "chi", "cn", "chinese", "中文", "汉语", "简体中文"), "zh"),
}
_HAN = re.compile("[\u3400-\u9fff]")
_LATIN_WORD = re.compile("[A-Za-z]{2,}")
_WHOLE_FLOAT = re.compile(r"[0-9]+\.0")
_PROBLEMS_SHOWN = 8
_MOST_SUGGESTIONS = 100
_OPEN_QUESTION = re.compile("open|free|开放|主观")


def columns_of(*kinds: str) -> dict[str, tuple[str, ...]]:
    """The columns that these kinds of question read, each with its other usual names."""
    columns: dict[str, tuple[str, ...]] = {}
    for kind in kinds:
        for name, others in (_COLUMNS | _KIND_COLUMNS.get(kind, {})).items():
            columns[name] = (*columns.get(name, ()), *others)
    return columns


def is_read(column: str, *kinds: str) -> bool:
    patterns = (choices.OPTION_COLUMN, choices.DISTRACTOR_COLUMN) if "choice" in kinds else ()
    return column in columns_of(*kinds) or any(each.fullmatch(column) for each in patterns)


def used_columns(rows: Rows, kind: str) -> set[str]:
    """The columns from which a table's questions are made, if `kind` is the default kind."""
    kinds = kinds_in(rows, kind)
    used = set(columns_of(*kinds or [kind]))
    if "choice" in kinds:
        used.update(choices.distractor_columns(rows) or choices.option_columns(rows))
    return used


def kinds_in(rows: Rows, default: str) -> list[str]:
    """The kinds that a table's rows have, whether or not they are known."""
    if "kind" not in rows.reading.columns:
        return [default]
    return list(dict.fromkeys(_kind_of(cells, default) for _, cells in rows))


def _kind_of(cells: Cells, default: str) -> str:
    return folded(str(cells.get("kind") or "")) or default


def _kind_advice(word: str, known: Collection[str]) -> str:
    if _OPEN_QUESTION.match(word):
        return "For an open question, write `checklist` with criteria, or `rubric` with an answer."
    return suggest(word[:30], known)


def _key_reader(rows: Rows, kind: str, first_index: int | None) -> KeyReader:
    """The function that reads a row's answer key, set up from all rows of the file."""
    if kind == "number":
        return number_keys(rows)
    if kind == "choice":
        wrong = choices.distractor_columns(rows)
        return choices.distractor_keys(wrong) if wrong else choices.choice_keys(rows, first_index)
    if kind == "code":
        return code_keys(rows)
    return _ROW_KEYS.get(kind, lambda cells: AnswerKey(required_text(cells, "answer")))


def questions_in(
    tables: Sequence[Rows], kind: str, first_index: int | None, known: Collection[str] = ()
) -> list[Question]:
    """Build the questions of a file or dataset, or raise an error that lists the first bad rows.

    `kind` is that of rows without one. A row that names another of `known` gets the tag "kind".
    `first_index` is the number of the first option, if answers give options by number.
    """
    for table in tables:
        _check_header(table, kind)
    rows = Rows(tables[0].reading)
    rows.extend(row for table in tables for row in table)
    limits.check_count(len(rows), limits.ROWS, "rows", rows.reading.name)
    _check_has_questions(rows)
    kinds = _row_kinds(rows, tables, kind, known)
    # Key readers look at all answers, so those that dialogues give are filled in first.
    for (_, cells), its_kind in zip(rows, kinds, strict=True):
        if not cells.get("answer"):
            with suppress(BadRow):
                _read_prompt_and_reply(cells, its_kind)
    readers = _key_readers(rows, kinds, first_index)
    read_id = _id_reader(rows)
    categories = _usual_categories(rows)
    totals = total_rows(rows)
    questions, problems = [], []
    for number, (row, its_kind) in enumerate(zip(rows, kinds, strict=True), 1):
        cells = row.cells
        try:
            if number - 1 in totals:
                raise BadRow("this row is a total. Remove it, or word it as a question.")
            question_id = read_id(number, row)
            text, details, _ = _read_prompt_and_reply(cells, its_kind)
            key = readers[its_kind](cells)
            category = text_of(cells, "category")
            question = Question(
                id=question_id,
                text=text,
                reference=key.reference,
                category=categories.get(category, category) or "all",
                language=_language(text_of(cells, "language"), text),
                options=key.options,
                details={**key.details, **details} if key.details else details,
                cluster=text_of(cells, "cluster") or None,
                tags={} if its_kind == kind else {"kind": its_kind},
                withheld=bool(cells.get("canary")),
            )
            questions.append(question)
        except BadRow as problem:
            problems.append(f"{row.place}: {problem}")
    if problems:
        raise EvalsiteError(_report(problems, rows.reading.name))
    return questions


def _row_kinds(
    rows: Rows, tables: Sequence[Rows], default: str, known: Collection[str]
) -> list[str]:
    """Each row's kind. Raises an error that lists the rows without a known one."""
    if not known:
        return [default] * len(rows)
    if not any("kind" in table.reading.columns for table in tables):
        if default in known:
            return [default] * len(rows)
        raise EvalsiteError(
            f"{rows.reading.name} has no column `kind`. Add one, or give all rows one `kind` in "
            f"the benchmark's entry (for `preview`, give its --kind): {', '.join(known)}."
        )
    kinds = [_kind_of(cells, default) for _, cells in rows]
    remedies = {
        kind: "the kind is empty. Fill it in, or give the benchmark's entry a default `kind`."
        if kind == default
        else f"a row cannot have the kind {quoted(kind)}. {_kind_advice(kind, known)} If this "
        "column means something else, add columns = { kind = false } to the benchmark's entry."
        for kind in list(dict.fromkeys(k for k in kinds if k not in known))[:_MOST_SUGGESTIONS]
    }
    if remedies:
        pairs = zip(rows, kinds, strict=True)
        problems = [f"{row.place}: {remedies[kind]}" for row, kind in pairs if kind in remedies]
        raise EvalsiteError(_report(problems, rows.reading.name))
    return kinds


def _read_prompt_and_reply(cells: dict[str, Any], kind: str) -> RowPrompt:
    """Read a row's prompt. If its dialogue ends with a reply, that fills in a blank `answer`."""
    prompt = read_prompt(cells)
    if prompt.reply and is_blank(cells.get("answer")):
        cells["answer"] = as_answer(prompt.reply, are_calls=kind == "tools")
    return prompt


def _key_readers(rows: Rows, kinds: Sequence[str], first_index: int | None) -> dict[str, KeyReader]:
    """Each kind's key reader, set up from the rows of that kind."""
    readers, present = {}, dict.fromkeys(kinds)
    for kind in present:
        its_own = Rows(rows.reading)
        its_own.extend(compress(rows, map(kind.__eq__, kinds)))
        # In JSON, one kind's rows may all lack a column. Each of them is then named.
        _check_has_column(rows, _ANSWER_COLUMNS.get(kind, ("answer",)))
        if "choice" not in present and choices.answers_name_options(its_own):
            raise EvalsiteError(
                f"{rows.reading.name} has options, and letters for answers, but the kind {kind!r} "
                'would show models no options. Use kind = "choice".'
            )
        readers[kind] = _key_reader(its_own, kind, first_index)
    return readers


def _check_header(rows: Rows, kind: str) -> None:
    reading = rows.reading
    if reading.header and not reading.columns.keys() & {"question", "messages", "answer", "tests"}:
        example = json.dumps(likely_header(len(reading.columns), kind))
        raise EvalsiteError(
            f"{reading.name} has no header that names `question` and `answer`, only "
            f"{listed_columns(reading)}. If the header is missing, add it, or list the columns in "
            f"the benchmark's entry: header = {example}. If it has other names, map them there: "
            'columns = { question = "its name", answer = "its name" }.'
        )


def _check_has_questions(rows: Rows) -> None:
    if not rows:
        raise EvalsiteError(
            f"{rows.reading.name} has no questions. It needs the columns `question` and `answer`, "
            "and a row for each question."
        )
    _check_has_column(rows, ("question", "messages"))


def _check_has_column(rows: Rows, any_of: Sequence[str]) -> None:
    if any_of and not any(column in row.cells for row in rows for column in any_of):
        column = any_of[0]
        raise EvalsiteError(
            f"{rows.reading.name} has no column `{column}`, only {listed_columns(rows.reading)}. "
            f"Add it, rename the right one to `{column}`, or name that in the benchmark's "
            f'entry: columns = {{ {column} = "its name" }}.'
        )


def _id_reader(rows: Sequence[TableRow]) -> Callable[[int, TableRow], str]:
    given = [str(cell) for _, cells in rows if (cell := cells.get("id")) not in (None, "")]
    if not given:
        return lambda number, _row: str(number)
    # Spreadsheets and pandas turn a column of 1, 2, 3 into 1.0, 2.0, 3.0.
    suffix = ".0" if all(map(_WHOLE_FLOAT.fullmatch, given)) else ""
    first_places: dict[str, str] = {}

    def read_id(_number: int, row: TableRow) -> str:
        question_id = text_of(row.cells, "id").removesuffix(suffix)
        if not question_id:
            raise BadRow("the id is empty. Give every question an id, or none.")
        if question_id in first_places:
            raise BadRow(
                f"the id {question_id!r} is already used ({first_places[question_id]}). "
                "Give each question its own."
            )
        first_places[question_id] = row.place
        return question_id

    return read_id


def _usual_categories(rows: Sequence[TableRow]) -> dict[str, str]:
    """Map each spelling of a category to its commonest form, so "Maths" joins "maths"."""
    written = (cells.get("category") for _, cells in rows)
    counts = Counter(cell.strip() for cell in written if isinstance(cell, str))
    usual: dict[str, str] = {}
    return {text: usual.setdefault(folded(text), text) for text, _ in counts.most_common()}


def _language(stated: str, question: str) -> str:
    if not stated:
        if question.isascii():
            return "en"
        return "zh" if len(_HAN.findall(question)) > len(_LATIN_WORD.findall(question)) else "en"
    language = _LANGUAGES.get(folded(stated).replace("_", "-").partition("-")[0])
    if language is None:
        raise BadRow(f"unknown language {stated!r}. Write en or zh, or leave it blank.")
    return language


def _report(problems: list[str], name: str) -> str:
    if len(problems) == 1:
        return problems[0]
    heading = f"{name} has {len(problems)} rows to mend:"
    return "\n  ".join([heading, *first_few(problems, _PROBLEMS_SHOWN, ".")])


_MMLU = ("question", "A", "B", "C", "D", "answer")
_KEY = re.compile(r"\s*[A-Da-d]\s*")
_PHRASE = re.compile(r"\S\s+\S|[?？=_]\W*$|[\u3400-\u9fff]{4}")


def mmlu_header(records: Sequence[Sequence[str]]) -> Sequence[str] | None:
    """Column names for a headerless file like MMLU's: question, four options, letter. Else None."""
    fitting = [cells for cells in records if len(cells) == len(_MMLU) and _KEY.fullmatch(cells[-1])]
    if records[0] not in fitting:
        return None
    # An id or a subject, a question and three options would be as wide.
    questions = {cells[0] for cells in fitting if _PHRASE.search(cells[0])}
    return _MMLU if 2 * len(questions) > len(records) else None


def likely_header(width: int, kind: str) -> list[str]:
    """An example header with `width` columns, for an error message."""
    if kind == "choice":
        return ["question", *LETTERS[: max(width - 2, 2)], "answer"]
    return ["question", "answer", *(f"unused_{n}" for n in range(1, min(width, 20) - 1))]


_TOTAL = r"(?:grand |sub-? ?)?totals?|sum|average|avg|mean|count"
_TOTAL_WORD = re.compile("total|sum|average|avg|mean|count")
_TOTAL_LABEL = re.compile(
    rf"(?:(?:overall )?(?:{_TOTAL})(?: of)?(?: all)?"
    r"(?: (?:answers|questions|rows|points|score))?"
    r"|[合总總小共][计計]|[总總](?:和|数|數|分|题数)|求和|汇总|平均[值分数]?)"
    r" ?(?:\([^()]*\))? ?:?"
)
_NUMBER = re.compile(r"\W{0,2}[0-9][0-9.,' ]*(?:e[-+]?[0-9]+)?%?|=\w+\(.*\)")
_FEW_WORDS = re.compile(r"(?:[^\W\d]{1,12}[ :-]*){1,2}")
_FEWEST_SUMMED = 3


def total_rows(rows: Sequence[TableRow]) -> set[int]:
    """The indices of a spreadsheet's total rows: labelled ones, or a last row that is the sum."""
    found = {position for position, (_, cells) in enumerate(rows) if _is_labelled(cells, len(rows))}
    return found | ({len(rows) - 1} if _ends_in_its_sum(rows) else set())


def _is_labelled(cells: Cells, rows: int) -> bool:
    """Whether a row has a label such as "Total" and a numeric answer."""
    # A vocabulary test that asks for "total" is no such row, nor is "Sum" after a passage.
    question = str(cells.get("question"))
    if len(question) > 60 or cells.get("passage"):
        return False
    # Beside a label in another column, the question's cell counts the questions.
    is_count = question.isdecimal() and int(question) < rows
    if not is_count and question.isascii() and not _TOTAL_WORD.search(question.lower()):
        return False  # the usual row, made quick
    labels = [cells.get("id"), cells.get("category")] if is_count else [question]
    has_label = any(_TOTAL_LABEL.fullmatch(folded(str(label)).strip("*")) for label in labels)
    return has_label and bool(_NUMBER.fullmatch(folded(str(cells.get("answer")))))


def _ends_in_its_sum(rows: Sequence[TableRow]) -> bool:
    """Whether the last row is a total: a few words as question, the others' sum as answer."""
    labels = (_FEW_WORDS.fullmatch(str(cells.get("question"))) for _, cells in reversed(rows))
    if next(labels) and not all(labels):
        with suppress(ValueError, OverflowError):
            *above, last = (float(str(cells.get("answer"))) for _, cells in rows)
            return sum(map(bool, above)) >= _FEWEST_SUMMED and isclose(fsum(above), last)
    return False
