"""Setting up a shell task, and deciding whether the model has done it."""

import re
from collections.abc import Callable
from decimal import Decimal

from evalsite.benchmarks.agents.environment import EpisodeOutcome
from evalsite.benchmarks.agents.operating_system.machine import SCRIPT_SECONDS, Machine
from evalsite.benchmarks.agents.operating_system.tasks import ShellTask
from evalsite.core.bilingual import bilingual
from evalsite.core.grade import HarnessError
from evalsite.sandbox.user import is_real_root
from evalsite.util.text import encodable, excerpt, printable

_SIZE = re.compile(r"(\d{1,30}(?:\.\d{1,30})?) ?(?:([KMGTP])B?|B|Byte)?")

_NONE_PRINTED = bilingual(
    "Expected a value, but the example printed none.",
    "应给出一个值，但示例解法没有任何输出。",
    "episode",
)


async def set_up(machine: Machine, task: ShellTask) -> str | None:
    """Run a task's set-up scripts and log in. Returns what failed, or None."""
    if not is_real_root() and any("runuser" in (script.code or "") for script in task.checks):
        return bilingual(
            "Its check acts as several users, which only a run as root can provide.",
            "该任务的检查需要切换多个用户，只有以 root 身份运行才能做到。",
        )
    for script in task.set_up:
        if failure := _failure((await machine.run(script, keep_output=False)).status):
            return failure
    await machine.log_in()
    if task.start:
        return _failure((await machine.enter(task.start, SCRIPT_SECONDS)).status)
    return None


def _failure(status: int | None) -> str | None:
    if status is None:
        raise HarnessError(f"A task's set-up took over {SCRIPT_SECONDS} s. Is this machine busy?")
    failure = bilingual(
        "Its set-up fails, with exit status {status:number}.",
        "该任务初始化失败，退出状态为 {status}。",
        status=status,
    )
    return failure if status else None


def _expected_note(value: str) -> str:
    return bilingual("Expected {value:quote}.", "预期答案为 {value}。", "episode", value=value)


async def verdict(machine: Machine, task: ShellTask, answer: str | None) -> EpisodeOutcome:
    """Decide a finished episode, by the task's fixed answer or its checking scripts."""
    is_right, note = await _check(machine, task, answer)
    return EpisodeOutcome(float(is_right), "completed", answer, note)


async def _check(machine: Machine, task: ShellTask, answer: str | None) -> tuple[bool, str]:
    """Whether a task is done, and a note for the transcript."""
    if task.match is not None:
        return answer == task.match, _expected_note(task.match)
    if altered := await machine.freeze():
        return False, bilingual(
            "Not checked, because {file:quote} was tampered with.",
            "{file} 遭到篡改，因此未作检查。",
            "episode",
            file=_quoted(altered),
        )
    values, note = [str(answer)], bilingual("Every check passed.", "全部检查均已通过。", "episode")
    for number, script in enumerate(task.checks, 1):
        if script.comparison:
            note = _expected_note(shown) if (shown := _quoted(values[1])) else _NONE_PRINTED
            if not agree(script.comparison, *values[:2]):
                return False, note
            continue
        # Each script gets the answer and the output of the earlier scripts.
        result = await machine.run(script, values)
        # An example's status says nothing: `grep -c` fails when the right answer is 0.
        if result.status is None or (result.status and script != task.example):
            return False, bilingual(
                "Check {number:number} of {total:number} failed.",
                "共 {total} 项检查，第 {number} 项未通过。",
                "episode",
                number=number,
                total=len(task.checks),
            )
        values.append(result.output)
    return True, note


def agree(comparison: str, answer: str, expected: str) -> bool:
    """Whether an answer equals the expected value, compared as an integer, a size or a string."""
    read = _READERS[comparison]
    value = read(expected.strip())
    return value is not None and value == read(answer.strip())


def _integer(text: str) -> int | None:
    try:
        return int(text)
    except ValueError:
        return None


def _size(text: str) -> Decimal | None:
    found = _SIZE.fullmatch(text)
    return Decimal(found[1]) * 1024 ** " KMGTP".index(found[2] or " ") if found else None


def _quoted(text: str) -> str:
    return excerpt(printable(encodable(text)), 200)


_READERS: dict[str, Callable[[str], object]] = {
    "integer": _integer,
    "size": _size,
    "string": lambda text: text.splitlines() or None,
}
