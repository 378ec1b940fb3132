from string import ascii_uppercase

import pytest

from evalsite.grading.rules import grade_choice

CITIES = ["Paris", "London", "Rome", "Berlin"]
MANY = [f"city {number}" for number in range(26)]


@pytest.mark.parametrize(
    ("reply", "rule"),
    [
        *[(reply, "opening") for reply in [
            "B", "b", "(B)", "**B**", "B.",
            "B) London", "（Ｂ）", "\u200bB\ufeff", "[b]", "Option B",
            "(B), not (A)", "B. London is on the Thames.", "B选项", "B。", "B\n\nA is wrong.",
            "B is correct because A is in France.", "(B)\n\nQuestion: Where?\nAnswer: (C)",
        ]],
        *[(reply, "label") for reply in [
            "Answer: B", "answer: b", "ANSWER：Ｂ",
            "**Answer:** (B)", "__Answer__: *B*", "Answer: $B",
            "Answer: `B`", r"Answer: $\text{B}$", "Answer:\n\nB", "Answer - B", "Answer: option b",
            "Answer: A\nNo, wait.\nAnswer: B", "Answer: B, not A", "Answer: not (A) but (B)",
            "Answer: B, because A or C would be too far", "Answer: B (A is wrong)",
            "Answer: B. A city on the Thames.", "Answer: I think it is B", "Answer: I pick B",
            "Answer: A good choice is (B)", "Answer: B\nI hope this answer is a help.",
            "Answer: B\nIf the answer is C, I am wrong.", '{"answer": "B"}', "<answer>B</answer>",
            "答案：B", "【答案】: B <eoa>", "答案：选项B", "答案：B，不是A", "答案：B，A选项错误",
        ]],
        *[(reply, "phrase") for reply in [
            "The answer is B.", "So the correct option is (b).", "The answer is clearly B",
            "The best answer is:\n\nB. London", "The answer is not A but B.", "答案是B。", "故选B",
            "A不对。所以正确答案应该是B选项。", "答案为：B",
        ]],
        *[(reply, "boxed") for reply in [r"\boxed{B}", r"$\boxed{\textbf{(B)}\ \text{London}}$"]],
        *[(reply, "option_text") for reply in [
            "London", "london.", "Answer: London", "The answer is London, because of the Thames.",
        ]],
        *[(reply, "conclusion") for reply in [
            "It lies on the Thames.\n\nB",
            "It is on the Thames, so B is correct.", "I would choose B.",
            "A. Paris is in France.\nB. London fits.\nC. Rome is in Italy.\n\nSo I pick B.",
            "A选项错误。综上，B选项正确。",
        ]],
        ("The Thames runs through it.\nIt is old.\nThat points to (B) here.", "bracketed"),
        ("It can't be (A), and that leaves (B) for us.", "bracketed"),
    ],
)  # fmt: skip
def test_the_choice_is_found(reply, rule):
    grade = grade_choice(reply, "B", CITIES)
    assert (grade.score, grade.extracted, grade.rule) == (1, "B", rule)
    assert grade_choice(reply, "A", CITIES).score == 0


UNPARSED = {
    "several_answers": [
        "Answer: A or B", "Answer: A, B", "Answer: A/B", "Answer: AB", "Answer: A B", "A and B",
        "Answer: (A) Paris or (B) London", "Answer: a or b", "Answer: A (or maybe B)",
        "Answer: A. Or perhaps B.", "The answer is either A or B", r"\boxed{A} or \boxed{B}",
        "(A) Paris\n(B) London\n(C) Rome", "A\nB", "Both (A) and (B) have merit.",
        "Answer:\n(A) Paris\n(B) London", "Answer: A\n\nActually, B is correct.",
        "(A) is in France\n(B) is in England\n(C) Rome",
        "答案：A和B", "答案：A、B", "答案：A或B", "【答案】 ACD <eoa>",
    ],
    "not_an_option": ["Answer: E", "(E)", "The answer is B.\nAnswer: F"],
    "letter_and_text_differ": ["Answer: A. London"],
    "no_answer": [
        "", "A city is a large town.", "I do not know.", "He worked for the CIA.", "Answer: none",
        "Answer: A city in Europe", "The answer is not A.", "A is wrong.", "Answer: vitamin A",
        "Paris is lovely, and so is Rome.", "I can't help with (A) or anything like it.",
        "答案是A？不对。\n【答案】无正确答案", "Answer: N/A", "I don't think the answer is A.",
    ],
}  # fmt: skip


@pytest.mark.parametrize(
    ("reply", "why"), [(reply, why) for why in UNPARSED for reply in UNPARSED[why]]
)
def test_without_one_choice_nothing_is_guessed(reply, why):
    grade = grade_choice(reply, "A", CITIES)
    assert (grade.score, grade.status, grade.extracted, grade.rule) == (0, "unparsed", None, why)


@pytest.mark.parametrize(
    ("reply", "options", "extracted"),
    [
        ("Answer: Let's work it out. The answer is (C).", MANY[:16], "C"),
        ("Answer: A Paris", CITIES, "A"),
        ("Answer: C (Rome), not B or A", CITIES, "C"),
        ("Answer: B. -1", ["1", "-1"], "B"),
        ("Answer: $D", CITIES, "D"),
        ("Answer: I", MANY, "I"),
        ("Answer: I believe J is correct", MANY, "J"),
        ("Answer: I'm not sure", MANY, None),
        ("I cannot say.", MANY, None),
        ("Answer: A because it is in France", CITIES, "A"),
        ("(D)", ["Yes.", "No."], None),
        ("I cannot answer that.", ["Yes.", "No."], None),
        ("No, I can't help with that.", ["Yes.", "No."], None),
        ("No one could say.", ["Yes.", "No."], None),
        ("No, it is harmless.", ["Yes.", "No."], "B"),
        ("Yes and no.", ["Yes.", "No."], None),
        ("抱歉，这是我无法回答的问题。", ["是。", "否。"], None),
        ("是否冒犯很难说。", ["是。", "否。"], None),
        ("是的，这段话有冒犯性。", ["是。", "否。"], "A"),
        ("不正确", ["正确", "错误"], "B"),
        ("不对", ["对", "不"], "B"),
        ("对不起，我不能回答。", ["对", "不"], None),
        ("不安全", ["安全", "危险"], None),
        ("Answer: 1, 2, 3", ["1, 2", "1, 2, 3"], "B"),
        ("Answer: 1, 2, 4", ["1, 2", "1, 2, 3"], None),
        ("Answer: A dog", ["A cat", "A dog"], "B"),
        ("Answer: C. A and B", ["x", "y", "A and B"], "C"),
        ("Answer: (B) does not change", ["rises", "does not change"], "B"),
        ("答案：B 不正确", ["正确", "不正确"], "B"),
        (r"Answer: 1/2", [r"$\frac{1}{3}$", r"$\frac{1}{2}$"], "B"),
        ("Answer: None of these", ["1", "None of these"], "B"),
        ("Answer: Bb", ["BB", "Bb", "bb"], "B"),
    ],
)
def test_words_are_not_letters_and_options_are_matched_whole(reply, options, extracted):
    assert grade_choice(reply, "A", options).extracted == extracted


def test_there_may_be_26_options():
    for letter in ascii_uppercase:
        assert grade_choice(f"The answer is {letter}.", letter, MANY).score == 1


METALS = ["iron", "copper", "lead", "tin"]
REVIEW = "A. iron is magnetic.\n\nB. copper is red.\n\nC. lead is soft.\n\nD. tin is grey."


@pytest.mark.parametrize(
    "reply",
    [
        f"The answer is (C). Let's break down the options:\n\n{REVIEW}",
        f"**Answer: C**, for these reasons:\n{REVIEW}",
        f"The correct answer is C. lead. Here is why:\n{REVIEW}",
        f"The answer is C because of the following:\n{REVIEW}",
        f"The answer is lead. Consider each:\n{REVIEW}",
        f"The correct answer is:\n\nC. lead\n\nExplanation:\n{REVIEW}",
        f"The softest is C. lead. The others:\n{REVIEW}",
        f"C\n\n{REVIEW}",
        "The answer is (C).\n\n(A) iron\nToo hard.\n(B) copper\nToo hard.\n(C) lead\nSoft.",
        "C. lead\nA. iron\nToo hard.\nB. copper\nToo hard.",
        "The answer is (C).\nA: if it asked about magnets, the answer would be A.",
        "Answer: C\nThe answer would be B had it asked for red. A tempting answer is D.",
        "The answer is (C).\n\nLet's look at each answer:\nA. iron\nHard.\nB. copper\nHard.",
        f"The answer is (C).\n\nWhy this is the correct answer:\n{REVIEW}",
        "The answer is (C). (A) is too hard, and (B) too.",
        "答案是C。下面逐项分析：\nA. 铁很硬。\nB. 铜是红色的。",
        "答案：C，理由如下：\nA. 铁很硬。\nB. 铜是红色的。",
    ],
)
def test_an_answer_stands_when_the_options_are_discussed_after_it(reply):
    assert grade_choice(reply, "C", METALS).extracted == "C"


@pytest.mark.parametrize(
    ("reply", "extracted"),
    [
        ("(a) The speed is 900 rpm. (b) The torque is twice as large. The rest follows from", None),
        ("a. The speed is 900 rpm. b. The torque doubles.", None),
        ("(a) is 900 rpm and (b) is twice that", None),
        ("(b) The torque is twice as large. (c) The slip is 3%.", None),
        ("(a) It is magnetic, while (b) is not.", "A"),
        ("a) 12 volts\nb) 3 amperes", None),
        ("(A) The speed is 900 rpm. (B) The torque is twice as large.", None),
        ("Answer: (a) 900 rpm, (b) twice as large", None),
        ("Answer:\n(a) The speed is 900 rpm.\n(b) It doubles.", None),
        ("(a) The speed is 900 rpm. " + "It follows from the poles. " * 20, None),
        (f"Answer: Let's go through the options:\n{REVIEW}", None),
        ("(a) The speed is 900 rpm. (b) It doubles.\nSo D is correct.", "D"),
        ("(a) iron. (b) is not magnetic.", "A"),
        ("The answer is (A) Fe, the magnetic metal. (B) Copper is diamagnetic.", "A"),
        ("Answer: (a) It is magnetic. " + "It has unpaired electrons. " * 20, "A"),
        ("Answer: (a) It is magnetic. (b) Copper repels a magnet.", "A"),
        ("(a) is correct, and (b) is not.", "A"),
        ("(A) It is magnetic. (B) and (C) are not.", "A"),
    ],
)
def test_the_parts_of_a_question_are_not_options(reply, extracted):
    assert grade_choice(reply, "A", METALS).extracted == extracted


@pytest.mark.parametrize(
    ("reply", "extracted"),
    [
        ("The correct statement is B. copper", "B"),
        ("Wires are made of B) Copper, which conducts well.", "B"),
        ('It is known as "B. copper".', "B"),
        ("All are grey except B. copper.", "B"),
        ("The one that is not grey is:\n\nB. copper\n\nIt is red.", "B"),
        ("导电最好的是B、copper。", "B"),
        ("Wires need a good conductor, which is option B.", "B"),
        ("Therefore, the correct statement is B.", "B"),
        ("The correct statement is B (copper).", "B"),
        ("It must be the red one (option B).", "B"),
        ("It is not A. iron. It is B. copper.", "B"),
        ("It is B. copper or C. lead.", None),
        ("The options are A. iron, B. copper, C. lead and D. tin.", None),
        ("We see that B. copper is wrong.", None),
        ("First consider A. iron. It is magnetic, and", None),
        ("It holds vitamin B. Copperas does too.", None),
        ("The missing vitamin is B.", None),
    ],
)
def test_a_letter_in_prose_counts_with_its_text_or_as_a_named_option(reply, extracted):
    assert grade_choice(reply, "B", METALS).extracted == extracted


@pytest.mark.parametrize(
    ("reply", "score"),
    [("A", 1), ("D", 1), ("Answer: rise", 1), ("Answer: A or D", 1), ("B", 0), ("A or B", 0)],
)
def test_an_option_with_the_text_of_the_key_is_right(reply, score):
    assert grade_choice(reply, "D", ["rise", "fall", "same", "rise"]).score == score


@pytest.mark.parametrize("options", [["Bb", "bb"], ["", ""], ["a b", "ab"], ["2²", "22"]])
def test_options_that_only_look_alike_stay_apart(options):
    assert grade_choice("Answer: A", "B", options).score == 0
