"""Narrowing a reply to the part that answers the question, such as a JSON reply's `answer`."""

import re

from evalsite.grading.extraction.cleaning import clean
from evalsite.grading.extraction.invented_questions import without_invented_questions
from evalsite.grading.extraction.markers import statements
from evalsite.grading.extraction.patterns import pattern


def answering_part(reply: str, question: str = "") -> str:
    """The part of a raw reply that holds the answer, without questions that the model invents."""
    reply = without_invented_questions(reply, question)
    field = _answer_field(reply)
    if field is None:
        return reply
    value, after = field
    stated = f"Answer: {value}" if value else ""  # so that no other JSON field is read
    return f"{stated}\n{after}" if any(statements(clean(after))) else stated


_STRING = r"\"(?:[^\"\\]|\\.)*+\""
_FIELD = pattern(
    r"(?is)[{,\n][ \t]*+([\"'])"
    r"(?:(?:final|correct)[_ ]?)?(?:answer|(?:最终|正确)?答案)\1 *:\s*+"
)
# Where the answer is an object, as in {"value": 18, "unit": "eggs"}.
_MEMBER = pattern(
    r"(?i)\{(?:[^{}]{0,1000}?,)??\s*+[\"'](?:(?:final_)?answer|value|result|letter|choice|option)[\"']"
    r" *:\s*+"
)
# A program's variable or a placeholder, which JSON does not have.
_NAME = pattern(r"(?i)(?!(?:true|false|null|none|nan|undefined)\b)[a-z_<.]")
_OPENS_LINE = pattern(r"(?m)^[ \t]*+(?:```\w*+ *+)?\[?\{")
_VALUE = pattern(
    rf"(?s)(?P<string>{_STRING}|'(?:[^'\\]|\\.)*+')|\[(?P<list>[^\[\]]*+)\]"
    r"|(?:[^,{}\n]|,(?=\d)|\{[^{}\n]*+\})*+"
)
_LATEX_AFTER_N = r"(?:e[qg]?|u|i|ot(?:in)?|abla|mid|[lg]eq|parallel|su[bp]seteq|exists)(?![a-z])"
_ESCAPE = pattern(rf"\\(?:([\\\"'/])|u([0-9a-fA-F]{{4}})|n(?!{_LATEX_AFTER_N}))")
_STRING_OR_BRACE = pattern(rf"(?s){_STRING}|(?P<unclosed>\")|[{{}}]")


def _answer_field(reply: str) -> tuple[str, str] | None:
    """The value of a JSON reply's last outermost `answer` field, and the text after its object."""
    # A JSON parser would refuse the raw line breaks and stray quotes that models write into
    # strings, and misread LaTeX commands as escapes.
    counted = reply.find("{")
    if counted < 0:
        return None
    start, depth, least = 0, 0, len(reply)
    for name in _FIELD.finditer(reply, counted):
        depth += reply.count("{", counted, name.end()) - reply.count("}", counted, name.end())
        counted = name.end()
        if depth <= least:  # nested fields may belong to steps
            start, least = name.end(), depth
    if not start or (_NAME.match(reply, start) and not _OPENS_LINE.search(reply, 0, start)):
        return None
    member = _MEMBER.match(reply, start)
    value = _VALUE.match(reply, member.end() if member else start)
    assert value  # it may be empty
    text = value["string"][1:-1] if value["string"] else value[0]
    if value["list"] and '"' in text:
        text = " ".join(value["list"].replace('"', "").split())
    return _ESCAPE.sub(_unescaped, text).strip(), _after_object(reply, start)


def _unescaped(escape: re.Match[str]) -> str:
    if not escape[2]:
        return escape[1] or "\n"
    code = int(escape[2], 16)
    return "" if 0xD800 <= code <= 0xDFFF else chr(code)  # half a character cannot be stored


def _after_object(reply: str, start: int) -> str:
    depth = 1
    for token in _STRING_OR_BRACE.finditer(reply, start):
        if token["unclosed"]:
            break
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            return reply[token.end() :]
    return ""
