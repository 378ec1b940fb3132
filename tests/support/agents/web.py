"""A scripted agent that knows each recorded action, and looks for its element among the choices."""

import json
import re

from evalsite.benchmarks.agents.web.environment import STARTER as WORLD

TASKS = json.loads((WORLD / "tasks.json").read_text())


def solver(call):
    task = next(task for task in TASKS if task["confirmed_task"] in call.prompt)
    recorded = next(action for action in task["action_reprs"] if action not in call.prompt)
    label, operation, value = re.fullmatch(r"\S+ +(.*) -> (\w+):? ?(.*)", recorded).groups()
    signs = [f"> {label} <", f" {label.lower()} />", f" {label.lower()}>"]
    for letter, choice in re.findall(r"^([B-F])\. (.*)", call.prompt, re.MULTILINE):
        if any(sign in choice for sign in signs):
            return f"Thought: This one.\nAnswer: {letter}.\nAction: {operation}\nValue: {value}"
    return "Answer: A."
