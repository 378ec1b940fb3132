from fractions import Fraction
from string import ascii_uppercase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalsite.grading.extraction import clean, is_refusal, read_number
from evalsite.grading.replies.reasoning import split_reasoning
from evalsite.grading.rules import grade_choice, grade_exact, grade_number, grade_yes_no

OPTIONS = [f"city {number}" for number in range(26)]
MARKERS = [
    "Answer: {}",
    "The answer is {}.",
    "**Answer:** {}",
    "答案：{}",
    "答案是{}。",
    "\\boxed{{{}}}",
    "Answer:\n{}",
]
PIECES = [
    *"0179.,/-+^eE%$*_`(){}[]<>\\=:\n AaBIx²½",
    *"十百千万亿一两零点又负是否不或答案。\u200b\u0301\ud800",
    *["Answer:", "answer is ", "\\boxed{", "\\frac", "\\text{", " or ", "not ", "one ", "half"],
    *[
        "hundred ",
        " and ",
        "a ",
        "分之",
        "百分之",
        "yes",
        "no",
        "000",
        "e999",
        "<think>",
        "</think>",
    ],
]

markers = st.sampled_from(MARKERS)
noise = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
working = st.lists(
    st.sampled_from(["We have 3 + 4 = 7.\n", "Answer: 99\n", "(C) is tempting.\n", "答案是A。\n"]),
    max_size=3,
).map("".join)


def all_grades(reply):
    return [
        grade_number(reply, "7"),
        grade_choice(reply, "B", ["Yes.", "No.", "7"]),
        grade_yes_no(reply, "yes"),
        grade_exact(reply, "Paris"),
    ]


def in_chinese(number):
    if number >= 10_000:
        high, low = divmod(number, 10_000)
        return in_chinese(high) + "万" + ("零" if 0 < low < 1000 else "") + in_chinese(low)
    text = ""
    for digit, unit in zip(f"{number:04}", ["千", "百", "十", ""], strict=True):
        if digit != "0":
            text += "零一二三四五六七八九"[int(digit)] + unit
        elif not text.endswith("零"):
            text += "零"
    return text.strip("零")


@given(
    working, markers, st.integers(-(10**12), 10**12), st.integers(0, 4), st.sampled_from(["", ","])
)
def test_a_stated_decimal_is_read_exactly(before, marker, digits, places, separator):
    whole, decimals = divmod(abs(digits), 10**places)
    written = "-" * (digits < 0) + f"{whole:{separator}}" + f".{decimals:0{places}}" * (places > 0)
    value = Fraction(digits, 10**places)
    reply = before + marker.format(written)
    assert Fraction(grade_number(reply, "0").extracted) == value
    assert grade_number(reply, str(value + min(abs(value) / 200, Fraction(999, 10**6)))).score == 1
    assert grade_number(reply, str(value + Fraction(1, 1000))).score == 0


@given(markers, st.fractions(-1000, 1000, max_denominator=999))
def test_what_is_extracted_reads_back_as_the_same_number(marker, value):
    reply = marker.format(f"\\frac{{{value.numerator}}}{{{value.denominator}}}")
    assert read_number(grade_number(reply, "0").extracted) == value


@given(st.integers(1, 10**8 - 1))
def test_chinese_numerals(number):
    assert read_number(in_chinese(number)) == number


@given(working, markers, st.sampled_from([" or ", ", ", "或", " and "]), st.data())
def test_two_rivals_never_score(before, marker, joint, data):
    first, second = data.draw(st.permutations(range(26)))[:2]
    numbers = before + marker.format(f"{first}{joint}{second}")
    letters = before + marker.format(ascii_uppercase[first] + joint + ascii_uppercase[second])
    assert grade_number(numbers, str(first)).rule == "several_answers"
    assert grade_choice(letters, ascii_uppercase[first], OPTIONS).rule == "several_answers"


@given(working, markers, st.sampled_from(["7", "B", "yes", "Paris"]), st.randoms())
def test_case_width_and_invisible_characters_change_no_grade(before, marker, answer, random):
    def disguised(character):
        forms = [character, character + random.choice("\u200b\u200d\u2060\ufeff\xad")]
        if "!" <= character <= "~":
            forms += [chr(ord(character) + 0xFEE0), character.swapcase()]
        return random.choice(forms)

    reply = marker.format(answer)
    which = ["7", "B", "yes", "Paris"].index(answer)
    assert all_grades(before + "".join(map(disguised, reply)))[which].score == 1


@settings(max_examples=400)
@given(st.sampled_from(["", "Answer: "]), noise | st.text(max_size=30))
def test_any_text_gets_a_consistent_grade(marker, text):
    for grade in all_grades(marker + text):
        assert grade.rule
        assert (grade.status == "unparsed") == (grade.extracted is None)
        assert grade.score == 0 or grade.status == "ok"


@pytest.mark.parametrize(
    "piece",
    [
        "9",
        "{",
        " ",
        "\n",
        "*a ",
        " _a",
        "1,",
        "(A) ",
        "\\boxed{",
        "answer is ",
        "万",
        "\u0301\u0323",
        "<think>",
        'say "a </think> b" and so forth ',
        "a assistantfinal b",
        "<|channel|>",
        ',"answer":',
        '{"answer": 1}',
        "\nQuestion: a?",
        "so C. No ",
        "best ",
        "_",
        "5 hours 1",
        "我",
    ],
    ids=ascii,
)
def test_a_long_run_finishes_and_hides_no_answer(piece):
    """At this length a rule that took quadratic time would hang the test."""
    run = piece * (200_000 // len(piece))
    assert not any(grade.score for grade in all_grades(run))
    assert grade_number(run + "\nAnswer: 7", "7").score == 1
    assert not is_refusal(run)
    assert len(clean(split_reasoning(run)[0])) <= len(run)
