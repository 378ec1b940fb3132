"""AgentBench's operating system: questions and chores at a bash shell."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from typing import Any

from evalsite.benchmarks.agents import agentbench
from evalsite.benchmarks.agents.agentbench import AgentBenchPart, Seconds, SplitEntry
from evalsite.benchmarks.agents.dialogue import Dialogue, alternating
from evalsite.benchmarks.agents.environment import EpisodeOutcome
from evalsite.benchmarks.agents.operating_system import actions, root, tasks
from evalsite.benchmarks.agents.operating_system.checks import set_up, verdict
from evalsite.benchmarks.agents.operating_system.machine import Machine, MachineLost, new_machine
from evalsite.benchmarks.agents.operating_system.tasks import ShellTask
from evalsite.benchmarks.base import Workload
from evalsite.core.bilingual import bilingual, bilingual_list
from evalsite.core.grade import HarnessError, as_harness_error
from evalsite.core.hashing import digest
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.sandbox import check_sandbox
from evalsite.util.cores import usable_cores
from evalsite.util.files import write_whole
from evalsite.util.text import fill
from runners import Message

ROUNDS = 8
MACHINES_FOR_EACH_CORE = 4

# Categories.
TRANSLATIONS = {"group-{n:number}": ("group {n}", "第 {n} 组"), "dev": "开发集"}


class OperatingSystemEntry(SplitEntry):
    command_seconds: Seconds = 30
    """The time limit of a command, after which it is interrupted."""
    download_scripts: bool = True
    """False never fetches the script files that some tasks need."""


class OperatingSystem(AgentBenchPart[OperatingSystemEntry]):
    Entry = OperatingSystemEntry
    title = agentbench.title(bilingual("operating system", "操作系统"))
    question_count = 144
    needs = "the sandbox, debootstrap, `evalsite prepare`"
    episodes_vary = True  # observations can show clocks and process ids
    divisor = 10.8
    workload = Workload(reply_tokens=100, turns=4)
    prompt_templates = [*actions.OPENING, *actions.OBSERVATIONS.values()]
    measures = bilingual(
        "Whether a model can answer questions about a Linux machine, and make changes to it, "
        "at a bash shell in {rounds:number} turns.",
        "考查模型能否在 {rounds} 轮之内，通过 bash 命令行回答有关一台 Linux 机器的问题，"
        "或对它做出修改。",
        rounds=ROUNDS,
    )
    grading = bilingual(
        "The answer is compared with a fixed one, or with what the task's example solution prints "
        "after the model has acted. A change is checked by the task's scripts.",
        "将答案与固定答案比对，或与模型操作之后该任务示例解法的输出比对。"
        "修改类任务由任务自带的脚本检查。",
    )
    formula = bilingual("The score is the percentage of tasks done.", "得分为完成任务的百分比。")
    departures = bilingual_list(
        "The machine is a fixed release of Debian without a network. The original takes the newest "
        "Ubuntu, with one. Tasks that cannot be set up here are left out.",
        "本站的机器运行固定版本的 Debian，且不联网。原版使用最新的 Ubuntu，可以联网。"
        "在本站环境中无法初始化的任务已排除。",
        "A command's end is known from a random marker, not guessed from the prompt or from "
        "silence. A long one is interrupted, and a shell that ends is replaced.",
        "命令是否结束由随机标记确定，而不是根据提示符或输出停顿来猜测。"
        "运行过久的命令会被中断，shell 退出后会重新启动。",
        "Answers are compared outside the machine. Before a script checks anything, the model's "
        "processes are stopped, and if it has changed the system's programs or libraries, "
        "the task is failed.",
        "答案的比对在这台机器之外进行。脚本检查之前，会先终止模型启动的进程；"
        "若模型改动了系统程序或库，则任务失败。",
        "An example solution's error messages and exit status are no part of the expected value. "
        "Sizes may have decimals, as in 4.0K.",
        "示例解法的错误信息和退出状态不属于预期值。表示大小的数值可以带小数，如 4.0K。",
        "Five set-ups are corrected. One fails on a missing space. Four end in a folder, "
        "or set a variable, that reached neither the model nor the check.",
        "本站修正了五个任务的初始化脚本。其中一个因缺少空格而出错。"
        "另外四个切换了目录或设置了变量，却对模型和检查脚本都不生效。",
        "A reply with no action counts as invalid format. The original counts it as an invalid "
        "action.",
        "不含动作的回复计为格式无效。原版将其计为动作无效。",
    )

    def downloads(self) -> list[Download]:
        kinds = ("data", "scripts") if self.entry.download_scripts else ("data",)
        return [file for kind in kinds for file in tasks.downloads(self.entry.split, kind)]

    def questions(self) -> list[Question]:
        return list(tasks.questions(self.entry.split))

    def prompt(self, question: Question) -> list[Message]:
        turns = [fill(text, rounds=str(ROUNDS), task=question.text) for text in actions.OPENING]
        return alternating(turns)

    def rules(self) -> dict[str, Any]:
        system = {"debian": root.SUITE, "packages": root.PACKAGES, "variables": root.VARIABLES}
        return {
            "version": 1,
            "system": system,
            "limits": asdict(root.LIMITS),
            "rounds": ROUNDS,
            "command_seconds": self.entry.command_seconds,
            "output_characters": [actions.LONGEST_OUTPUT, actions.CUT_TO],
            "observations": actions.OBSERVATIONS,
        }

    def prepare(self) -> None:
        with as_harness_error():
            check_sandbox()
        root.build()

    def check_ready(self) -> None:
        with as_harness_error():
            check_sandbox()
        if not root.is_built():
            raise HarnessError(
                f"The Debian root has not been built. Run `evalsite prepare {self.name}`."
            )

    async def screen(self, questions: Sequence[Question]) -> Mapping[str, str]:
        files = {question.id: ShellTask.of(question).files() for question in questions}
        needed = [file for listed in files.values() for file in listed]
        may_download = self.entry.download_scripts
        with as_harness_error():
            missing = await asyncio.to_thread(tasks.unobtainable, needed, may_download=may_download)
        reasons = {
            name: bilingual(
                "Its script {file} is not at hand, and was not downloaded.",
                "本地没有该任务的脚本 {file}，也未下载。",
                file=file,
            )
            for name, listed in files.items()
            for file in listed
            if file in missing
        }
        complete = [question for question in questions if question.id not in reasons]
        return reasons | await self._failing_set_ups(complete)

    async def _failing_set_ups(self, questions: Sequence[Question]) -> dict[str, str]:
        """The reason, by task id, for each set-up that fails. Cached for each Debian root."""
        file, rules = root.folder() / "set-ups.json", self.rules() | {"command_seconds": None}
        keys = {q.id: digest([q.details, tasks.checksums(), rules]) for q in questions}
        known: dict[str, str | None] = {}
        with suppress(OSError, ValueError):
            known = json.loads(file.read_bytes())

        async def try_out(question: Question) -> None:
            try:
                async with self._machines, new_machine() as machine:
                    known[keys[question.id]] = await set_up(machine, ShellTask.of(question))
            except MachineLost as lost:
                raise HarnessError(f"The set-up of {question.id} failed. {lost}") from None

        if new := [question for question in questions if keys[question.id] not in known]:
            errors = await asyncio.gather(*map(try_out, new), return_exceptions=True)
            with suppress(OSError):  # the cache may be read-only
                write_whole(file, json.dumps(known).encode())
            for error in filter(None, errors):
                raise error
        return {name: why for name, key in keys.items() if (why := known[key])}

    @cached_property
    def _machines(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(MACHINES_FOR_EACH_CORE * usable_cores())

    async def close(self) -> None:
        vars(self).pop("_machines", None)  # it belongs to this run's event loop

    async def play(self, question: Question, dialogue: Dialogue) -> EpisodeOutcome:
        self.check_ready()
        task = ShellTask.of(question)
        if tasks.unobtainable(task.files(), may_download=False):
            raise HarnessError(f"A script is missing. Run `evalsite prepare {self.name}`.")
        async with self._machines, new_machine() as machine:
            try:
                failure = await set_up(machine, task)
                await machine.seal()
            except MachineLost as lost:
                failure = str(lost)
            if failure:
                raise HarnessError(f"The task could not be set up. {failure}")
            try:
                return await self._converse(machine, task, dialogue)
            except MachineLost as lost:
                dialogue.say(str(lost))
                return EpisodeOutcome(0, "invalid_action", note=str(lost))

    async def _converse(
        self, machine: Machine, task: ShellTask, dialogue: Dialogue
    ) -> EpisodeOutcome:
        seconds = self.entry.command_seconds
        for _ in range(ROUNDS):
            action = actions.read_action(await dialogue.ask())
            if action.verb == "invalid_format" or action.verb == "invalid_action":
                return EpisodeOutcome(0, action.verb)
            if action.verb != "bash":
                return await verdict(machine, task, action.content)
            result = await machine.enter(action.content or "", seconds)
            dialogue.say(actions.observation(result, seconds))
        return EpisodeOutcome(0, "round_limit")
