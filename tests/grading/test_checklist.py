"""Reading a row's criteria, and a judge's verdicts on them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.datasets.answer_keys.criteria import read_criteria
from evalsite.datasets.cells import BadRow
from evalsite.grading.checklist import read_verdicts

MARK = "0123456789ab"


@pytest.mark.parametrize(
    "cell",
    [
        "Is polite\r\n\r\n2.5 stars, or more",
        "- Is polite\n- 2.5 stars,\n  or more",
        "    - Is polite\n    - 2.5 stars, or more",
        "• Is polite\n•2.5 stars, or more",
        "- [ ] Is polite\n- [x] 2.5 stars, or more",
        "1. Is polite\n2) 2.5 stars, or more",
        "1、Is polite；2、2.5 stars, or more",
        "(1) Is polite (2) 2.5 stars, or more",
        '["Is polite", "2.5 stars, or more", "Is polite"]',
        "['Is polite', '2.5 stars, or more']",
        ["Is polite", None, " 2.5 stars, or more"],
    ],
)
def test_criteria_in_any_usual_form_are_the_same(cell):
    assert read_criteria(cell) == ["Is polite", "2.5 stars, or more"]


@pytest.mark.parametrize(
    ("cell", "criteria"),
    [
        ("It must not:\n- swear\n- guess", ["It must not: swear", "It must not: guess"]),
        ("Musts:\n- greet\nNever:\n- swear", ["Musts: greet", "Never: swear"]),
        ("Is polite\n- Is short\nIs right", ["Is polite", "Is short", "Is right"]),
        ("Has steps:\n1. Opens\n   - with a greeting", ["Has steps: Opens - with a greeting"]),
        ("Names step 1. Then step 2. Is short", ["Names step 1. Then step 2. Is short"]),
        ("[Tone] Is polite; is short", ["[Tone] Is polite; is short"]),
        (None, []),
    ],
)
def test_headings_nested_items_and_lookalikes(cell, criteria):
    assert read_criteria(cell) == criteria


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ('["Is polite", ', "not valid JSON"),
        ([{"text": "Is polite"}], "criterion is an object"),
        (list(map(str, range(31))), "up to 30"),
    ],
)
def test_unusable_criteria_are_the_rows_error(cell, cause):
    with pytest.raises(BadRow, match=cause):
        read_criteria(cell)


@pytest.mark.parametrize(
    "text",
    [
        "1. It greets.\nVerdict 1: yes\n\n2. It is long.\nVerdict 2: no",
        "- **Verdict 1:** Yes.\n- **Verdict #2**: NOT MET",
        "It greets. Verdict 1: yes (met)\nIt is long. Verdict 2: “no”",
        "有问候。\n判定1：是\n太长。\n判定 2：否（不满足）",
        "1. It apologizes. Verdict: 1, yes\n2. It gives a date. Verdict: 2, no",
        "判定：1，是\n判定：2：否",
        "判定第1条：满足\n判定 ２：不满足。",
        "Verdict 2: no\nVerdict 1: yes\n\nIn sum:\nVerdict 1: yes\nVerdict 2: no",
    ],
)
def test_readable_verdicts(text):
    assert read_verdicts(text, 2) == [True, False]


@pytest.mark.parametrize(
    "text",
    [
        "Verdict 1: yes",
        "Verdict 1: yes\nVerdict 2: no\nVerdict 3: no",
        "Verdict 0: yes\nVerdict 1: no",
        "Verdict 1: yes\nVerdict 2: partly",
        "Verdict 1: yes\nVerdict 2: yes or no",
        "Verdict 1: yes\nVerdict 2: yes (not met)",
        "Verdict 1: yes\nVerdict 2: no\nVerdict 2: yes",
        'Verdict 1: yes\nThe reply says "Verdict 2: yes"',
        "判定 1：是\n判定 2：是否",
        "Verdict N: yes\nVerdict N: no",
        "Verdict: 1\nVerdict: 2",
    ],
)
def test_unreadable_verdicts(text):
    assert read_verdicts(text, 2) is None


@given(
    st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=12),
    st.sampled_from([" %s", " (%s)", " [code: %s]", "，代码：%s", " `%s`."]),
)
def test_with_a_mark_no_quoted_verdict_counts(verdicts, form):
    def lines(which, ending):
        said = enumerate((pair[which] for pair in verdicts), 1)
        return "".join(f"Verdict {n}: {'yes' if met else 'no'}{ending}\n" for n, met in said)

    own, quoted = lines(0, form % MARK), lines(1, "") + lines(1, " ffffffffffff")
    assert read_verdicts(quoted + own + quoted, len(verdicts), MARK) == [v for v, _ in verdicts]
    assert read_verdicts(quoted, len(verdicts), MARK) is None
