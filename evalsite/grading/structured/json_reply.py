"""Grading the JSON value in a reply, against a key or a JSON Schema."""

from evalsite.core.bilingual import bilingual
from evalsite.core.description import Mean, Metric
from evalsite.core.grade import Grade
from evalsite.grading.structured.schemas import read_schema
from evalsite.grading.structured.values import difference, find_json, read_json, written

METRICS: list[Metric] = [
    Mean(name=name, title=title, measure=name, factor=100)
    for name, title in {
        "valid_json": bilingual("Valid JSON", "JSON 合法"),
        "only_json": bilingual("Nothing but JSON", "仅含 JSON"),
    }.items()
]
TRANSLATIONS = {
    "valid_json": "JSON 合法",
    "only_json": "仅含 JSON",
    "invalid_json": "JSON 不合法",
    "wrong_value": "值不正确",
    "breaks_schema": "不符合 Schema",
}
WITHOUT_JSON = {"valid_json": 0, "only_json": 0}


def grade_json(reply: str, key: str, schema: str | None) -> Grade:
    """Grade the one JSON value of a reply.

    Args:
        reply: The reply, without its reasoning.
        key: The right value as JSON text, or "" if any value that fits the schema is right.
        schema: A JSON Schema as text. It counts only without a key, which is known to fit it.
    """
    texts, rule = find_json(reply)
    if not texts:
        return Grade(0, "unparsed", rule="no_json", measures=WITHOUT_JSON)
    try:
        value, *others = map(read_json, texts)
    except ValueError as error:
        reasons = bilingual(
            "The JSON is invalid: {cause:quote}.", "JSON 不合法：{cause}。", "check", cause=error
        )
        return Grade(0, "unparsed", "invalid_json", reasons=reasons, measures=WITHOUT_JSON)
    if any(difference(other, value) for other in others):
        return Grade(0, "unparsed", rule="several_values", measures=WITHOUT_JSON)
    if key:
        label, problem = "wrong_value", difference(value, read_json(key))
    else:
        assert schema, "a row has an answer or a schema"
        label, problem = "breaks_schema", read_schema(schema).violation(value)
    return Grade(
        float(problem is None),
        label=label if problem else None,
        extracted=written(value),
        rule=rule,
        reasons=problem,
        measures={"valid_json": 1, "only_json": int(rule == "json_alone")},
    )
