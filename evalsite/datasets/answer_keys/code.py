"""Reading a `code` question's tests and reference solution from a row."""

import re
from collections.abc import Sequence
from textwrap import dedent

from evalsite.datasets.answer_keys import AnswerKey, KeyReader
from evalsite.datasets.cells import BadRow, text_of
from evalsite.tabular.row import Cells, TableRow

CODE_COLUMNS: dict[str, tuple[str, ...]] = {
    "answer": ("solution", "reference", "reference_solution", "code", "答案", "参考答案"),
    "tests": ("test", "testcases", "test_cases", "test_list", "测试", "测试用例"),
    "entry_point": (),
}
_CHECKS_SOMETHING = re.compile(r"assert|raise|@Test|\bfail\(", re.IGNORECASE)


def code_keys(rows: Sequence[TableRow]) -> KeyReader:
    """Make the function that reads a row's tests and reference solution."""
    # With a column `tests`, the answer is the solution. Without one, the answer is the tests.
    has_tests = any("tests" in row.cells for row in rows)

    def read(cells: Cells) -> AnswerKey:
        tests = _source(cells, "tests" if has_tests else "answer")
        if not _CHECKS_SOMETHING.search(tests):
            raise BadRow(
                "no tests that could fail. Put lines such as `assert add(1, 2) == 3` in `tests`."
            )
        details = {"tests": tests, "entry_point": text_of(cells, "entry_point") or None}
        return AnswerKey(_source(cells, "answer") if has_tests else "", details=details)

    return read


def _source(cells: Cells, column: str) -> str:
    cell = cells.get(column) or ""
    text = "\n".join(map(str, cell)) if isinstance(cell, list) else str(cell)
    return dedent(text.replace("\r\n", "\n")).strip()
