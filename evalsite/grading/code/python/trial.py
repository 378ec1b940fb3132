"""Running one Python solution and its tests in the sandbox, and reading the report."""

import asyncio
import marshal
import re
import secrets
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from evalsite import sandbox
from evalsite.core.bilingual import bilingual
from evalsite.core.grade import HarnessError, as_harness_error
from evalsite.grading.code.toolchain import REPORTED_FAILURES, Ending, Problem, Trial, trimmed
from evalsite.util.text import encodable

OWN_PYTHON = Path(vars(sys)["_base_executable"]).resolve()

# Reads no further than it must: the solution's process is forked between two parts of the input.
_BOOT = """
import marshal, posix
def read(size):
    data = b""
    while len(data) < size:
        data += posix.read(0, size - len(data)) or posix._exit(1)
    return data
receive = lambda: marshal.loads(read(int(read(10))))
def define(code, names):
    exec(compile(code, "<evalsite.main>", "exec") if isinstance(code, str) else code, names)
    return names.pop("main")
define(receive(), {})(receive)
"""
_PACKAGE = "evalsite.grading.code.python.inside"
# The modules of each runner, each after those that it imports.
_RUNNERS = {
    "apart": ("session", "script", "plain_data", "handles", "wire", "channel", "apart"),
    "together": ("session", "script", "decoys", "privacy", "guards", "together"),
    "under_pytest": ("session", "decoys", "privacy", "guards", "rewriting", "under_pytest"),
}
# The tests' process reports a mark for each so much time that it spends on passing data. The
# solution's spends about as much, and the kernel some more.
_MARK, _SECONDS_OF_A_MARK, _COST_OF_A_MARK = b"+", 0.1, 0.3
_NEGLIGIBLE, _MOST_STRETCH = 0.05, 12
# It reports another once much data has crossed, of which each process then holds a copy.
_MUCH_DATA, _MEMORY_STRETCH = b"=", 3
_MARKS = _MARK + _MUCH_DATA
_STARTED = b"started "
_LIMITS: dict[str, Ending] = {
    "time": "time_limit",
    "memory": "memory_limit",
    "output": "output_limit",
}
_ADDRESS = re.compile(r" at 0x[0-9a-f]{6,}")
_RULE = re.compile(r"^([=_!])\1{3,} (.*) \1{4,}$", re.MULTILINE)

# The notes that the modules of inside/ write. They run in the sandbox, without evalsite.
CODE_TRANSLATIONS = {
    "The program exited before its tests had finished.": "程序在测试完成前退出。",
    "The solution does not define {name:quote}.": "解答没有定义 {name}。",
    "Only {count:number} of {total:number} tests in {name:quote} ran and passed.": (
        "{name} 的 {total} 项测试中，只有 {count} 项运行并通过。"
    ),
    "A test was skipped, or did not run to its end.": "有测试被跳过，或未运行到结束。",
    "{name:quote} was skipped, or did not finish.": "{name} 被跳过，或未运行完。",
    "The solution changed {name:quote}.": "解答改动了 {name}。",
    "The solution gave the tests an object of the class {name:quote} that {cause:note}.": (
        "解答交给测试的是 {name} 类的对象，它{cause}。"
    ),
    "What the solution returned is too large.": "解答返回的数据过大。",
    "The solution's process sent what is not plain data.": "解答的进程传回了普通数据以外的内容。",
    "The tests passed a {name:quote}, which is no data.": "测试传入了 {name}，它不是普通数据。",
    "{error:quote}: The solution raised StopIteration.": "{error}: 解答抛出了 StopIteration。",
    "{error:quote}: This is not plain data, so its {name:quote} cannot be used.": (
        "{error}: 这不是普通数据，无法使用其 {name}。"
    ),
    "{error:quote}: {name:quote} cannot be set.": "{error}: 不能设置 {name}。",
    "{error:quote}: {name:quote} is closed while tests run.": (
        "{error}: 测试运行期间不能使用 {name}。"
    ),
}
CAUSE_TRANSLATIONS = {
    "is all masked, and so equals every array": "的元素全部被掩蔽，因而等于任何数组",
    "equals different values": "同时等于多个不同的值",
    "equals both True and False": "既等于 True 又等于 False",
    "differs from nothing": "与任何值比较都不会不相等",
    "is below and above every number": "既小于又大于任何数",
    "is close to every number": "与任何数都接近",
    "contains everything": "声称包含任何元素",
    "says yes to every `{name:quote}`": "对任何 `{name}` 调用都返回真",
    "equals different arrays": "同时等于多个不同的数组",
}


@dataclass(frozen=True)
class Interpreter:
    """A Python to run in the sandbox, with its library folder and environment variables."""

    program: Path
    libraries: Path | None = None
    settings: Mapping[str, str] = field(default_factory=dict)

    def readable(self) -> list[Path]:
        # Not its whole prefix, which may be a folder such as ~/.local.
        own = [self.program.parents[1] / name for name in ("lib", "lib64")]
        return [self.program, *filter(Path.is_dir, own), *filter(None, [self.libraries])]

    def environment(self) -> dict[str, str]:
        path = {"PYTHONPATH": str(self.libraries)} if self.libraries else {}
        return {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", **path, **self.settings}

    def without_paths(self, output: str) -> str:
        """Replace this machine's paths in test output with placeholders."""
        prefix = self.program.parents[1]
        for folder, name in ((self.libraries, "<libraries>"), (prefix, "<python>")):
            if folder and folder.name:
                # pytest names files by the way from the work folder, too.
                output = output.replace(f"..{folder}", name).replace(str(folder), name)
        return output


async def run_trial(
    python: Interpreter,
    runner: str,
    job: Mapping[str, Any],
    code: str,
    problem: Problem,
    limits: sandbox.Limits,
    stdin: str = "",
) -> Trial:
    """Test `code` in the sandbox. `runner` names a module in `inside`, and `job` is its input."""
    if not problem.name.isidentifier() or f"{problem.name}.py" == job["file"]:
        raise HarnessError(f"The solution's module cannot be named {problem.name!r}.")
    code, secret = encodable(code), secrets.token_bytes(16)
    solution = {"name": problem.name, "code": code, "input": stdin}
    parts = (solution, {**job, "seconds_of_a_mark": _SECONDS_OF_A_MARK}, secret)
    request = _program(runner, python.program == OWN_PYTHON) + b"".join(map(_part, parts))
    files = await asyncio.to_thread(problem.fixture_files) if problem.fixtures else {}
    files[f"{problem.name}.py"] = code.encode()

    async def run(limits: sandbox.Limits) -> sandbox.Finished:
        with as_harness_error():
            return await sandbox.run(
                # Not -I, which would ignore the hash seed. Unbuffered, to keep output in order.
                [str(python.program), "-S", "-P", "-B", "-u", "-c", _BOOT],
                limits=limits,
                files=files,
                readable=python.readable(),
                environment=python.environment(),
                stdin=request,
            )

    finished, allowed = await run(limits), limits
    while runner == "apart" and (wider := _raised_limits(limits, allowed, finished)) != allowed:
        finished, allowed = await run(wider), wider
    output = _RULE.sub(r"\1\1\1 \2 \1\1\1", _ADDRESS.sub("", python.without_paths(finished.output)))
    if not finished.report.startswith(_STARTED):
        raise HarnessError(f"Python did not get as far as the solution: {trimmed(output)}")
    ending, remark = _ending(finished, secret)
    return Trial(ending, trimmed(f"{output.rstrip()}\n{remark}"), finished.seconds)


def _raised_limits(
    limits: sandbox.Limits, allowed: sandbox.Limits, finished: sandbox.Finished
) -> sandbox.Limits:
    """Limits for a retry: `allowed`, with more time or memory if copying values used it up."""
    # That cost is not the solution's fault. Each limit grows only once.
    passing = finished.report.count(_MARK) * _COST_OF_A_MARK / limits.seconds
    if finished.exceeded == "time" and passing > _NEGLIGIBLE and allowed.seconds == limits.seconds:
        return replace(allowed, seconds=limits.seconds / max(1 - passing, 1 / _MOST_STRETCH))
    is_short = finished.exceeded == "memory" or finished.report.endswith(b"memory_limit")
    if is_short and _MUCH_DATA in finished.report:
        return replace(allowed, memory=limits.memory * _MEMORY_STRETCH)
    return allowed


def _ending(finished: sandbox.Finished, secret: bytes) -> tuple[Ending, str]:
    if finished.exceeded:
        return _LIMITS[finished.exceeded], bilingual(
            "Stopped at the {limit:note} limit.",
            "因达到{limit}上限而终止。",
            "code",
            limit=finished.exceeded,
        )
    verdict = finished.report.removeprefix(_STARTED)
    if verdict.endswith(secret) and not verdict.removesuffix(secret).strip(_MARKS):
        return "passed", ""
    verdict = verdict.lstrip(_MARKS)
    for ending in REPORTED_FAILURES:
        if verdict == ending.encode():
            return ending, ""
    if verdict:
        return "exception", bilingual(
            "The program wrote to the report of its tests.", "程序擅自写入了测试报告。", "code"
        )
    return "exception", bilingual(
        "The program ended with status {status:number} before its tests had finished.",
        "程序在测试完成前结束，退出状态为 {status}。",
        "code",
        status=finished.exit_status,
    )


def _part(value: Any) -> bytes:
    # Any Python reads the plain values. Code goes only to this very one.
    content = marshal.dumps(value)
    return b"%10d%s" % (len(content), content)


@cache
def _program(runner: str, compiled: bool) -> bytes:
    modules = {f"{_PACKAGE}.{name}": _module(name, compiled) for name in _RUNNERS[runner]}
    return _part(_module("main", compiled)) + _part(modules)


def _module(name: str, compiled: bool) -> str | CodeType:
    """A module of `inside`, as source, or as bytecode that is faster but needs this very Python."""
    source = (Path(__file__).parent / "inside" / f"{name}.py").read_text(encoding="utf-8")
    if not compiled:
        return source
    return compile(source, f"<{_PACKAGE}.{name}>", "exec", dont_inherit=True, optimize=0)
