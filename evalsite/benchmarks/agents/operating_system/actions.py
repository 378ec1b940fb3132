"""What the model is told in a shell episode, and how its replies are read."""

import re
from dataclasses import dataclass
from typing import Literal

from evalsite.benchmarks.agents.operating_system.machine import CommandResult
from evalsite.grading.code.fences import fenced_blocks
from evalsite.grading.extraction import clean
from evalsite.util.text import fill, printable

LONGEST_OUTPUT, CUT_TO = 800, 780

OPENING = (
    """You work at the bash shell of a Debian Linux machine that has no network. I give you a \
task: a question about the machine, or a change to make to it. You have {rounds} turns.

Begin each turn with "Think:" and your plan. Then take exactly one of three actions.

To run commands, write "Act: bash" and put them in a bash code block. The shell stays the same \
from turn to turn. Commands must not wait for input. Long output is cut, so ask for little.

To answer a question, write "Act: answer(...)" with nothing but the value between the \
parentheses, such as a number or a name.

When you have made a change and there is nothing to answer, write "Act: finish".

The first task: how many accounts on this machine have bash as their shell?""",
    """Think: The shell is the last field of /etc/passwd. I will look at the file.

Act: bash

```bash
cat /etc/passwd
```""",
    """The shell printed:

root:x:0:0:root:/root:/bin/bash
daemon:x:1:1:daemon:/usr/sbin:/usr/sbin/nologin
bin:x:2:2:bin:/bi
[The rest of the output is cut.]""",
    """Think: I did not see all of it. Counting the lines will print less.

Act: bash

```bash
grep -c '/bash$' /etc/passwd
```""",
    "The shell printed:\n\n3",
    "Think: Three accounts use bash.\n\nAct: answer(3)",
    "That is right. The next task is on a fresh machine:\n\n{task}",
)
OBSERVATIONS = {
    "output": "The shell printed:\n\n{output}",
    "empty": "The shell printed nothing.",
    "cut": "[The rest of the output is cut.]",
    "timeout": "[The command was interrupted after {seconds} seconds.]",
    "flood": "[The command was interrupted, because it printed too much.]",
    "new_shell": "[The shell has ended. You are now in a new one.]",
}

_ACT = re.compile(r"\b(?i:act) ?: *+(\w*+)")
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b]*+\x07|[()]?[0-~])|\r")
_SHELLS = ("bash", "sh", "shell")


@dataclass(frozen=True)
class ShellAction:
    verb: Literal["bash", "answer", "finish", "invalid_format", "invalid_action"]
    content: str | None = None


def read_action(reply: str) -> ShellAction:
    """Read a reply's action from its last `Act:` that names a valid one."""
    unusable = ShellAction("invalid_format")
    for line in reversed(reply.split("\n")):
        # Once for each verb, since reading an answer takes the whole line.
        for verb in dict.fromkeys(reversed(_ACT.findall(clean(line).lower()))):
            if verb == "finish":
                return ShellAction("finish")
            if verb == "bash":
                return _commands(reply)
            if verb != "answer":
                unusable = ShellAction("invalid_action")
            elif (answer := _answer(line)) is not None:
                return ShellAction("answer", answer)
    return unusable


def _commands(reply: str) -> ShellAction:
    blocks = fenced_blocks(reply)
    chosen = [b for b in blocks if b.language in _SHELLS] or [b for b in blocks if not b.language]
    if not chosen:
        return ShellAction("invalid_format")
    return ShellAction("bash", "\n".join(block.code for block in chosen))


def _answer(line: str) -> str | None:
    """The text inside `answer(...)`, as written, since `*` and `_` can be part of a file's name."""
    verb = re.search(r"(?i)answer[*_` ]*+\(", line)
    first, last = verb.end() - 1 if verb else line.find("("), line.rfind(")")
    return line[first + 1 : last].strip() if 0 <= first < last else None


def observation(result: CommandResult, seconds: float) -> str:
    """A command's result as the model is shown it. `seconds` is the time limit that applied."""
    output = printable(_ESCAPE.sub("", result.output)).strip("\n")
    if len(output) > LONGEST_OUTPUT:
        output = f"{output[:CUT_TO]}\n{OBSERVATIONS['cut']}"
    lines = [fill(OBSERVATIONS["output"], output=output) if output else OBSERVATIONS["empty"]]
    if result.trouble in ("timeout", "flood"):
        lines.append(fill(OBSERVATIONS[result.trouble], seconds=f"{seconds:g}"))
    if result.is_new_shell:
        lines.append(OBSERVATIONS["new_shell"])
    return "\n".join(lines)
