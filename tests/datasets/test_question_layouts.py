"""Question files as benchmarks publish them, and the slips that would change a key unnoticed."""

import json
from collections import Counter
from pathlib import Path

import pytest

from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from tests.support.tables import as_csv, as_jsonl, as_parquet, as_xlsx, read_questions


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, kind="choice", **keys):
        Path("q").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_questions(Path("q"), kind, **keys)

    return read


def right_option(question):
    return question.options["ABCD".index(question.reference)]


GPQA = ["Question", "Correct Answer", *(f"Incorrect Answer {n}" for n in (1, 2, 3))]
ROWS = [[f"Which is {n}?", f"right {n}", "x", "y", "z"] for n in range(80)]
LISTED = [[question, right, wrong] for question, right, *wrong in ROWS]
MAPPED = dict(zip("ABCD", GPQA[1:], strict=True)) | {"answer": GPQA[1]}


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (as_csv([GPQA, *ROWS]), {}),
        (as_csv([GPQA, *ROWS]), {"columns": MAPPED}),
        (as_csv([[*GPQA, "Pre-Revision Incorrect Answer 1"], *([*r, "w"] for r in ROWS)]), {}),
        (
            as_csv([["question", "good", "p", "q", "r"], *ROWS]),
            {"columns": {"A": "p", "B": "q", "C": "good", "D": "r", "answer": "good"}},
        ),
        (
            as_parquet([["question", "correct_answer", *(f"distractor{n}" for n in "312")], *ROWS]),
            {},
        ),
        (as_xlsx([["题目", "正确答案", "错误答案1", "错误答案2", "错误答案3"], *ROWS]), {}),
        (as_jsonl([["question", "correct_answer", "incorrect_answers"], *LISTED]), {}),
        (as_csv([["question", "answer", "foils"], *LISTED]), {"columns": {"distractors": "foils"}}),
        (
            as_csv([["question", *"ABCD", "answer"], *([*row, "A"] for row in ROWS)]),
            {"shuffle": True},
        ),
    ],
    ids=["GPQA", "mapped", "drafts", "mapped to C", "SciQ", "Chinese", "list", "named", "asked"],
)
def test_right_and_wrong_answers_get_one_seeded_order(read, content, keys):
    questions = read(content, **keys)
    assert [right_option(question) for question in questions] == [row[1] for row in ROWS]
    assert all(len(question.options) == 4 for question in questions)
    counts = Counter(question.reference for question in questions)
    assert min(counts[letter] for letter in "ABCD") >= 10
    assert questions == read(as_csv([GPQA, *ROWS]))


def test_the_order_follows_the_seed_and_not_the_row(read):
    def orders(rows, **keys):
        return {q.text: q.options for q in read(as_csv([GPQA, *rows]), **keys)}

    assert orders(ROWS[:0:-1]).items() < orders(ROWS).items()
    assert orders(ROWS, seed=1) != orders(ROWS)
    # Pinned: another order would ask for every stored reply again.
    assert orders(ROWS)["Which is 0?"] == ("z", "x", "y", "right 0")


@pytest.mark.parametrize("last", ["None of the above", "以上都不对"])
def test_an_option_that_sums_up_comes_last(read, last):
    questions = read(as_csv([GPQA, *([row[0], last, *row[2:]] for row in ROWS)]))
    assert {(q.reference, q.options[3]) for q in questions} == {("D", last)}


@pytest.mark.parametrize("cites", ["Both A and B", "(a) or (b)", "A和B", "All of the above"])
def test_options_that_cite_others_stay_in_place(read, cites):
    rows = [[row[0], "x", "y", cites, "z", "C"] for row in ROWS]
    questions = read(as_csv([["question", *"ABCD", "answer"], *rows]), shuffle=True)
    assert {(q.reference, q.options) for q in questions} == {("C", ("x", "y", cites, "z"))}


def test_equal_options_are_read(read):
    (question,) = read("question,A,B,C,D,answer\nQ?,rise,fall,same,rise,D\n")
    assert (question.options, question.reference) == (("rise", "fall", "same", "rise"), "D")
    (question,) = read(as_csv([GPQA, ["Q?", "rise", "fall", "fall", ""]]))
    assert (sorted(question.options), right_option(question)) == (["fall", "fall", "rise"], "rise")


def test_always_a_is_chance_on_gpqa_and_a_new_edition_keeps_the_order(board, api):
    api.models["a"] = lambda call: "Answer: A"
    board.write("q.csv", as_csv([GPQA, *ROWS[:40]]))
    board.write("pool.csv", as_csv([GPQA, *ROWS[40:]]))
    entry = {"kind": "choice", "file": "q.csv", "shuffle": True}
    board.configure(models={"a": api.entry()}, benchmarks={"q": entry})
    board("run")
    assert 10 <= board.score()["score"] <= 40
    board("refresh", "q", "--pool", "pool.csv", "--retire", "0.25")
    entry["file"] = "q-edition-2.jsonl"
    board.configure(models={"a": api.entry()}, benchmarks={"q": entry})
    board("run")
    assert len(api.calls) == 50


def test_one_key_throughout_is_pointed_out(board):
    board.write("q.csv", as_csv([["question", *"ABCD", "answer"], *([*r, "A"] for r in ROWS)]))
    entry = {"kind": "choice", "file": "q.csv"}
    board.configure(benchmarks={"q": entry})
    assert "every key of q is A" in board("doctor").stderr
    board.configure(benchmarks={"q": entry | {"shuffle": False}})
    assert board("preview").stderr == ""


def test_an_example_with_its_own_reply_keeps_its_letters(board):
    board.write("q.csv", as_csv([GPQA, *ROWS[:1]]))
    example = {"question": "E?", "options": list("pqrs"), "answer": "A", "reply": "p, so A"}
    entry = {"kind": "choice", "file": "q.csv", "shuffle": True, "examples": [example]}
    board.configure(benchmarks={"q": entry})
    shown = "".join(board("preview").stdout.split())
    assert "(A)p|(B)q|(C)r|(D)s" in shown


MMLU = [
    ["Find x,\nif x + 1 = 1.", "0", "0", "1", "2", "B"],
    ["What does a model predict?", "input", "label", "id", "topic", "B"],
    ["Which is larger?", "10", "100", "1", "2", "B"],
]


@pytest.mark.parametrize(
    "content",
    [
        as_csv(MMLU),
        as_csv(MMLU, delimiter="\t"),
        as_xlsx(MMLU),
        as_csv(MMLU + [[*row, "A"] for row in ROWS]),
        as_csv([*row[:-1], "b", ""] for row in MMLU) + "  \n",
    ],
    ids=["csv", "tsv", "xlsx", "long", "padded"],
)
def test_mmlu_needs_no_header(read, content):
    assert read(content)[:3] == [
        Question(str(n), text, key, options=tuple(options))
        for n, (text, *options, key) in enumerate(MMLU, 1)
    ]


@pytest.mark.parametrize("write", [as_csv, as_xlsx, lambda rows: as_csv(rows, delimiter=";")])
@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("number", [["What is 2 + 2?", "4"], ["And 3 + 3?", "6"]]),
        ("exact", [["Who left?", "Bo", "easy"], ["Who came?", "Al", "hard"]]),
        ("choice", [["Is it?", "yes", "no", "A"], ["Is it not?", "yes", "no", "B"]]),
    ],
)
def test_a_missing_header_is_named_with_a_setting_that_works(read, write, kind, rows):
    with pytest.raises(EvalsiteError, match="header is missing") as refusal:
        read(write(rows), kind)
    header = json.loads(str(refusal.value).partition("header = ")[2].partition(". ")[0])
    questions = read(write(rows), kind, header=header)
    key = -1 if kind == "choice" else 1
    assert [(q.text, q.reference) for q in questions] == [(row[0], row[key]) for row in rows]


def test_a_faulty_row_of_mmlu_is_named(read):
    with pytest.raises(EvalsiteError, match="line 5: the answer is empty"):
        read(as_csv([*MMLU, ["Which is it?", *"wxyz", ""]]))


def test_an_id_is_not_taken_for_a_question_of_mmlu(read):
    rows = "q1,Is it?,yes,no,maybe,A\nq2,Or not?,yes,no,maybe,C\n"
    with pytest.raises(EvalsiteError, match="header is missing"):
        read(rows)
    assert read(rows, header=["id", "question", *"ABC", "answer"])[1].reference == "C"


SUMS = "question,answer\nWhat is 1 + 1?,2\nWhat is 2 + 3?,5\nWhat is 4 + 4?,8\n"


@pytest.mark.parametrize("kind", ["number", "exact"])
@pytest.mark.parametrize(
    "row",
    [
        *("Total,15", "TOTAL:,15", "Grand Total,16", "Total (3 questions),15", "Average,5.0"),
        *("合计,15", "总计：,15", "總計,15", "Gesamt,15", "Total général,15", "Sum,=SUM(B2:B4)"),
        "Subtotal,15\nWhat is 0 + 1?,1",
    ],
)
def test_a_total_is_refused_with_its_line(read, row, kind):
    with pytest.raises(EvalsiteError, match=r"^q, line 5: this row is a total"):
        read(f"{SUMS}{row}\n", kind)


def test_a_key_may_be_the_text_of_two_equal_options(read):
    assert (
        read("question,A,B,C,answer\nPrices?,rise,fall,rise,rise\n", "choice")[0].reference == "A"
    )


def test_a_total_that_counts_the_questions(read):
    with pytest.raises(EvalsiteError, match="line 4: this row is a total"):
        read("id,question,answer\n1,One?,1\n2,Two?,2\nTotal,2,3\n", "number")


@pytest.mark.parametrize(
    "content",
    [
        SUMS + "What is 7 + 8?,15\n",
        SUMS + "Total of 3 and 4?,7\n",
        "question,answer\ndog,狗\ntotal,总计\n",
        "passage,question,answer\n1 2 3,Sum,6\n",
        "question,answer\n一加一,2\n一加二,3\n二加三,5\n五加五,10\n",
        "category,question,answer\nsum,12345,15\nsum,123,6\n",
    ],
)
def test_what_only_resembles_a_total_is_asked(read, content):
    assert len(read(content, "exact")) == content.count("\n") - 1


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ("Q?,1,000", 2),
        ("Q?,7,a note\nR?,1,000", 3),
        ("Q?,7,a note\nR?,12,345.5", 3),
        ("Q?,7\nR?,$2,500", 3),
        ("Q?,7,1999\nR?,1,000", 3),
        ("Q?,7,3\nR?,1,250,", 3),
        ("Q?,7,a note\nR?,3,5,", 3),
        ("Q?,7\nWhat is 1,200 + 5?,1205", 3),
        ("Q?,Rome\nR?,Paris, Texas", 3),
    ],
)
@pytest.mark.parametrize("last", ["notes", "category"])
def test_a_comma_that_splits_a_cell_is_refused(read, last, rows, line):
    with pytest.raises(EvalsiteError, match=f"line {line}: the comma in .* put it in quotes"):
        read(f"question,answer,{last}\n{rows}\n", "exact")


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        ('question,answer,notes\nQ?,7,a\nR?,"1,000"', ["7", "1,000"]),
        ('question,answer,notes\nQ?,7,a\nR?,"1","000"', ["7", "1"]),
        ("question,answer,points\nQ?,7,100\nR?,1,250", ["7", "1"]),
        ("question,answer,points\nQ?,7,100\nR?,x,\nS?,1,5", ["7", "x", "1"]),
        ("question,answer,words\nQ?,x,98\nR?,1,102\nS?,y", ["x", "1", "y"]),
        ("id,question,answer,notes\n1,Who?,a,n\n2,100 men came. How many?,100,n", ["a", "100"]),
        (
            "question,answer,notes\nWho?,Bo,n\nThe cost of Apollo 11,355 million,n",
            ["Bo", "355 million"],
        ),
        ("question;answer;notes\nQ?;7;a\nR?;1;000", ["7", "1"]),
    ],
)
def test_numbers_that_are_meant_to_stand_side_by_side(read, content, keys):
    assert [question.reference for question in read(content, "exact")] == keys


USER = {"role": "user", "content": "What's 2 + 2?"}
CELL_WRITERS = {
    "JSON in CSV": lambda cell: as_csv([["question", "answer"], [json.dumps(cell, indent=1), "4"]]),
    "pandas": lambda cell: as_csv([["question", "answer"], [repr(cell), "4"]]),
    "JSON Lines": lambda cell: as_jsonl([["input", "ideal"], [cell, "4"]]),
    "JSON in JSON": lambda cell: as_jsonl([["prompt", "answer"], [json.dumps(cell), "4"]]),
    "Parquet": lambda cell: as_parquet([["prompt", "answer"], [cell, "4"]]),
}


@pytest.mark.parametrize("form", CELL_WRITERS)
@pytest.mark.parametrize(
    "cell",
    [
        *([USER], USER, [[USER]], {"messages": [USER]}),
        [{"from": "human", "value": USER["content"]}],
        [{"role": "user", "content": [{"type": "text", "text": USER["content"]}]}],
    ],
)
def test_one_user_message_is_the_question(read, form, cell):
    assert read(CELL_WRITERS[form](cell), "number") == [Question("1", USER["content"], "4")]


@pytest.mark.parametrize("form", CELL_WRITERS)
def test_a_chat_in_the_question_cell_is_a_dialogue(read, form):
    turns = [USER, {"role": "assistant", "content": "5"}, USER]
    (question,) = read(CELL_WRITERS[form]([{"role": "system", "content": "Hi."}, *turns]), "number")
    assert question.details == {"system": "Hi.", "messages": turns}


@pytest.mark.parametrize(
    "text", ["[3, 1, 2]", '[{"name": "Bo", "role": "user"}]', f"{json.dumps([USER])} Is it valid?"]
)
def test_a_question_about_json_stays_as_it_is(read, text):
    assert read(as_csv([["question", "answer"], [text, "4"]]), "exact")[0].text == text
