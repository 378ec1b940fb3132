"""Reading a call or a final answer from a reply."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from evalsite.grading.extraction.cleaning import clean

_LONGEST_CALL = 1000
_OBSERVATION = re.compile(r"Observation[*_]{0,3}:")
_FINAL = re.compile(r"final answer *+:\s*+(?:variable *+)?(#[0-9]{1,9}+)", re.IGNORECASE)
_ACTION = re.compile(r"^[ \t#>-]*+action[ 0-9]*+:\s*+(.*)", re.IGNORECASE | re.MULTILINE)
_TOOL = re.compile(r"\b(\w++)\(")
_VARIABLE = re.compile(r"\A(?:variable *)?(#[0-9]+)\Z", re.IGNORECASE)


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: tuple[str, ...]  # an entity's name is spelled as in the question


def spoken_part(reply: str) -> str:
    """The reply up to any observation that the model made up."""
    return _OBSERVATION.split(reply, maxsplit=1)[0].replace("\\_", "_")


def read_reply(reply: str, entities: Iterable[str]) -> Call | str | None:
    """A call, or the variable that is the final answer."""
    text = clean(reply)
    if final := _FINAL.search(text):
        return final[1]
    action = _ACTION.search(text)
    return read_call(action[1][:_LONGEST_CALL], entities) if action else None


def read_call(line: str, entities: Iterable[str]) -> Call | None:
    if not (tool := _TOOL.search(line)):
        return None
    rest, arguments = line[tool.end() :], []
    # Only a first argument can be an entity, whose name may hold commas and brackets.
    for name in sorted(entities, key=len, reverse=True):
        spelled = re.escape(clean(name).strip())
        if found := re.match(rf" *+[\"']?{spelled}[\"']? *+(?:,|(?=\)))", rest, re.IGNORECASE):
            rest, arguments = rest[found.end() :], [name]
            break
    inside, bracket, _ = rest.partition(")")
    if not bracket:
        return None
    if inside.strip():
        arguments += [_VARIABLE.sub(r"\1", part.strip(" \"'")) for part in inside.split(",")]
    return Call(tool[1].lower(), tuple(arguments))
