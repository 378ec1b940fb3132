"""What the model is told in a knowledge graph episode, and how its replies are read."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from evalsite.benchmarks.agents.dialogue import alternating
from evalsite.grading.extraction.cleaning import clean
from evalsite.util.text import fill
from runners import Message

ROUNDS = 15
RULES = f"""\
You answer a question from a knowledge graph by calling tools. An argument x is one of the \
question's entities, written by its name, or a variable. Variables are sets that the tools make. \
They are called #0, #1 and so on, in the order in which they were made. You are told a variable's \
type, but not its members.

- get_relations(x) lists the relations that lead out of x.
- get_neighbors(x, relation) makes a variable of all that the relation leads to from x. \
get_relations(x) must have listed that relation first.
- intersection(variable, variable) makes a variable of the members of both. The two must have the \
same type.
- get_attributes(variable) lists the numbers and dates that the members have. You need it only \
for a question about the largest, the earliest and the like.
- argmax(variable, attribute) makes a variable of the members with the highest value. \
get_attributes(variable) must have listed that attribute first.
- argmin(variable, attribute) does the same for the lowest value.
- count(variable) makes a variable that holds the number of members.

In each turn, think briefly, and then make one call on a line that starts with "Action:". I reply \
with an observation. Once a variable holds the answer, name it in place of a call, as in \
"Final Answer: #3". You have {ROUNDS} turns, the last answer included."""
AGREEMENT = "Understood. Give me a question."
TASK = "Question: {question}"
OBSERVATIONS = {
    "list": "[{names}]",
    "set": "variable {variable}, whose members are of type {type}",
    "number": "variable {variable}, which is a number",
    "no_action": 'Write one call after "Action:", or name a variable after "Final Answer:".',
    "no_tool": "There is no tool {name}. The tools are {tools}.",
    "arguments": "Write this call as {form}.",
    "no_entity": "{name} is neither an entity of the question nor a variable.",
    "no_variable": "{name} is not one of the variables made so far.",
    "not_a_set": "{name} is a number, which can only be the final answer.",
    "not_listed": "{tool}({subject}) has not listed {name}.",
    "types": "The two variables have different types: {first} and {second}.",
    "too_costly": "The call was stopped: {cause}.",
}

_LONGEST_CALL = 1000
_OBSERVATION = re.compile(r"Observation[*_]{0,3}:")
_FINAL = re.compile(r"final answer *+:\s*+(?:variable *+)?(#[0-9]{1,9}+)", re.IGNORECASE)
_ACTION = re.compile(r"^[ \t#>-]*+action[ 0-9]*+:\s*+(.*)", re.IGNORECASE | re.MULTILINE)
_TOOL = re.compile(r"\b(\w++)\(")
_VARIABLE = re.compile(r"\A(?:variable *)?(#[0-9]+)\Z", re.IGNORECASE)


def observation(kind: str, /, **values: str) -> str:
    return f"Observation: {fill(OBSERVATIONS[kind], **values)}"


EXAMPLE = [
    fill(
        TASK,
        question="who supplies the mills on the river anse that grind rye?\n"
        "Entities: [River Anse, Rye]",
    ),
    "Thought: I start with the mills on the river, and look for a relation that leads to them.\n"
    "Action: get_relations(River Anse)",
    observation("list", names="land.river.bridges, land.river.mills, land.river.mouth"),
    "Thought: land.river.mills is the one.\nAction: get_neighbors(River Anse, land.river.mills)",
    observation("set", variable="#0", type="trade.mill"),
    "Thought: Next I need the mills that grind rye.\nAction: get_relations(Rye)",
    observation("list", names="trade.grain.breads, trade.grain.ground_at, trade.grain.grown_at"),
    "Thought: trade.grain.ground_at should lead to mills.\n"
    "Action: get_neighbors(Rye, trade.grain.ground_at)",
    observation("set", variable="#1", type="trade.mill"),
    "Thought: The mills in question are in both #0 and #1.\nAction: intersection(#0, #1)",
    observation("set", variable="#2", type="trade.mill"),
    "Thought: Now I look for the way from these mills to their suppliers.\n"
    "Action: get_relations(#2)",
    observation("list", names="trade.mill.grains, trade.mill.river, trade.mill.suppliers"),
    "Thought: That is trade.mill.suppliers.\nAction: get_neighbors(#2, trade.mill.suppliers)",
    observation("set", variable="#3", type="trade.farm"),
    "Thought: #3 holds the farms that supply those mills.\nFinal Answer: #3",
]


def opening(question: str) -> list[Message]:
    return alternating([RULES, AGREEMENT, *EXAMPLE, fill(TASK, question=question)])


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: tuple[str, ...]  # an entity's name is spelled as in the question


def spoken_part(reply: str) -> str:
    """The reply up to any observation that the model made up."""
    return _OBSERVATION.split(reply, maxsplit=1)[0].replace("\\_", "_")


def read_reply(reply: str, entities: Iterable[str]) -> Call | str | None:
    """Read a reply as a tool call, or as the variable that is its final answer, or else None."""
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
