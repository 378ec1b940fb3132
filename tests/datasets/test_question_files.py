import csv
import io
import json
from collections import Counter
from pathlib import Path

import pytest

import evalsite
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from tests.support.tables import read_questions

STARTER_SETS = Path(evalsite.__file__).parent / "demo" / "questions"
FRUIT = ("apple", "pear", "plum")


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, kind="exact"):
        if isinstance(content, list):
            name, content = "q.jsonl", "".join(json.dumps(row) + "\n" for row in content)
        else:
            name = "q.csv"
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_questions(Path(name), kind)

    return read


def references(questions):
    return [question.reference for question in questions]


def with_answers(*answers, separator=","):
    stream = io.StringIO()
    rows = [("question", "answer"), *(("Q?", answer) for answer in answers)]
    csv.writer(stream, delimiter=separator).writerows(rows)
    return stream.getvalue()


def choices(options, *answers):
    return [{"question": "Q?", "options": options, "answer": answer} for answer in answers]


def test_every_column_and_the_defaults(read):
    full = "id,question,answer,category,language,cluster,note\n007, Why? ,NA\0,easy,zh,p1,x\n"
    assert read(full) == [Question("007", "Why?", "NA", "easy", "zh", cluster="p1")]
    assert read("Quiz\n\nid,question,answer\n,One?,007\n\n,Two?,3.0\n") == [
        Question("1", "One?", "007"),
        Question("2", "Two?", "3.0"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfinput,target\r\n1+1,2",
        "Problem;Correct Answer\n1+1;2\n",
        "测验,三月\n问题,答案\n1+1,2\n".encode("gbk"),
        "problem,answer,label\n1+1,2,easy\n",
        [{"Question": "1+1", "groundTruth": 2}],
        [{"input": "1+1", "target": ["2"]}],
    ],
)
@pytest.mark.parametrize("kind", ["number", "exact", "factual"])
def test_usual_column_names(read, content, kind):
    assert read(content, kind) == [Question("1", "1+1", "2")]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [([7, 8], ["7", "8"]), ([1.0, 2.0], ["1", "2"]), (["1.0", "1.1"], ["1.0", "1.1"])],
)
def test_ids(read, ids, expected):
    questions = read([{"id": id, "question": "Q?", "answer": True} for id in ids])
    assert [(q.id, q.reference) for q in questions] == [(id, "true") for id in expected]


def test_a_category_takes_its_most_used_spelling(read):
    spellings = ["Sums", "sums", "sums ", "sums.", "ｓｕｍｓ", "parts", None]
    questions = read([{"question": "Q?", "answer": "a", "category": c} for c in spellings])
    assert [question.category for question in questions] == [*["sums"] * 5, "parts", "all"]


@pytest.mark.parametrize(
    ("stated", "text", "language"),
    [
        *((stated, "Why?", "zh") for stated in ("ZH", "zh-CN", "zh_Hans", "Chinese", "中文")),
        *((stated, "为什么？", "en") for stated in ("en-GB", "English", "en.", "ｅｎ")),
        (None, "Python 的 len 返回什么？", "zh"),
        (None, "What does 你好 mean?", "en"),
        (None, "Where is Brasília?", "en"),
    ],
)
def test_language(read, stated, text, language):
    assert read([{"question": text, "answer": "a", "language": stated}])[0].language == language


@pytest.mark.parametrize(
    ("separator", "answers", "expected"),
    [
        (",", ["42", "-7", "42.0", "3/4", "2.50", "50%"], ["42", "-7", "42", "3/4", "2.50", "50%"]),
        (",", ["−7", "１２", "1 234", "1'234", ".5"], ["-7", "12", "1234", "1234", "0.5"]),
        (",", ["3.142"], ["3.142"]),
        (",", ["1,234", "2.5"], ["1234", "2.5"]),
        (",", ["1,234", "1,000,000"], ["1234", "1000000"]),
        (",", ["1,234", "0,125"], ["1.234", "0.125"]),
        (";", ["1,234", "1.234", "-3,5", "42,0"], ["1.234", "1234", "-3.5", "42"]),
        (";", ["1.234,5", "1\u202f234,5", "12,5%"], ["1234.5", "1234.5", "12.5%"]),
        (";", ["1.234", "2.5"], ["1.234", "2.5"]),
        (";", ["1.2340"], ["1.2340"]),
        (";", ["1,25E-01", "2E+03"], ["0.125", "2000"]),
    ],
)
def test_number_keys_are_settled_for_the_whole_file(read, separator, answers, expected):
    assert references(read(with_answers(*answers, separator=separator), "number")) == expected


def test_a_json_number_has_a_decimal_point(read):
    rows = [{"question": "Q?", "answer": answer} for answer in (1.234, "1,234", 1e-05)]
    assert references(read(rows, "number")) == ["1.234", "1234", "0.00001"]
    with pytest.raises(EvalsiteError, match="both a decimal point"):
        read([rows[0], {"question": "Q?", "answer": "3,5"}], "number")


@pytest.mark.parametrize(
    "answer",
    ["NaN", "inf", "n/a", "#DIV/0!", "about 12", "(7)", "7-", "1,2,3", "3 4", "1/0", "1e999"],
)
def test_a_number_key_is_one_number(read, answer):
    with pytest.raises(EvalsiteError, match=r"q\.csv, line 3: the answer .* is not one number"):
        read(with_answers("1", answer), "number")


@pytest.mark.parametrize(
    "content",
    [
        "question,A,B,C,D,answer\nQ?,apple,pear,plum,,B\n",
        "question,Option A,Option B,Option C,answer,n\nQ?,apple,pear,plum,B,1\n",
        "题目,选项A,选项B,选项C,答案\nQ?,apple,pear,plum,B\n",
        'question,options,answer\nQ?,"[""apple"", ""pear"", ""plum""]",B\n',
        "question;choices;answer\nQ?;['apple', 'pear', 'plum'];B\n",
        "Question,Option 1,Option 2,Option 3,Answer\nQ?,apple,pear,plum,pear\n",
        "question,choice0,choice1,choice2,answer\nQ?,apple,pear,plum,B\n",
        choices("A. apple\r\nB. pear\n\nC. plum", "B"),
        choices({"A": "apple", "B": "pear", "C": "plum"}, "B"),
        choices(["A. apple", "B. pear", "C. plum"], "B"),
        *(choices(FRUIT, a) for a in ("b", "(B)", "B.", "（Ｂ）", "pear", "Pear", "B) pear")),
    ],
)
def test_ways_to_write_a_choice(read, content):
    assert read(content, "choice") == [Question("1", "Q?", "B", options=FRUIT)]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (choices([3, 2, 40], 2, 40), ["B", "C"]),  # 40 shows that the answers are texts
        (choices(["O", "A", "B"], "A", "B"), ["A", "B"]),
        (choices(["O", "A", "AB"], "(A)", "AB"), ["A", "C"]),
        (choices(["Polish", "polish"], "polish"), ["B"]),
        (choices([True, False], False), ["B"]),
    ],
)
def test_options_that_look_like_keys(read, rows, expected):
    assert references(read(rows, "choice")) == expected


@pytest.mark.parametrize(
    ("written", "options"),
    [("A.上海\nB.北京", ("上海", "北京")), (["A.M.", "B.C."], ("A.M.", "B.C."))],
)
def test_only_a_label_is_taken_off_an_option(read, written, options):
    assert read(choices(written, "B"), "choice")[0].options == options


def test_a_passage_comes_before_its_question(read):
    questions = read("question,passage,answer\nWho left?,Bo left.,Bo\nAlone?,,yes\n")
    assert [question.text for question in questions] == ["Bo left.\n\nWho left?", "Alone?"]


REFUSED = {
    "empty file": ("exact", "", "q.csv has no questions"),
    "header only": ("exact", "question,answer\n", "q.csv has no questions"),
    "missing column": (
        "exact",
        "question,Lösung\nQ?,a\n",
        "no column `answer`, only `question`, `Lösung`",
    ),
    "empty question": ("exact", "question,answer\nQ?,a\n ,b\n", "line 3: the question is empty"),
    "empty answer": ("factual", [{"question": "Q?", "answer": ""}], "line 1: the answer is empty"),
    "several answers": ("exact", [{"question": "Q?", "answer": ["a", "b"]}], "answer is a list"),
    "id twice": ("exact", "id,question,answer\nx,Q?,a\nx,R?,b\n", "line 3: the id 'x' .*line 2"),
    "id missing": ("exact", "id,question,answer\nx,Q?,a\n,R?,b\n", "line 3: the id is empty"),
    "language": ("exact", "question,answer,language\nQ?,a,fr\n", "line 2: unknown language 'fr'"),
    "comma": ("number", with_answers("1,234", "5"), "line 2: .*could be 1234 or 1.234"),
    "point": ("number", with_answers("1.234", separator=";"), "could be 1.234 or 1234"),
    "both marks": ("number", with_answers("2.5", "3,5"), "line 3: .*both a decimal point"),
    "letter": ("choice", choices(FRUIT, "D"), "'D' is not among the options.*A to C"),
    "two letters": ("choice", choices(FRUIT, "AB"), "'AB' names several options"),
    "unshown columns": ("exact", "question,A,B,answer\nQ?,x,y,B\n", 'Use kind = "choice"'),
    "unshown list": ("factual", choices(FRUIT, "B"), 'Use kind = "choice"'),
    "half a task": ("exact", "instruction,input,answer\nTranslate,chat,cat\n", "both `instr"),
    "gap in numbers": ("choice", "question,option1,option3,answer\nQ?,x,z,A\n", "B is empty"),
    "wrapped option": ("choice", choices("A. one\nmore\nB. two", "A"), "are not a list"),
    "wrong label": ("choice", choices(FRUIT, "A. pear"), "not among the options"),
    "index": ("choice", choices(FRUIT, 1), "from 0 or from 1"),
    "index or text": ("choice", choices([2, 1, 3], 1), "from 0 or from 1"),
    "letter or text": ("choice", choices(["O", "A", "AB"], "A", "AB"), "could be option A or B"),
    "text twice": ("choice", choices(["no", "No", "yes"], "NO"), "could be option A or B"),
    "gap": ("choice", "question,A,B,C,answer\nQ?,x,,z,A\n", "line 2: option B is empty"),
    "gap in header": ("choice", "question,A,B,D,answer\nQ?,x,y,z,A\n", "option C is empty"),
    "no options": ("choice", with_answers("A"), "at least two options"),
    "too many": ("choice", choices(list(range(27)), "A"), "27 options"),
    "no list": ("choice", choices("yes or no", "A"), "'yes or no' are not a list"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_wrong_or_ambiguous_is_refused(read, case):
    kind, content, message = REFUSED[case]
    with pytest.raises(EvalsiteError, match=message):
        read(content, kind)


def test_the_first_problems_are_listed_together(read):
    with pytest.raises(EvalsiteError) as refusal:
        read(with_answers("1", *["many"] * 11), "number")
    first, *listed, last = str(refusal.value).splitlines()
    assert first == "q.csv has 11 rows to mend:"
    assert [line.split(":")[0].strip() for line in listed] == [
        f"q.csv, line {line}" for line in range(3, 11)
    ]
    assert last.strip() == "and 3 more."


@pytest.mark.parametrize(
    ("name", "kind", "size"),
    [("arithmetic", "number", 14), ("knowledge", "choice", 16), ("facts", "factual", 16)],
)
def test_starter_sets_are_balanced(name, kind, size):
    questions = read_questions(STARTER_SETS / f"{name}.csv", kind)
    assert list(Counter(question.category for question in questions).values()) == [size / 2] * 2
    assert sum(question.language == "zh" for question in questions) == 2
    if kind == "choice":
        assert Counter(references(questions)) == dict.fromkeys("ABCD", 4)
