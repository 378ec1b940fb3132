"""An agent that knows the solutions of knowledge graph questions, and graphs on which they work."""

import json
import re
from itertools import count

from evalsite.benchmarks.agents.knowledge_graph.environment import STARTER
from tests.support.needs import shared

NAMESPACE = "http://rdf.freebase.com/ns/"


def official_tasks(name="std"):
    return json.loads(shared(f"data/agentbench/data/knowledgegraph/{name}.json").read_bytes())


def starter_tasks():
    return json.loads((STARTER / "questions.json").read_bytes())


def _calls(task):
    return [re.split("[(,]", action.removesuffix(")")) for action in task["actions"]]


def solver(tasks):
    """It makes a task's own calls, with the entities' names in place of their ids."""

    def reply(call):
        texts = [message["content"] for message in call.body["messages"]]
        # The question is the last one asked, unless trimming has moved it into the first message.
        asked = max(n for n, text in enumerate(texts) if "\nEntities: [" in text)
        task = next(task for task in tasks if f"Question: {task['question']}\n" in texts[asked])
        done = re.match(r"Step (\d+)", texts[-2]) if asked < len(texts) - 1 else None
        step, calls = int(done[1]) + 1 if done else 0, _calls(task)
        if step == len(calls):
            return f"Final Answer: {re.search('#[0-9]+', call.prompt)[0]}"
        names = {entity: name for name, entity in task["entities"].items()}
        tool, *arguments = calls[step]
        return f"Step {step}\nAction: {tool}({', '.join(names.get(a, a) for a in arguments)})"

    return reply


def triple(subject, predicate, value):
    term = value if isinstance(value, int) else f"<{NAMESPACE}{value}>"
    return f"<{NAMESPACE}{subject}> <{NAMESPACE}{predicate}> {term} .\n"


def graph_for(tasks):
    """Turtle, built backwards from each key, with decoys that a wrong tool would let through."""
    fresh = (f"m.made_{number}" for number in count())
    lines = []

    def give(made, variable, members):
        tool, source, *rest = made[int(variable[1:])]
        if tool == "get_neighbors":
            node = next(fresh) if source.startswith("#") else source
            lines.extend(triple(node, rest[0], member) for member in members)
            if node != source:
                give(made, source, [node])
        elif tool == "intersection":
            for side in (source, rest[0]):
                give(made, side, [*members, next(fresh)])
        elif tool == "count":
            give(made, source, [next(fresh) for _ in range(int(members[0]))])
        else:
            decoy, best = next(fresh), 10 if tool == "argmax" else 8
            lines.extend(triple(member, rest[0], best) for member in members)
            lines.append(triple(decoy, rest[0], 9))
            give(made, source, [*members, decoy])

    # Some questions are the same but for their words.
    for task in {str(task["actions"]): task for task in tasks}.values():
        made = [call for call in _calls(task) if call[0] not in ("get_relations", "get_attributes")]
        give(made, f"#{len(made) - 1}", [answer["answer_argument"] for answer in task["answer"]])
        lines += [triple(e, "type.object.type", "common.topic") for e in task["entities"].values()]
    return "".join(lines)
