"""Text files in each encoding, guessed or named."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.errors import EvalsiteError
from evalsite.tabular import read_table, read_text


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "t.csv").write_bytes(content)
        return [row.cells["reply"] for row in read_table(tmp_path / "t.csv", **options)]

    return read


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "水的化学式是什么？"),
        ("gbk", "李白"),
        ("gb18030", "这个表情😀是什么意思"),
        ("big5", "台灣最高的山是哪一座？"),
        ("euc-kr", "대한민국의 수도는 어디입니까?"),
        ("shift-jis", "日本の首都はどこ"),
        ("euc-jp", "日本の首都はどこ"),
        ("cp1250", "Jaké je hlavní město České republiky?"),
        ("cp1250", "Która rzeka płynie przez Kraków? Wisła"),
        ("cp1251", "столица россии"),
        ("utf-16-le", "这道题的答案是多少？"),
        ("cp1252", "Brasília"),  # also valid GBK
        ("cp1252", "Größe"),
        ("cp1252", "informação"),
        ("cp1252", "It’s 20 °C – “warm” for €5"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_encodings_are_told_apart_from_a_few_letters(read, encoding, text):
    assert read(f"id,reply\n1,{text}\n".encode(encoding)) == [text]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "é",
            "Ã©",
            "²",
            "狗",
            "😀",
            "\ufffd",
            "\x85x",
            "padded with a zero\0",
            "é\x1b[1m\x01\x02",
        ),
        *("+AGE-", "~{<:Ky2~}", "\\ ~", "x" * 500 + "\x1b$B0!\x1b(B", "x" * 300_000 + "狗"),
        *(
            f"<meta charset={name}>\\~{end}"
            for name in ("utf-16", "sjis")
            for end in ("", "x", "é")
        ),
    ],
    ids=lambda value: ascii(value[-24:]),
)
def test_utf8_that_could_pass_for_something_else(read, text, caplog):
    assert read(f"id,reply\n1,{text}\n".encode()) == [text]
    assert caplog.messages == []


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff")))
def test_any_printable_utf8_is_read_as_written(tmp_path_factory, text):
    file = tmp_path_factory.getbasetemp() / "utf-8"
    file.write_bytes(f"{text}\n".encode())
    assert read_text(file) == f"{text}\n"


@pytest.mark.parametrize(
    ("encoding", "text"), [("gbk", "What does 狗 mean?"), ("cp1253", "Αθήνα"), ("utf-8", "\x1b[1m")]
)
def test_a_named_encoding_beats_the_guess(read, encoding, text, caplog):
    assert read(f"id,reply\n1,{text}\n".encode(encoding), encoding=encoding) == [text]
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        ("id,reply\n1,文\n2,中".encode()[:-1], None, "line 3: .*is not utf-8.*encoding = "),
        (b"\xef\xbb\xbfid,reply\n\xe9,a\n", "utf-8-sig", "line 2: .*encoding = "),
        (b"id,reply\n1,\x1b[1m\n", None, "control characters.*encoding = "),
        *((b"id,reply\n", name, "is no known `encoding`") for name in ("ansi!", "hex", "a\0")),
    ],
)
def test_what_cannot_be_decoded_names_the_setting(read, content, encoding, message):
    with pytest.raises(EvalsiteError, match=message):
        read(content, encoding=encoding)


def test_questions_and_replies_name_their_encoding(board):
    board.write("q.csv", "question,answer\nThe capital of Greece?,Αθήνα\n".encode("cp1253"))
    board.write("r.csv", "id,reply\n1,Answer: Αθήνα\n".encode("cp737"))
    entry = {"kind": "exact", "file": "q.csv"}
    board.configure(benchmarks={"q": entry})
    assert board("preview").stderr.count("q.csv is not UTF-8, and was read as") == 1
    model = {"runner": "replay", "file": "r.csv", "encoding": "cp737"}
    board.configure(models={"web": model}, benchmarks={"q": entry | {"encoding": "windows-1253"}})
    assert "guess" not in board("run").stderr
    assert [answer["score"] for answer in board.answers()] == [1]


def test_preview_takes_an_encoding_into_the_entry(board):
    board.write("q.csv", "question,answer\nThe capital of Greece?,Αθήνα\n".encode("cp1253"))
    shown = board("preview", "q.csv", "--kind", "exact", "--encoding", "cp1253").stdout
    assert "Αθήνα" in shown and 'encoding = "cp1253"' in shown
