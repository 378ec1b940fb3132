"""Scripted agents for `agentbench-os`."""

import shlex

from evalsite.benchmarks.agents.operating_system import tasks
from evalsite.benchmarks.agents.operating_system.actions import OPENING
from evalsite.benchmarks.agents.operating_system.root import PATH


def bash(commands):
    return f"Think: I will run this.\n\nAct: bash\n\n```bash\n{commands}\n```"


def observations(call):
    return [message["content"] for message in call.body["messages"][len(OPENING) + 1 :: 2]]


def in_turn(*replies):
    """Gives these replies in order. One that is a function gets the last line printed."""

    def agent(call):
        seen = observations(call)
        reply = replies[min(len(seen), len(replies) - 1)]
        return reply(seen[-1].split("\n")[-1]) if callable(reply) else reply

    return agent


def answer(text):
    return f"Act: answer({text})"


def running_example(question):
    """An agent for one task: it runs the example, and answers with the last line printed."""
    task = tasks.ShellTask.of(question)
    if not task.example or not task.example.code:
        return in_turn("Act: finish")
    # Examples may call `exit`, and expect the plain PATH. Only a subshell sees what `start` set.
    code = shlex.quote(task.example.code)
    command = f"(eval {code})" if task.start else f"PATH={PATH} bash -c {code}"
    return in_turn(bash(f"{command} 2>/dev/null"), answer)


def solver(split="test"):
    """Of tasks that share their wording, the examples do the same."""
    agents = {question.text: running_example(question) for question in tasks.questions(split)}

    def agent(call):
        task = call.body["messages"][len(OPENING) - 1]["content"].partition("\n\n")[2]
        return agents[task](call)

    return agent
