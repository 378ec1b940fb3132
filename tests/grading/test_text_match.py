"""The rules of the kinds `contains` and `regex`."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from evalsite.grading.text_match import check_regex_key, grade_contains, grade_regex


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        (
            "5",
            ["5.", "3-5 days", "- 5", "5kg", "$5.00", "共５天", "15 or 5"],
            ["15", "0.5", "5.05"],
        ),
        ("5", ["4,5,6", "GPT-5", "No.5"], ["5,000", "-5", "it is −5", "five"]),
        ("-5", ["It is −5."], ["5", "-50"]),
        ("2.5", ["2.50 each"], ["2.55", "12.5"]),
        ("1200", ["1,200"], ["11,200", "1,200,000"]),
        ("1,200", ["1200"], ["1 200"]),
        ("no", ["No.", "_no_", "答案是no吧"], ["I know", "not", "noël"]),
        ("30 days", ["**30**\u00a0Days", "30\ndays"], ["130 days", "30 day"]),
        ("can't", ["I can’t"], ["I cant"]),
        ("e-mail", ["E‑mail"], ["email"]),
        ("C++", ["c++17"], ["C", "ObjC++"]),
        ("a*b", ["`a*b`"], ["ab"]),
        ("café", ["CAFE\u0301"], ["cafe"]),
        ("退款", ["可以退款的", "退 款"], ["退货"]),
        ("7天", ["支持 7 天无理由"], ["17天"]),
        ("三天", ["第三天"], ["十三天"]),
        ("十", ["共十个"], ["二十", "十五"]),
        ("万元", ["五万元"], []),
    ],
)
def test_contains(key, right, wrong):
    assert [reply for reply in right + wrong if grade_contains(reply, key).score] == right


@given(st.integers(-(10**7), 10**7), st.integers(0, 10**7), st.sampled_from(["{}", "{:,}"]))
def test_a_number_is_found_only_in_itself(said, key, form):
    assert grade_contains(f"It is {form.format(key)}.", str(key)).score == 1
    assert grade_contains(f"It is {form.format(said)}.", str(key)).score == (said == key)


@given(st.text(min_size=1))
def test_any_text_contains_itself(key):
    assume(key.strip())
    assert grade_contains(f"It is: {key} !", key).score == 1


@pytest.mark.parametrize(
    ("pattern", "reply", "matched"),
    [
        (r"ORD-\d{4}", "Your id is ORD-1234.", "ORD-1234"),
        ("^yes$", "\nyes\n\n", "yes"),
        ("^yes$", "Yes", None),
        ("(?i)^yes$", "Yes", "Yes"),
        ("(?m)^b$", "a\r\nb\r\nc", "b"),
        (r"\p{Han}+", "a你好", "你好"),
    ],
)
def test_regex(pattern, reply, matched):
    grade = grade_regex(reply, pattern)
    assert (grade.score, grade.extracted) == (matched is not None, matched)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(yes", "no regular expression"),
        ("*.csv", "no regular expression"),
        pytest.param("(" * 5000 + "a" + ")" * 5000, "no regular expression", id="deep"),
        ("yes|", "every reply"),
        (r"\d*", "every reply"),
        ("/^yes$/", "JavaScript"),
        ("/yes/i", "JavaScript"),
        ("\byes\b", "backspace"),
        ("((a{1000}){1000}){1000}", "20,000 parts"),
    ],
)
def test_an_unusable_pattern_is_refused(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        check_regex_key(pattern)


@pytest.mark.parametrize(
    ("pattern", "reply"),
    [("/api/users", "GET /api/users"), ("^(?!.*sorry)", "Yes"), (r"(\w){200}(\w){200}", "a" * 400)],
    ids=["path", "negative", "counts"],
)
def test_an_unusual_pattern_is_accepted(pattern, reply):
    check_regex_key(pattern)
    assert grade_regex(reply, pattern).score == 1
