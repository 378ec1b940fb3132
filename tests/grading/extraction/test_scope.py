"""Which part of a reply is searched for the answer."""

import json

import pytest

from evalsite.grading.extraction import answering_part
from evalsite.grading.rules import grade_choice, grade_exact, grade_number, grade_yes_no

CITIES = ["Paris", "London", "Rome", "Berlin"]
# A grader, its key, and a wrong answer.
KINDS = pytest.mark.parametrize(
    ("grade", "right", "wrong"),
    [
        (grade_number, "432", "17"),
        (lambda reply, key, *asked: grade_choice(reply, key, CITIES, *asked), "C", "A"),
        (grade_yes_no, "yes", "no"),
        (grade_exact, "Lima", "Quito"),
    ],
    ids=["number", "choice", "yes_no", "exact"],
)


def json_replies(mentioned, answer):
    reasoning = f'So the answer is {mentioned}.\nAnswer: {mentioned}\n"answer": "{mentioned}" }}'
    return [
        json.dumps({"reasoning": reasoning[:-2], "answer": answer}, indent=4),
        json.dumps({"answer": answer, "reasoning": reasoning}),
        json.dumps({"Final Answer": answer, "steps": [{"answer": mentioned}]}, indent=1),
        json.dumps({"答案": answer, "理由": f"答案是{mentioned}"}, ensure_ascii=False),
        str({"answer": answer, "why": f"The answer is {mentioned}"}),
        f'Here:\n```json\n{{\n"reasoning": "\\sqrt{{2}} is "odd".\nThe answer is {mentioned}.",\n'
        f'"answer": {json.dumps(answer)}\n}}\n```\nI hope that ({mentioned}) was clear.',
    ]


@KINDS
def test_the_answer_field_of_json_is_the_answer(grade, right, wrong):
    for reply in json_replies(wrong, right):
        assert grade(reply, right).score == 1, reply
    for answer in (wrong, "undefined", "", None):
        for reply in json_replies(right, answer):
            assert grade(reply, right).score == 0, reply


@KINDS
def test_an_answer_stated_after_the_json_replaces_it(grade, right, wrong):
    assert grade(f'{{"answer": "{wrong}"}}\nThat was hasty.\nAnswer: {right}', right).score == 1


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (r'"\frac{1}{2} \neq x"', r"\frac{1}{2} \neq x"),
        (r'"\\frac{\u03c0}{2}"', r"\frac{π}{2}"),
        ("1,250.5", "1,250.5"),
        ('["B"]', "B"),
        ("[0, 1]", "[0, 1]"),
        ("true", "true"),
        (r'"18\nbecause 2 \nu"', "18\nbecause 2 \\nu"),
        ('{"unit": "eggs", "value": 18}', "18"),
        ('{"letter": "B", "text": "copper"}', "B"),
        ('{"eggs": 20}', '{"eggs": 20}'),
    ],
)
def test_a_field_is_read_as_its_writer_meant_it(written, read):
    assert answering_part(f'{{"answer": {written}, "sure": 9}}') == f"Answer: {read}"


def test_a_dictionary_in_a_program_is_no_json_reply():
    assert grade_number('```python\nout = {"answer": total}\n```\nThis prints 18.', "18").score == 1


def test_a_key_may_itself_be_json():
    assert grade_exact('{"answer": 1, "unit": "m"}', '{"answer": 1, "unit": "m"}').score == 1


FURTHER = [
    "\n\nQuestion:\nWhat is the tallest tree?\nOptions:\nA. Oak\nB. Fir\nAnswer: {}",
    "\n\nQ: How many legs has a crab?\nA: Let's think step by step. The answer is {}.",
    " Question: Name a tree. Answer: {}",
    "\n\n**Question 2:** A crab walks.\n**Answer:** {}\n\n**Question 3:** A dog",
    "\n\n### Problem\nFind the tallest tree.\n### Answer\n{}",
    "\n\nThe following are multiple choice questions about law.\n\nA man sues. The answer is {}.",
    "\nHuman: And a crab?\nAssistant: The answer is {}.",
    "<|endoftext|>A crab walks. The answer is {}.",
    "\n\nHere's another question:\nWho planted the oak?\nThe answer is {}.",
    "\n\n问题：螃蟹有几条腿？\n答案：{}",
]
UNHEADED = [
    "\n\nWhich of these is a tree that grows tall?\n(A) Oak\n(B) Fir\nThe answer is {}.",
    "\n\nHow many legs has a crab?\nAnswer: {}",
    "\n\nHow many legs has a crab? The answer is {}.",
    "\nWhich gas is lightest? (A) hydrogen (B) helium\nThe answer is {}.",
    "\n\n2. The lightest gas is\nA. H\nB. He\nAnswer: {}",
    "\n\n最轻的气体是（ ）\nA. 氢\nB. 氦\n答案：{}",
    "\n\nThe tallest tree is the\nOptions:\nA. Oak\nB. Fir\nAnswer: {}",
]
ASKED = "What is on the third card?"


@KINDS
def test_a_question_that_the_model_invents_is_not_graded(grade, right, wrong):
    stated = ["The answer is {}.", "It is plain.\nAnswer: {}", f"Question: {ASKED}\nAnswer: {{}}"]
    replies = [first + then for first in stated for then in FURTHER + UNHEADED]
    replies += ["{}" + then for then in FURTHER if then[0] != " "]
    for reply in replies:
        assert grade(reply.format(right, wrong), right, ASKED).score == 1, reply
        assert grade(reply.format(wrong, right), right, ASKED).score == 0, reply


@KINDS
@pytest.mark.parametrize(
    "reply",
    [
        "Sure!\n\nQuestion: What does card three show?\nAnswer: {right}",
        "Given: a row of cards.\nQuestion: Which is third?\nAnswer: {right}",
        "- 5 cards\n- so 2 + 1 = 3\n**Question:** Third card shows?\nAnswer: {right}",
        "Answer: Let's think.\nQ: What is on the first?\nAnswer: {wrong}\nFinal answer: {right}",
        "Q1: What is on the first?\nAnswer: {wrong}\nQ2: And two further?\nAnswer: {right}",
        "What is on the first?\nAnswer: {wrong}\nWhat lies two further?\nAnswer: {right}",
        "Question: What is a crab?\nAnswer: {wrong}\n\nQuestion: {asked}\nAnswer: {right}",
        "Answer: {wrong}\nWait, let me reread.\nQuestion: {asked}\nAnswer: {right}",
        "Answer: {wrong}\nBut were the cards shuffled?\nAnswer: {right}",
        "Answer: {wrong}\nCorrection: I skipped one.\nQuestion: which lies next?\nAnswer: {right}",
        "The answer is the one that lies next.\nOptions:\nA. Oak\nB. Fir\nAnswer: {right}",
        "Answer: {wrong}\nIs that right?\nAnswer: {right}",
        "Answer: {wrong}\nProblem: that is the second card.\nAnswer: {right}",
    ],
)
def test_questions_in_the_working_end_nothing(grade, right, wrong, reply):
    assert grade(reply.format(right=right, wrong=wrong, asked=ASKED), right, ASKED).score == 1


def test_working_with_no_marker_ends_at_an_invented_question():
    reply = "She has 9 eggs.\nSo she earns 9 * 2 = 18.\n\nQuestion: What is 2 + 3?\nAnswer: 5"
    assert grade_number(reply, "18").score == 1
    for first in ("C", "Many cities are old. The oldest of these is C. Rome."):
        for then in (FURTHER[0], UNHEADED[0]):
            assert grade_choice(first + then.format("A"), "C", CITIES).score == 1


@pytest.mark.parametrize(
    "reply",
    [
        "Half: 6 * 2 = 12.\n\n**Question: how many after adding six?**\n12 + 6 = 18\n\nAnswer: 18",
        "Each box: 3 * 3 = 9.\n\n**Problem:** find the total.\n\n2 × 9 = 18\n\n**Answer: 18**",
        "每箱 3×3=9 个。\n问：两箱有多少个？\n9×2=18\n答：18个。",
        "So 9 * 2 = 18.\n\nQuestion: Tom loses 3 of 18 pens. How many remain?\n18 - 3 = 15",
    ],
)
def test_a_question_that_takes_up_the_last_result_is_a_step_unless_it_states_it(reply):
    assert grade_number(reply, "18", ASKED).score == 1


def test_a_reply_may_list_the_options_again_before_it_chooses():
    reply = "The answer is Paris.\nOptions:\nA. Paris\nB. London\nNo: the answer is (B)."
    assert grade_choice(reply, "B", CITIES).score == 1


def test_a_run_grades_what_the_model_answered(board, api):
    replies = {
        "First?": "The answer is (C). Let's break down the options:\n\nA. No.\n\nB. No.\n\nC. Yes.",
        "Second?": "The correct statement is C. lead",
        "Third?": "The answer is (C).\n\nQuestion: Which gas is lightest?\nThe answer is (A).",
        "Fourth?": "analysisThe answer is (B). Hmm, wait.assistantfinalA",
        "Fifth?": "(a) The speed is 900 rpm. (b) The torque is twice as large.",
    }
    options = ["iron", "copper", "lead", "iron"]
    keys = zip(replies, "CCCDA", strict=True)
    rows = [
        {"id": text[:-1], "question": text, "options": options, "answer": k} for text, k in keys
    ]
    board.write_rows("metals.jsonl", rows)
    api.models["a"] = lambda call: replies[call.prompt.partition("\n")[0]]
    entry = {"kind": "choice", "file": "metals.jsonl"}
    board.configure(models={"a": api.entry()}, benchmarks={"metals": entry})
    board("run")
    found = {answer["id"]: (answer["extracted"], answer["score"]) for answer in board.answers()}
    assert found == dict.fromkeys(["First", "Second", "Third"], ("C", 1)) | {
        "Fourth": ("A", 1),
        "Fifth": (None, 0),
    }
