"""What tests/tools/fuzz found. The long inputs would hang a test if they took quadratic time."""

from itertools import permutations

import pyarrow as pa
import pytest

from evalsite.benchmarks.agents.operating_system.actions import ShellAction, read_action
from evalsite.errors import EvalsiteError
from evalsite.grading.code.java.scanning import outline
from evalsite.grading.code.python.syntax import statements
from evalsite.grading.factual.rules.matching import match_fact
from evalsite.grading.rules import grade_number
from evalsite.tabular import read_table
from tests.support.tables import as_csv, as_parquet, as_xlsx, read_questions
from tests.tools.fuzz.targets import load

COLUMNS = {"question": (), "answer": ()}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "t").write_bytes(content if isinstance(content, bytes) else content.encode())
        return [row.cells for row in read_table(tmp_path / "t", COLUMNS, **options)]

    return read


@pytest.mark.parametrize("group", ["extraction", "verdicts", "actions", "tables"])
def test_the_seeds_pass_their_oracles(group):
    for check, seeds in load(group).TARGETS:
        for seed in seeds:
            check(seed)


def test_a_question_with_a_long_blank():
    question = "_" * 1_000_000 + "，产值是__万元。"
    assert grade_number("答案：5万元", "5", question).score == 1


def test_a_line_of_answers_without_a_value():
    assert read_action("Act: finish\n" + "Act: answer " * 50_000) == ShellAction("finish")


def test_a_fact_beside_one_endless_word():
    assert match_fact("Who built it?", "Ana Ruiz", "Ana Ruiz." + "①_" * 50_000)[0] == "correct"


def test_an_import_of_an_endless_name():
    assert statements("import " + "不是." * 1000 + "x")
    assert not statements("import " + "不是." * 5000 + "x")


def test_many_java_types_know_their_lines():
    types = outline("@A\nenum E {\n}\n" * 10_000).types
    assert [found.line for found in types] == list(range(0, 30_000, 3))


def test_an_object_of_many_lists_is_refused_for_its_width(read):
    with pytest.raises(EvalsiteError, match="1,000 columns"):
        read("{" + ",".join(f'"k{number}": [{{}}]' for number in range(30_000)) + "}")


def test_a_column_name_of_many_combining_marks(read):
    [row] = read('{"answer": "7", "' + "\u0301\u0323" * 200_000 + '": "8"}')
    assert row["answer"] == "7"


def test_a_number_format_of_many_open_brackets(read):
    cells = [["question", "answer"], ["Q?", (0.5, "[" * 500_000 + "[Red]0%")]]
    assert read(as_xlsx(cells)) == [{"question": "Q?", "answer": "50%"}]


def test_half_an_emoji_in_a_cells_json_is_replaced(read):
    [row] = read('question,more\nQ?,"{""a"": ""x\\ud83d""}"', chosen={"answer": "more.a"})
    assert row["answer"] == "x\ufffd"


def test_a_parquet_footer_that_contradicts_itself_is_refused(read):
    content = as_parquet(pa.table({"question": ["Q?"]}), store_schema=False)
    with pytest.raises(EvalsiteError, match="damaged or incomplete Parquet"):
        read(content.replace(b"question", b"Question", 1))


def test_a_decimal_comma_in_a_list_of_one_answer(tmp_path):
    (tmp_path / "t").write_text('{"question": "Q?", "answer": ["1,5"]}')
    assert read_questions(tmp_path / "t", "number")[0].reference == "1.5"


@pytest.mark.parametrize("options", [r'["x\ud83d", "y"]', r"['x\ud83d', 'y']"])
def test_half_an_emoji_in_an_option_is_replaced(tmp_path, options):
    (tmp_path / "t").write_text(as_csv([["question", "options", "answer"], ["Q?", options, "A"]]))
    assert read_questions(tmp_path / "t", "choice")[0].options == ("x\ufffd", "y")


@pytest.mark.parametrize("second", ["answer", "remark"])
def test_a_table_inside_a_long_first_cell_is_not_taken_for_the_header(read, second):
    question = f"Sum it up:\nquestion;{second}\na;1\nb;2" + "\n" * 60 + "Well?"
    content = as_csv([["question", second], [question, "3"]])
    assert read(content) == [{"question": question, second: "3"}]


@pytest.mark.parametrize(("outer", "inner"), list(permutations(",\t;|", 2)))
def test_a_table_inside_a_cell_does_not_win_by_naming_more_columns(tmp_path, outer, inner):
    question = "Sum it up:\nquestion,answer,category\na,1,x\nb,2,y".replace(",", inner)
    (tmp_path / "t").write_text(as_csv([["question", "answer"], [question, "3"]], delimiter=outer))
    [only] = read_questions(tmp_path / "t", "exact")
    assert (only.text, only.reference) == (question, "3")


def test_a_parquet_footer_that_would_abort_pyarrow_is_refused(board):
    table = pa.table({"question": ["Q?"], "answer": ["7"]})
    content = as_parquet(table, store_schema=False)
    # The column becomes required, while its statistics still count missing values.
    optional, required = b"\x25\x02\x18\x06answer", b"\x25\x00\x18\x06answer"
    (board.path / "t.parquet").write_bytes(content.replace(optional, required))
    board.configure(benchmarks={"t": {"kind": "number", "file": "t.parquet"}})
    assert "damaged or incomplete Parquet" in board("preview", "t", status=2).stderr
