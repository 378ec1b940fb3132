"""The rules of the kinds `json` and `tools`, and the reading of their keys."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.core.answer import Answer
from evalsite.core.grade import HarnessError
from evalsite.datasets.answer_keys.checks import calls_key, json_key
from evalsite.datasets.cells import BadRow
from evalsite.grading import text_match
from evalsite.grading.replies.symptoms import MOST, ONE, asked_in, symptom_of
from evalsite.grading.structured.json_reply import grade_json
from evalsite.grading.structured.tool_calls import ExpectedCall, grade_by_key, grade_calls
from runners import Reply
from runners.openai_form import tool_call

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text()
VALUES = st.recursive(SCALARS, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=8)
OBJECTS = st.dictionaries(st.text(), VALUES, min_size=1, max_size=3)


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ('\ufeff {"a": 1.0}\n', "json_alone"),
        ('Here:\n```JSON\n{"a": 1}\n```\nNot {"a": 2}.', "json_block"),
        ('```python\nx = {"b": 2}\n```\n```\n{"a": 1}\n```', "json_block"),
        ('```json {"a": 1}```', "json_in_prose"),
        ('As [1] and [this](url) say, {name} gives {"a": 1}.', "json_in_prose"),
        ('In the form {"a": 0}:\n\n{\n  "a": 1\n}\n\nDone.', "json_in_prose"),
        ('结果是{"a": 1}，即{"a": 1e0}。', "json_in_prose"),
        ('{"a": 1}\n{"a": 2}', "several_values"),
        ('```json\n{"a": 2}\n```\nor\n```json\n{"a": 1}\n```', "several_values"),
        ("a is 1", "no_json"),
        ('{"a": true}', "wrong_value"),
        ('{"a": "1"}', "wrong_value"),
        ('{"a": 1, "b": null}', "wrong_value"),
        ('[{"a": 1}]', "wrong_value"),
        ('{"a": 2, "a": 1}', "invalid_json"),
        ('{"a": NaN}', "invalid_json"),
        ('{"a": 1,}', "invalid_json"),
        ('{"a": 1e999999999999999999999}', "invalid_json"),
        ('{"outer": {"a": 1},', "invalid_json"),
        ('[{"a": 1}, oops]', "invalid_json"),
        ('{"a": 1}}', "invalid_json"),
        ('{"a": 1}, "b": 2}', "invalid_json"),
        ('"outer": {"a": 1}', "invalid_json"),
        pytest.param('{"a":' * 9999 + "1" + "}" * 9999, "invalid_json", id="deep"),
    ],
)
def test_finding_and_comparing_json(reply, outcome):
    grade = grade_json(reply, '{"a": 1}', None)
    assert (grade.label or grade.rule) == outcome
    assert grade.score == outcome.startswith("json_")
    assert (grade.status == "unparsed") == (not grade.score and outcome != "wrong_value")


@pytest.mark.parametrize(
    ("reply", "key", "reasons"),
    [
        ("12345678901234567890.0", "12345678901234567890", None),
        ("9007199254740993", "9007199254740992", "The value of $ is 9007199254740993, and"),
        ("[2, 1]", "[1, 2]", "The value of $[0] is 2, and should be 1."),
        ('{"a": [1]}', '{"a": []}', "The length of $.a is 1, and should be 0."),
        ("{}", '{"a b": null}', '$["a b"] is missing.'),
        ('"\\ud83d"', '"Oslo"', 'The value of $ is "\ufffd", and should be "Oslo".'),
    ],
)
def test_the_reasons_name_the_first_difference(reply, key, reasons):
    found = grade_json(reply, key, None).reasons
    assert found.startswith(reasons) if reasons else found is None


@given(
    OBJECTS, st.sampled_from(["%s", "Sure:\n```json\n%s\n```", "See [1]: %s. Bye"]), st.booleans()
)
def test_a_value_equals_itself_however_it_is_written(value, wrapper, is_indented):
    text = json.dumps(value, indent=2 if is_indented else None, sort_keys=True)
    assert grade_json(wrapper % text, json_key({"answer": value}).reference, None).score == 1


@given(OBJECTS, st.data())
def test_no_part_of_cut_json_passes_for_a_value(value, data):
    text = json.dumps(value)
    cut = text[: data.draw(st.integers(1, len(text) - 1))]
    assert grade_json(f"Here: {cut}", "", "{}").status == "unparsed"


@given(st.text('{}[]",:\\ \n`1ae-'))
def test_any_reply_gets_a_grade(reply):
    assert grade_json(reply, '{"never": true}', None).score == 0


TREE = {"$schema": "http://json-schema.org/draft-07/schema#", "items": {"$ref": "#"}}
ONLY_X = {"patternProperties": {"^x": {"type": "integer"}}, "additionalProperties": False}


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"type": "integer"}, "1.0", "true"),
        ({"const": None}, "null", "0"),
        ({"multipleOf": 0.01}, "19.99", "19.999"),
        (TREE | {"multipleOf": 0.01}, "[[19.99]]", "[[0.001]]"),
        ({"pattern": r"^\p{Han}+$"}, '"你好"', '"hi"'),
        ({"format": "date"}, '"2024-02-29"', '"2023-02-29"'),
        ({"format": "date-time"}, '"2024-02-29T10:00:00Z"', '"2024-02-29"'),
        (ONLY_X, '{"x1": 1}', '{"y": 1}'),
        (ONLY_X, "{}", '{"x1": "1"}'),
        ({"$ref": "#/$defs/n", "$defs": {"n": {"type": "number"}}}, "1", "[]"),
        ({"type": "json_schema", "json_schema": {"name": "n", "schema": ONLY_X}}, "{}", '{"y": 1}'),
    ],
)
def test_schemas(schema, valid, invalid):
    text = json_key({"schema": schema}).details["schema"]
    assert grade_json(valid, "", text).score == 1
    assert grade_json(invalid, "", text).label == "breaks_schema"


@pytest.mark.parametrize(
    "schema", [{"pattern": "^(a|aa)+$"}, {"patternProperties": {"^(a|aa)+$": {}}}]
)
def test_a_catastrophic_pattern_in_a_schema_gives_no_score(schema, monkeypatch):
    monkeypatch.setattr(text_match, "SECONDS_PER_SEARCH", 0.01)
    text = "a" * 80 + "b"
    with pytest.raises(HarnessError, match="Simplify"):
        grade_json(json.dumps(text if "pattern" in schema else {text: 1}), "", json.dumps(schema))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({}, "the answer is empty"),
        ({"answer": "Oslo"}, "not valid JSON"),
        ({"answer": "[" * 70 + "]" * 70}, "64 levels"),
        ({"answer": "1", "schema": '{"type": "string"}'}, "does not fit the row's schema"),
        ({"schema": '{"type": "text"}'}, r"no valid JSON Schema at \$.type"),
        ({"schema": '{"pattern": "("}'}, "no regular expression"),
        ({"schema": '{"name": "string"}'}, "any value would pass"),
        ({"schema": "[1]"}, "must be an object"),
        ({"schema": '{"$ref": "#"}'}, "without end"),
        ({"schema": '{"items": {"$ref": "#/$defs/gone"}}'}, "not within it"),
    ],
)
def test_an_unusable_json_key_is_the_rows_error(cells, cause):
    with pytest.raises(BadRow, match=cause):
        json_key(cells)


def test_a_reference_to_another_file_is_not_followed(tmp_path):
    (tmp_path / "other.json").write_text('{"type": "string"}')
    with pytest.raises(BadRow, match="Nothing is fetched"):
        json_key({"schema": {"items": {"$ref": (tmp_path / "other.json").as_uri()}}})


@pytest.mark.parametrize(
    ("reply", "key", "system", "needed"),
    [
        ('{"error": "rate limit exceeded"}', '{"error": "bad date"}', "", None),
        ('{"status": "timeout", "code": 1}', "", "Reply in JSON.", None),
        ('{"error": "no date given"}', "", 'Reply in JSON, or with {"error": ...}.', None),
        ('{"error": "no date given"}', '{"date": 1}', "", MOST),
        ('{"error": {"message": "upstream timed out"}}', '{"date": 1}', "", ONE),
        ('{"error": "rate limit exceeded"}', "42", "", ONE),
    ],
)
def test_json_that_was_asked_for_is_no_sign_of_a_broken_server(reply, key, system, needed):
    prompt = [{"role": "system", "content": system}, {"role": "user", "content": "When?"}]
    found = symptom_of(Reply(reply), asked_in(prompt), key)
    assert (found and found.questions_needed) == needed


BOOKING = {
    "type": "object",
    "properties": {
        "city": {"type": "string"},
        "nights": {"type": "integer", "default": 1},
        "room": {"enum": ["single", "double"]},
        "guests": {"type": "array", "items": {"$ref": "#/$defs/guest"}},
    },
    "required": ["city"],
    "$defs": {"guest": {"properties": {"name": {}, "adult": {"default": True}}}},
}
TOOLS = [{"function": {"name": "book", "parameters": BOOKING}}, {"function": {"name": "help"}}]
OSLO = {"city": "Oslo"}


def answer_of(*calls):
    return Answer("", tool_calls=[tool_call("", name, arguments) for name, arguments in calls])


@pytest.mark.parametrize(
    ("key", "given", "is_right"),
    [
        (OSLO, {"city": " ＯＳＬＯ"}, True),
        (OSLO, {"city": "Oslo, Norway"}, False),
        (OSLO, OSLO | {"nights": 1.0}, True),
        (OSLO | {"nights": 1}, OSLO, True),
        (OSLO, OSLO | {"nights": 2}, False),
        (OSLO, OSLO | {"nights": True}, False),
        (OSLO, OSLO | {"nights": None}, False),
        (OSLO | {"nights": 2}, OSLO | {"nights": "2"}, False),
        (OSLO, OSLO | {"room": None}, True),
        (OSLO, OSLO | {"room": "single"}, False),
        (OSLO | {"room": "single"}, OSLO | {"room": "Single"}, False),
        (OSLO, OSLO | {"pets": None}, False),
        (
            OSLO | {"guests": [{"name": "A"}]},
            OSLO | {"guests": [{"name": "A", "adult": True}]},
            True,
        ),
        (None, {"city": "Anywhere"}, True),
        (None, {"nights": 2}, False),
    ],
)
def test_arguments(key, given, is_right):
    written = calls_key({"name": "book", "arguments": key}, TOOLS)
    grade = grade_by_key(answer_of(("book", given)), written, TOOLS)
    assert grade.label == ("right_call" if is_right else "wrong_arguments")
    assert (grade.score, grade.reasons is None) == (is_right, is_right)


@pytest.mark.parametrize(
    ("answer", "label"),
    [
        (answer_of(("help", ""), ("book", OSLO)), "right_call"),
        (answer_of(("book", OSLO)), "missing_call"),
        (answer_of(("book", OSLO), ("book", OSLO), ("help", "")), "extra_call"),
        (answer_of(("book", OSLO), ("Help", "")), "wrong_tool"),
        (answer_of(("book", "[1]"), ("help", "")), "invalid_arguments"),
        (answer_of(("book", '{"city":' + "[" * 900 + "]" * 900 + "}")), "invalid_arguments"),
        (Answer('<tool_call>{"name": "bo'), "call_as_text"),
        (Answer('{"name": "book", "arguments": {}}'), "call_as_text"),
        (Answer("I could book that."), "no_call"),
    ],
)
def test_labels_tell_the_mistakes_apart(answer, label):
    key = calls_key([{"name": "book", "arguments": OSLO}, {"name": "help"}], TOOLS)
    assert grade_by_key(answer, key, TOOLS).label == label
    assert grade_by_key(answer, "[]", TOOLS).score == (label == "no_call")


@given(st.lists(st.sets(st.integers(0, 3), min_size=1), min_size=1, max_size=4), st.data())
def test_calls_pair_off_in_any_order_even_where_keys_overlap(allowed, data):
    expected = [
        ExpectedCall("f", lambda given, each=each: None if given["n"] in each else "No.")
        for each in allowed
    ]
    made = data.draw(st.permutations([data.draw(st.sampled_from(sorted(a))) for a in allowed]))
    for numbers, score in ((made, 1), ([9, *made[1:]], 0)):
        answer = answer_of(*(("f", {"n": n}) for n in numbers))
        assert grade_calls(answer, expected, ["f"]).score == score


IN_OPENAI_FORM = {"type": "function", "function": {"name": "book", "arguments": json.dumps(OSLO)}}


@pytest.mark.parametrize(
    "cell",
    [
        '[{"name": "book", "arguments": {"city": "Oslo"}}]',
        "{'name': 'book', 'args': {'city': 'Oslo'}}",
        [IN_OPENAI_FORM],
        {"role": "assistant", "content": None, "tool_calls": [IN_OPENAI_FORM | {"id": "c"}]},
        {"type": "tool_use", "id": "c", "name": "book", "input": OSLO},
    ],
)
def test_a_key_in_any_usual_form_is_the_same(cell):
    assert json.loads(calls_key(cell, TOOLS)) == [{"name": "book", "arguments": OSLO}]


@pytest.mark.parametrize(
    ("cell", "tools", "cause"),
    [
        ("[]", [], "offers no tools"),
        ({"name": "bok"}, TOOLS, "not among the row's `tools`. Did you mean"),
        ({"name": "book", "argument": OSLO}, TOOLS, "has the key 'argument'"),
        ({"name": "book", "arguments": OSLO | {"night": 2}}, TOOLS, "does not take"),
        ({"name": "book", "arguments": {"city": 5}}, TOOLS, "does not fit the tool"),
        ({"name": "book", "arguments": [1]}, TOOLS, "are no object"),
        ({"book": OSLO}, TOOLS, "no list of tool calls"),
        ("[]", [{"function": {"name": "f", "parameters": {"required": 1}}}], "the tool f is no"),
    ],
)
def test_an_unusable_key_of_calls_is_the_rows_error(cell, tools, cause):
    with pytest.raises(BadRow, match=cause):
        calls_key(cell, tools)
