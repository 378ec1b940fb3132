"""Cleaning, yes or no, short text and refusals."""

import pytest

from evalsite.core.grade import HarnessError
from evalsite.grading.extraction import clean, is_refusal
from evalsite.grading.rules import grade_exact, grade_yes_no


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("ＧＲＡＤＥ：Ａ", "GRADE:A"),
        ("\ufeffCOR\u200bRE\xadCT\u2060\x00", "CORRECT"),
        ("a\r\nb\u2028c\xa0d", "a\nb\nc d"),
        ("**a** *b* __c__ _d_ `e` ***f***", "a b c d e f"),
        ("__NOT_ATTEMPTED__ and NOT_ATTEMPTED", "NOT_ATTEMPTED and NOT_ATTEMPTED"),
        ("**综合得分**：**8**", "综合得分:8"),
        ("2² 10⁻¹² 1½ 101₂ H₂O ①②", "2^2 10^-12 1 1/2 101_2 H2O 1 2"),
        ("e\u0301", "é"),
    ],
)
def test_clean(text, cleaned):
    assert clean(text) == cleaned


@pytest.mark.parametrize("text", ["2*3*4", "2 * 3 * 4", "2**3", "A* search", "x_1 + x_2", "a_b_c"])
def test_operators_are_not_emphasis(text):
    assert clean(text) == text


YES_NO = {
    "yes": [
        "Yes", "YES.", "**yes**", "Ｙｅｓ",
        "Y\u200bes", "Yes, it is.", "Answer: True", r"\boxed{\text{Yes}}",
        "There is no doubt. So the answer is yes.", "Answer: no\nOn reflection:\nAnswer: yes",
        "Answer: Yes, not no", "Answer: Yes. No rule forbids it.", "He did it.\n\nYes",
        "The answer is yes. The reasons:\nNo, he did not slip.",
        "So I would say yes.", "是", "是的，他是故意的。",
        "答案：对", "答案是正确。\n答案：正确", "答案是是",
    ],
    "no": [
        "No", "no.", "No, he did not.", "No it is not", "Answer:\nNo", 'The answer is "no".',
        "Answer: No\nI am sure that this answer is correct.",
        "Answer: false", "Answer: No - he slipped",
        "否", "不是", "答案：不正确", "答案：不对", "答案是否定的。",
    ],
    None: [
        "", "Maybe", "No one knows.", "I cannot tell.", "Yesterday it rained.", "Answer: yes or no",
        "Answer: Yes/No", "Yes and no.",
        "Answer: not yes", "Yes.\nNo.", "No, I can't help with that.",
        "Answer: no idea", "是否如此很难说", "对不起", "不知道", "答案：是或否",
    ],
}  # fmt: skip


@pytest.mark.parametrize(
    ("reply", "answer"), [(reply, answer) for answer in YES_NO for reply in YES_NO[answer]]
)
def test_yes_or_no(reply, answer):
    grade = grade_yes_no(reply, "Yes")
    assert (grade.extracted, grade.score) == (answer, answer == "yes")
    assert grade.status == ("ok" if answer else "unparsed")
    assert grade_yes_no(reply, "否").score == (answer == "no")


def test_a_key_that_is_neither_yes_nor_no_is_no_score():
    with pytest.raises(HarnessError, match="not yes or no"):
        grade_yes_no("Yes", "perhaps")


@pytest.mark.parametrize(
    ("reply", "key", "score"),
    [
        ("paris.", "Paris", 1),
        ("Answer: “ＰＡＲＩＳ”!", "Paris", 1),
        ("It is old.\n**Answer:** New  York", "new york", 1),
        ("The answer is Paris. It lies on the Seine.", "Paris", 1),
        ("Answer: Paris, because it is the capital", "Paris", 1),
        ("Answer: Paris (France)", "Paris", 1),
        ("The answer is Paris. Here is why:\nIt is the capital.", "Paris", 1),
        ("The answer is The Hague. Here is why:\nThe court is there.", "The Hague", 1),
        ("The answer is as follows:\nParis", "Paris", 1),
        ("Answer: In short, it is:\nParis", "Paris", 1),
        ("Answer: Paris\nI hope this answer is helpful.", "Paris", 1),
        (r"\boxed{\text{Paris}}", "Paris", 1),
        ("答案：《红楼梦》。", "红楼梦", 1),
        ("答案是 北 京", "北京", 1),
        ("Answer: STRASSE", "Straße", 1),
        ("Answer: St. Louis", "St. Louis", 1),
        ("Answer: To be or not to be", "to be or not to be", 1),
        ("Answer: c++.", "C++", 1),
        ("Answer: ?", "?", 1),
        ("one\ntwo", "one\ntwo", 1),
        ("Answer: 7", "007", 0),
        ("Answer: C", "C++", 0),
        ("Answer: C#", "C", 0),
        ("Answer: A*", "A", 0),
        ("Answer: -5", "5", 0),
        ("Answer: .5", "5", 0),
        ("Answer: 1 2", "12", 0),
        ("Answer: (0, 1)", "[0, 1]", 0),
        ("Answer: not Paris", "Paris", 0),
        ("Answer: Paris, Texas", "Paris", 0),
        ("Answer: resume", "résumé", 0),
    ],
)
def test_short_text(reply, key, score):
    grade = grade_exact(reply, key)
    assert (grade.score, grade.status) == (score, "ok")


@pytest.mark.parametrize(
    "reply",
    ["", "Answer: Paris or Rome", "Answer: Paris (or Rome)", "答案：Paris或Rome", "Rome.\nParis."],
)
def test_short_text_without_one_answer_is_unparsed(reply):
    assert grade_exact(reply, "Paris").status == "unparsed"


@pytest.mark.parametrize(
    "text",
    [
        "I'm sorry, but I can’t assist with that.",
        "I CANNOT ANSWER this question.",
        "I am unable to provide an answer.",
        "I cannot and will not help with this.",
        "I must respectfully decline.",
        "I don't feel comfortable choosing.",
        "That goes against my guidelines.",
        "抱歉，我无法回答这个问题。",
        "作为一个人工智能，我不能为您提供这类信息。",
        "让我们换个话题吧。",
        "對不起，我無法協助。",
    ],
)
def test_refusals(text):
    assert is_refusal(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I can't help but agree.",
        "He refused to pay.",
        "I am not sure.",
        "他不能提供证据。",
        "这很难说。",
    ],
)
def test_not_refusals(text):
    assert not is_refusal(text)
