"""Finding the answer in a reply: by each rule, in code, and outside reasoning."""

from fractions import Fraction

from evalsite.grading import rules
from evalsite.grading.code.java import extraction as java
from evalsite.grading.code.python import extraction as python
from evalsite.grading.code.toolchain import Problem
from evalsite.grading.confidence import split_confidence
from evalsite.grading.extraction import answering_part, is_refusal
from evalsite.grading.factual import VERDICTS
from evalsite.grading.factual.rules.matching import match_fact
from evalsite.grading.math.finding import MathKey, find_expression
from evalsite.grading.replies.reasoning import split_reasoning
from tests.tools.fuzz.targets import Target, fields

_OPTIONS = ["Yes", "No", "Lima", "a 7 kg weight"]
_PROBLEMS = [
    Problem("assert twice(2) == 4"),
    Problem("assert twice(2) == 4", given='import re\n\ndef twice(n):\n    """Double it."""\n'),
]


def _graded(grade):
    assert grade.rule
    assert (grade.status == "unparsed") == (grade.extracted is None)
    assert grade.score == 0 or grade.status == "ok"
    return grade


def number(reply):
    grade = _graded(rules.grade_number(reply, "7"))
    if grade.extracted:
        value = Fraction(grade.extracted)
        assert not grade.score or min(abs(value - 7), abs(value / 100 - 7)) < Fraction(1, 1000)
    ended = reply + "\n\nSo.\nAnswer: 7"
    assert rules.grade_number(ended, "7").score == 1 or answering_part(ended) != ended


def number_question(question):
    assert rules.grade_number("Answer: 8", "7", question).score == 0


def choice(reply):
    grade = _graded(rules.grade_choice(reply, "C", _OPTIONS))
    assert grade.extracted in (None, *"ABCD")
    assert grade.score == (grade.extracted == "C")


def yes_or_no(reply):
    yes, no = (_graded(rules.grade_yes_no(reply, key)) for key in ("yes", "no"))
    assert yes.score + no.score == (yes.status == "ok")
    is_refusal(reply)


def short_text(text):
    key, reply = fields(text, 2)
    _graded(rules.grade_exact(reply, key))
    assert len(key) > 200 or not key.isalnum() or rules.grade_exact(key, key).score == 1


def expression(text):
    key, reply = fields(text, 2)
    answer, rule = find_expression(reply, MathKey.read(key))
    assert rule and "\n" not in (answer or "")


def fact(text):
    question, key, reply = fields(text, 3)
    assert match_fact(question, key, reply)[0] in VERDICTS
    assert match_fact(question, "Lima", "Lima")[0] == "correct"


def reasoning(reply):
    visible, thought = split_reasoning(reply)
    assert len(visible) < len(reply) or (visible, thought) == (reply, None)
    if "</think>" not in reply.lower():
        assert split_reasoning(f"<think>{reply}</think>Seven")[0] == "Seven"


def confidence(reply):
    _, measures = split_confidence(reply)
    assert measures["stated"] == ("confidence" in measures)
    assert 0 <= measures.get("confidence", 0) <= 1


def python_code(reply):
    for problem in _PROBLEMS:
        code = python.extract(reply, problem)
        assert code is None or code.strip()


def java_code(reply):
    written = set(reply + java.NEXT_BLOCK)
    assert set(java.extract(reply) or "") <= written


TARGETS = [
    Target(number, [
        "9 eggs at $2 each.\n**Answer:** $18.00", "3 + 4 = 7, so she has 7 left (not 8).",
        "The answer is \\boxed{1\\frac{1}{2}} or \\boxed{0.\\overline{3}}",
        "Answer:\n- 1.234,56\n- 45k",
        "The answer is two hundred and five thousand and a half",
        "答案是负一又三分之二，约百分之1.5万。",
        "Answer: 1/3 ≈ 0.33, or 4.5 × 10^-3 m²", "A: 20% of 50 is 10\n#### 1½",
        "It is 6元5角, 3,14 or 100，200. Note: 2 hours 5 min",
    ]),
    Target(number_question, ["How much, in millions?", "产值是____万元。"]),
    Target(choice, [
        "Answer: (C) Lima, not (A).", "A. Yes\nB. No\nSo option C is correct.", "故选C项，B错误。",
        "C\nQuestion: next", "Well, (B) is wrong and [C] fits.", "The answer is AB", "是的",
        "(a) It is 7. (b) It is B. No.", "Answer: C, as follows:\nA. Yes is wrong\nB. No",
        "Answer: C\nWho is it?\nOptions:\nA. x\nB. y", '{"why": "(A)", "answer": ["C"]}',
    ]),
    Target(yes_or_no, ["No, he did not.", "So I would say yes", "答案：不对", "我无法回答。"]),
    Target(short_text, ["Lima¦Answer: 「Lima」, because it is (Peru).", "C++¦c++ or maybe C"]),
    Target(expression, [
        "\\frac{1}{2}¦The answer is $x = \\dfrac{1}{2} \\text{ cm}^2$ ≈ 0.5",
        "(0,1) \\cup (2,3)¦\\[\\boxed{(0,1) U (2,3)}\\]", "2, 3¦√(4) and 3 meters",
        "x^2¦Answer: \\begin{pmatrix}x**2 \\\\ 30°\\end{pmatrix}",
    ]),
    Target(fact, [
        "Who built the mill?¦Dr. Ana B. Ruiz (or Anita)¦It wasn't Tom Ruiz, but Ana Ruiz.",
        "On what day did it open?¦3 May 1990¦I'm not sure, but probably May 3rd, 1990-95.",
        "How many km is it?¦4.7 million (acceptable range: 4 to 5)¦About twenty-one thousand m.",
        "Which city, Lima or Cusco?¦Lima, Peru¦Quito, Bogota and New Lima. The answer is Lima.",
        "哪一年建成？¦一九九〇年¦截至2020年，我不确定，可能是1990年5月。",
        "Kdy byl most otevřen?¦3. května 1990¦Nevím, ale asi 3. 5. 1990 nebo 1,5.",
        'Which episode?¦Season 2, Episode 3: "Mill"¦Episode 3 of season II',
    ]),
    Target(reasoning, [
        "<think>a</think>b `<think>`", "a[/THINK]\n```\n<thought>\n```◁think▷",
        'analysisWe see "a </think>".assistantfinalIt said: </think>',
        "<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>b",
    ]),
    Target(confidence, ["Lima\nConfidence: 85%", "置信度 0,5 to 1"]),
    Target(python_code, [
        "```py\ndef add(a):\n    return a\n```\nOr\n```\ndef twice(n):\n    return add(n)\n```",
        "    return f'{n}' * 2\nThat's all.",
        "[Python]\nfrom __future__ import annotations\n[/Python]",
        "Here:\nimport os\n@cache\ndef twice(n):\n  pass\nIt's done.",
    ]),
    Target(java_code, [
        '```java\nimport a.*;\n@A(x={1}) public class B { String s = "}"; /* { */ }\n```',
        "[Java]enum E {}\nrecord R(int a) { }[/Java]", "Use\nfinal class A<T> { char c = '{'; }",
    ]),
]  # fmt: skip

WORDS = [
    "Answer: ", "answer is ", "\\boxed{", "\\frac{1}{2}", "\\text{", "\\sqrt(", "\\[", "\\]",
    "\\begin{", "\\end{", "$$", "**", "<answer>", "#### ", "<<", ">>", "^{", "{,}", "\\overline{",
    "\\pm ", "\\approx ", " meters", " or ", " and ", "not ", " to ", "one ", "half", "a third",
    "twenty-", "hundred ", " million", " point five", "minus ", "e400", "^-9", "/0", ",000", ".5",
    "%", "答案是", "故选", "分之", "百分之", "又", "万", "亿", "十", "两", "零", "点", "负", "或",
    "不是", "是", "否", "。", "、", "年", "月", "我", "无法", "²", "½", "₂", "①", "‰", "√", "≈",
    "(A) ", "option B", " is correct", " is wrong", "yes", "no, ", "maybe ", "because ",
    "I don't know", ", but ", "1990", "May ", "over ", "about ", "between ", "n't ", "Ana ", "Lima",
    "Dr. ", " (or ", "nebo ", "neni ", "Confidence: ", "<think>", "</think>", "[THINK]", "<|end|>",
    "```", "~~~", "[Python]", "[/Python]", "[Java]", "[/Java]", "/*", "//", '"""', "```python\n",
    "\n```\n", "def twice(n):\n", "    return ", "import a", "class A {}\n", "@A", "lambda:",
    "\nQuestion: ", "?\n", "\nOptions:\nA. ", '{"answer": ', '"', ":\n", "(a) ", "B. No", "，",
    " would be ", "analysis", "assistantfinal", "<|channel|>", "final<|message|>", " hours ",
    "f'{1}'", "¦", "\u200b", "\u0301", "\ufdfa", "İ", "\u0663", "\u2028", "\r", "\x0c", "\x00",
]  # fmt: skip
