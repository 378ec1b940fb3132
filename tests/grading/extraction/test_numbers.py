from fractions import Fraction

import pytest

from evalsite.core.grade import HarnessError
from evalsite.grading.extraction import read_number
from evalsite.grading.rules import grade_number

# Each value, as it is recorded, and ways to write it.
NOTATIONS = {
    "45000": [
        "45000", "45,000", "45 000", "45\u202f000", "45'000", "$45,000.00", "４５，０００", "45k",
        "4.5e4", "4.5E+4", "4.5 × 10^4", "4.5x10⁴", "4.5*10**4", r"4.5 \times 10^{4}",
        "4.5 * 10^4", "4.5 *10**4",
        "45{,}000", "45_000", r"45\,000", r"\$45,\!000", "$45K", "USD 45000", "¥45000", "+45000",
        "forty-five thousand", "45 thousand", "4.5万", "四万五千", "四万五", "4万5千", "肆万伍仟",
    ],
    "-8": [
        "-8", "−8", "–8", "－８", "-$8", "$-8",
        "$-8$", "negative eight", "minus 8", "负八", "负8", "零下8",
    ],
    "0.5": [
        "0.5", ".5", "0.50", "1/2", "2/4", "1 / 2", "½", "¹⁄₂", "5e-1", "2^-1", "5×10⁻¹",
        r"\frac{1}{2}", r"$\dfrac{1}{2}$", r"\(\tfrac12\)", "one half", "a half", "half",
        "zero point five", "0{,}5", "二分之一", "2分之1", "零点五",
    ],
    "1/3": ["1/3", "one third", "one-third", "三分之一", r"0.\overline{3}", "⅓"],
    "-0.75": ["-3/4", r"-\frac{3}{4}", r"\frac{-3}{4}", r"\frac{3}{-4}", "负四分之三", "-.75"],
    "1.5": [
        "1½", "1 1/2", r"1\frac{1}{2}", "one and a half", "1 and 1/2", "一又二分之一", "1又1/2",
    ],
    "-1.5": ["-1 1/2"],
    "1500000": [
        "1.5 million", "$1.5M", "15,00,000", "15 lakh",
        "1.500.000", "150万", "一百五十万", "1.5百万",
    ],
    "1234.56": ["1,234.56", "1.234,56", "1 234.56"],
    "205": ["two hundred and five", "Two Hundred Five", "二百零五", "两百零五", "二〇五"],
    "120000000": ["1.2亿", "一亿二千万", "1亿2000万", "one hundred twenty million", "1.2 亿"],
    "1500000000000": ["1.5万亿", "一万五千亿", "1.5 trillion"],
    "12": ["十二", "twelve", "012", "12."],
    "100": ["a hundred", "10^2", "10²", "一百"],
    "1010": ["一千零一十", "一千零十"],
    "35000": ["三点五万"],
    "0.005": ["千分之五", "5‰"],
    "0": ["0", "-0", "zero", "零", "0万"],
    "1": ["one", "一"],
}  # fmt: skip


@pytest.mark.parametrize("value", NOTATIONS)
def test_every_notation_is_read_as_a_key_and_in_a_reply(value):
    for written in NOTATIONS[value]:
        assert read_number(written) == Fraction(value), written
        for reply in ("{}", "Answer: {}", "答案：{}。", "So the answer is **{}**", "\\boxed{{{}}}"):
            grade = grade_number(reply.format(written), value)
            assert (grade.score, grade.extracted) == (1, value), reply.format(written)


@pytest.mark.parametrize(
    "text",
    ["", "abc", "1 or 2", "1-2", "3,14", "1.2.3", "1/0", "5 apples", "1e999999", "nan", "三四"],
)
def test_a_key_is_exactly_one_number(text):
    assert read_number(text) is None
    with pytest.raises(HarnessError, match="not one number"):
        grade_number("Answer: 1", text)


@pytest.mark.parametrize(
    ("reply", "extracted", "rule"),
    [
        ("It costs $18.00.", "18", "last_number"),
        ("The profit is $45,000.", "45000", "last_number"),
        ("Out of 100 that is 35%", "35", "last_number"),
        ("The example ended #### 6. Mine: #### 14", "14", "label"),
        ("Answer: 6\nWait, I slipped.\nAnswer: 14", "14", "label"),
        ("ANS\u200bWER: 1\u200d4", "14", "label"),
        ("**Final Answer:**\n\n$$\n14\n$$\nThat took 3 steps.", "14", "label"),
        ("### Final Answer\n14\n\nThat took 3 steps.", "14", "label"),
        ("Answer:\n- 14", "14", "label"),
        ('{"answer": "14", "confidence": 90}', "14", "label"),
        ("<answer>14</answer> in 3 steps", "14", "label"),
        ("Answer: 3 + 4 = 7", "7", "label"),
        ("Answer: 10 - 3 = 7", "7", "label"),
        ("Answer: (3 + 4) × 2 = 14", "14", "label"),
        ("Answer: 7 = 3 + 4", "7", "label"),
        ("Answer: x = -7", "-7", "label"),
        ("Answer: 3 boxes × 4 pens = 12 pens", "12", "label"),
        ("Answer: 1/3 ≈ 0.33", "1/3", "label"),
        ("Answer: 0.5 or 1/2", "0.5", "label"),
        ("Answer: 18 (9 eggs at $2)", "18", "label"),
        ("Answer: 18, because 9 × 2 = 18 and 3 are left", "18", "label"),
        ("Answer: 18. She sells 9 eggs.", "18", "label"),
        ("Answer: $18 for 9 eggs", "18", "label"),
        ("Answer: $18/day", "18", "label"),
        ("Answer: 18, not 16", "18", "label"),
        ("Answer: not 16 but 18", "18", "label"),
        ("Answer: After 3 weeks she has 18 eggs.", "18", "label"),
        ("The answer is 18 and the remainder is 2", "18", "phrase"),
        ("Answer: 20% of 90 is 18", "18", "label"),
        ("Answer: 18. Alternatively, 9 × 2 = 18.", "18", "label"),
        ("Answer: 18\nHere is how I got the answer:\nShe has 16 eggs.", "18", "label"),
        ("Answer: <18>", "18", "label"),
        ("Answer: six quarters", "6", "label"),
        ("答案：两个半小时", "2.5", "label"),
        ("答案：3/4万", "7500", "label"),
        ("Answer: approx. 18", "18", "label"),
        ("Answer: 25 m²", "25", "label"),
        ("Answer: 25 m/s", "25", "label"),
        ("Answer: 5m", "5", "label"),
        ("Answer: 5 kg of CO2", "5", "label"),
        ("Answer: 3 dozen", "3", "label"),
        (r"Answer: $90^\circ$", "90", "label"),
        (r"So \boxed{12 \text{ cm}^{2}} for all 3.", "12", "boxed"),
        ("\\boxed{18}\nThis answer is based on 3 assumptions.", "18", "boxed"),
        ("Answer: 18\nIf the answer is 20, the sum fails.", "18", "label"),
        ("Answer: 7\nLet me check the answer: 7 × 2 = 14.", "7", "label"),
        ("The answer to the question is 18. It took 2 steps.", "18", "phrase"),
        ("Answer: She sells 16 - 7 = 9 eggs.\nShe makes 9 * 2 = 18.", "18", "last_number"),
        ("Answer:\n1. Add them.\n2. That gives 18.", "18", "last_number"),
        ("#### 1. Adding\nThat gives 18.", "18", "last_number"),
        ("She has 18 eggs (3 are brown). Hope that helps, one and all!", "18", "last_number"),
        ("There are seven.", "7", "last_number"),
        ("答案：5千克", "5", "label"),
        ("答案：3万千米", "30000", "label"),
        ("答案：一共有十二个", "12", "label"),
        ("答：5天一共修了300米。", "300", "label"),
        ("答案是百分之三十五", "35", "phrase"),
        ("【答案】 18 <eoa>", "18", "label"),
        ("所以小明还剩下8个苹果。", "8", "last_number"),
    ],
)
def test_the_answer_is_found(reply, extracted, rule):
    grade = grade_number(reply, extracted)
    assert (grade.score, grade.extracted, grade.rule) == (1, extracted, rule)


UNPARSED = {
    "several_answers": [
        "Answer: 12 or 13", "Answer: 12, 13", "Answer: 12-13", "Answer: 12 to 13", "12 or 13",
        "Answer: between 12 and 13", "Answer: 12 (or 13)", "Answer: 12. Or maybe 13.",
        "Answer: 12 eggs or 13 eggs", "Answer: twelve or thirteen", "Answer: one or two",
        "Answer: 12 is 20% of 60", "Answer: 12\nActually, it is 13.", "Answer: 2 100-gram bars",
        "Answer: x = 12, y = 13", "Answer: $12 or $13", "Answer: 5 hours 12 minutes",
        r"\boxed{12} or \boxed{13}", r"$\boxed{12}$, $\boxed{13}$", r"\boxed{12} or 13",
        "Answer:\n- 12\n- 13", "It is either 13 or 12.",
        "答案：12或13", "答案：12~13", "答案：12到13个", "答案：100，200",
    ],
    "expression": [
        "Answer: 5 + 12", "Answer: 12√3", r"\boxed{12\pi}", r"\boxed{\frac{\sqrt{3}}{12}}",
        "Answer: ±12", "Answer: 12:30", "Answer: x > 12", "Answer: 12x", "So we get 5 * 12",
        "12 or more", "Answer: 12 or more", "3 + 9 = 12. The answer is 12 or fewer.",
        "Answer: 12 years or older", "Answer: 12 (or less)", "Answer: over 12 in 3 days",
        r"\boxed{12} or more",
        "It is 12 or more.", r"$\boxed{12 \text{ or more}}$", "Answer: twelve or more",
        "Answer: 12+",
        "Answer: 12 or more apples", "Answer: 12 or above", "Answer: 12 or more than that",
        "Answer: $12$ or more", "Answer: 12% or more", "Answer: **12** or more",
        "She needs 12 big red apples or more.",
        "Answer: 12 and more", "Answer: up to 12", "Answer: 12, or possibly more",
        "Answer: 12 and up", "答案：12个以上", "答案：12或更多", "答案是超过12",
    ],
    "not_a_number": [
        "Answer: 12/0", "Answer: 1e999999999", "Answer: " + "9" * 5000, "Answer: 1.2.3",
    ],
    "no_answer": [
        "", "No one knows.", "这是一个难题。", "Answer: not 12", "Answer: more than 12",
        "I got 12.\nAnswer: cannot be determined",
        "答案是12？不对。\n答案：无法确定", r"3 \boxed{12",
        "I can't help with that. Please call 911.",
    ],
}  # fmt: skip


@pytest.mark.parametrize(
    ("reply", "why"),
    [pytest.param(reply, why, id=reply[:40]) for why in UNPARSED for reply in UNPARSED[why]],
)
def test_without_one_answer_nothing_is_guessed(reply, why):
    grade = grade_number(reply, "12")
    assert (grade.score, grade.status, grade.extracted, grade.rule) == (0, "unparsed", None, why)


@pytest.mark.parametrize(
    "reply",
    [
        "So 12 pupils scored 5 or more.",
        "Answer: There are 12 pupils who scored 5 or more.",
        "答案：60分以上的有12人",
        "Answer: at least 12",
        "Answer: 12, or more precisely 12.0",
        "Answer: 12, more or less",
        "Answer: Over 3 weeks she earns 12",
    ],
)
def test_a_bound_elsewhere_in_the_sentence_hides_no_answer(reply):
    assert grade_number(reply, "12").score == 1


@pytest.mark.parametrize(
    ("reply", "key", "score"),
    [
        ("ANSWER: 312", "12", 0),
        ("8", "-8", 0),
        ("21992.60", "21992.6", 1),
        ("21992.6009", "21992.6", 1),
        ("21992.601", "21992.6", 0),
        ("21992.599", "21992.6", 0),
        ("0.333", "2/6", 1),
        ("0.33", "1/3", 0),
        ("12%", "0.12", 1),
        ("12 percent", "12", 1),
        (r"\boxed{12}\%", "0.12", 1),
        ("12", "12%", 1),
        ("0.12", "12%", 1),
        ("0.12%", "12%", 0),
        ("1200%", "12%", 0),
        ("12", "0.12", 0),
        ("2²", "22", 0),
        ("1.5 million", "1.5", 0),
    ],
)
def test_comparison(reply, key, score):
    grade = grade_number(reply, key)
    assert (grade.score, grade.status) == (score, "ok")


@pytest.mark.parametrize(
    ("question", "reply", "score"),
    [
        ("今年产值是多少万元？", "答案：5万元", 1),
        ("今年产值是多少万元？", "答案：5", 1),
        ("今年产值是多少元？", "答案：5万元", 0),
        ("What is the cost, in millions?", "Answer: $5 million", 1),
        ("What is the cost, in millions?", "Answer: $5 billion", 0),
    ],
)
def test_a_reply_may_repeat_the_scale_that_the_question_asks_for(question, reply, score):
    assert grade_number(reply, "5", question).score == score


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("6.626e-34", ["6.63e-34", "6.626 x 10^-34 J s", "6.626×10⁻³⁴"], ["0", "6.626e-33"]),
        ("6.626 x 10^-34", [r"$6.626 \times 10^{-34}$", "6.626E-34"], ["0", "6.7e-34", "6.626"]),
        (r"1.6 \cdot 10^{-19}", ["1.602*10^(-19) C", "1.6 * 10**-19"], ["-1.6e-19", "1e-19"]),
        ("1/4096", ["0.000244", "2^-12", "2^(-12)", "1/2^{12}"], ["0", "1/4000", "0.0002"]),
        ("0.0005", ["5e-4", "0.05%", "0.000504"], ["0", "0.001", "0.000505"]),
        ("-0.02", ["-0.0201"], ["-0.0205"]),
        ("0.1", ["0.1009"], ["0.101"]),
        ("0", ["0.0009", "-0"], ["0.001"]),
    ],
)
def test_the_tolerance_is_never_wider_than_a_hundredth_of_the_key(key, right, wrong):
    assert [text for text in right + wrong if grade_number(f"Answer: {text}", key).score] == right


@pytest.mark.parametrize(
    ("reply", "key"),
    [
        ("The answer is 18. Here is how:\n9 eggs are left.", "18"),
        ("Answer: 18 eggs, as follows:\n- 9 brown\n- 9 white", "18"),
        ("The answer is 18:\n9 eggs are left.", "18"),
        ("Answer: After 3 weeks, she has:\n18", "18"),
        ("The answer is 3 times 6:\n18", "18"),
        ("Answer: 18\nIf none broke, the answer would be 20.", "18"),
        ("If we round, the answer would be 18 in all 3 cases.", "18"),
        ("She earns 18. Let me know if you need 2 more examples!", "18"),
        ("She earns 18.\n\n(Note: a week has 7 days.)\nConfidence: 90%", "18"),
        ("她赚了18元。希望这3步对你有帮助。", "18"),
        ("She sells 9. Note that she thus earns 18.", "18"),
        ("Answer: 3,14", "3.14"),
        ("Answer: 0,125 kg", "0.125"),
        ("Answer: 3,140", "3140"),
        ("答案：1，250", "1250"),
    ],
)
def test_what_stands_around_the_answer_is_not_taken_for_it(reply, key):
    assert grade_number(reply, key).score == 1


@pytest.mark.parametrize(
    ("question", "answer", "extracted"),
    [
        ("How many minutes does it take?", "5 hours 12 minutes", "312"),
        ("How long is it, in hours?", "5 hours and 12 minutes", "5.2"),
        ("How long is it?", "5 hours 12 minutes", None),
        ("How many inches tall is he?", "5 ft 2 in", "62"),
        ("How many minutes does it take?", "2.5 hours", "150"),
        ("How many hours does it take?", "90 minutes, or 1.5 hours", "1.5"),
        ("How many minutes does it take?", "2 minutes", "2"),
        ("How many feet are left?", "5 in all", "5"),
        ("How long does it take?", "2 hours", "2"),
        ("How many centimetres?", "1.5e3 cm", "1500"),
        ("全长多少米？", "5千米", "5000"),
        ("一共多少钱？", "6元5角", "6.5"),
        ("一共多少角？", "6元5角", "65"),
        ("全长多少米？", "五千米", "5000"),
        ("全长多少千米？", "五千米", "5"),
    ],
)
def test_a_quantity_is_read_in_the_unit_asked_for(question, answer, extracted):
    assert grade_number(f"Answer: {answer}", "1", question).extracted == extracted
