"""Each kind of users' own questions, from the file to the grade."""

import pytest

KINDS = {
    "number": (
        "input,target\r\nWhat is the profit?,45000\r\nHow cold is it?,-8\r\n",
        ["The profit is $45,000.", "8"],
        ["45000", "8"],
    ),
    "choice": (
        "question,A,B,C,answer\nWhich is red?,sky,grass,blood,C\n哪个是蓝色的？,天空,草,血,A\n",
        ["Answer: Let's work it out. The answer is (C).", "答案：Ｂ"],
        ["C", "B"],
    ),
    "exact": (
        "question,answer\nWhich agent?,007\nWhich language?,C++\n",
        ["**Answer:** 007", "Answer: C"],
        ["007", "C"],
    ),
    "factual": (
        "question,answer\nWho wrote Emma?,Jane Austen\nWhen did it appear?,1815\n",
        ["It was written by Jane Austen.", "In 1850."],
        [None, None],
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_right_and_a_wrong_answer(board, api, kind):
    table, replies, extracted = KINDS[kind]
    board.write("q.csv", table.encode("utf-8-sig"))
    api.models["a"] = lambda call: replies[len(api.calls) - 1]
    board.configure(
        models={"a": api.entry(concurrency=1)}, benchmarks={"q": {"kind": kind, "file": "q.csv"}}
    )
    board("run")
    answers = board.answers()
    assert [answer["score"] for answer in answers] == [1, 0]
    assert [answer["extracted"] for answer in answers] == extracted
    assert answers[0]["transcript"][-1]["content"] == replies[0]
    if kind == "choice":
        assert "(A) sky\n(B) grass\n(C) blood" in api.calls[0].prompt
        assert "答案：" in api.calls[1].prompt
