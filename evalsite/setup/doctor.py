"""`doctor`: checking a board's configuration, and that this machine has what it needs."""

import asyncio
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from evalsite.config.board import Config
from evalsite.config.loading import load_config
from evalsite.config.models import ModelConfig, read_model
from evalsite.config.plugins import PluginEntry
from evalsite.core.grade import HarnessError
from evalsite.errors import EvalsiteError
from evalsite.evaluate.plan.protocol import define_protocol
from evalsite.evaluate.plan.screening import screen_if_quick
from evalsite.evaluate.plan.selection import choose_benchmarks
from evalsite.evaluate.plan.sweeps import members_on_disk
from evalsite.plugins.loading import BENCHMARK, RUNNER
from evalsite.plugins.runner import make_runner
from evalsite.publishing.gate.git_tracked import tracked_closed_text
from evalsite.sandbox import SandboxError, check_sandbox
from evalsite.store.database import open_database, open_or_empty
from evalsite.store.results import queries
from evalsite.util.board_files import CONFIG_NAME
from evalsite.util.text import counted
from evalsite.version import __version__
from runners import RUNNERS, ModelUnusable, Runner, is_local
from runners.local.runner import LocalRunner

State = Literal["ok", "missing", "optional", "warning"]


class Finding(NamedTuple):
    state: State
    subject: str
    detail: str


def examine(directory: Path) -> Iterator[Finding]:
    yield Finding("ok", "evalsite", f"{__version__} on Python {sys.version.split()[0]}")
    try:
        config = load_config(directory)
    except EvalsiteError as error:
        yield Finding("missing", "configuration", str(error))
        return
    if (config.root / CONFIG_NAME).exists():
        listed = counted(len(config.models), "model"), counted(len(config.benchmarks), "benchmark")
        yield Finding("ok", "configuration", " and ".join(listed))
    else:
        yield Finding("optional", "configuration", f"no {CONFIG_NAME}. `evalsite init` writes one.")
    yield _check("results.db", partial(_database, config))
    for model in config.models.values():
        yield _check(f"model {model.id}", partial(_model, model, config))
    for name in config.benchmarks:
        yield _check(f"benchmark {name}", partial(_benchmark, name, config))
    for role in (BENCHMARK, RUNNER):
        for name in role.clashes():
            problem = f"its name in {role.group} is a built-in's, or nearly. Rename it to use it."
            yield Finding("warning", f"plugin {name}", problem)
    in_use = {model.entry.runner for model in config.models.values()}
    for name in RUNNERS:
        if name not in in_use and is_local(name):
            yield _check(f"runner {name}", partial(_local_runner, name, config), "optional")
    yield _check("sandbox", _sandbox, "optional")
    yield _check("git", _git, "optional")
    # A database that cannot be read was reported above.
    with suppress(EvalsiteError), open_or_empty(config.database) as database:
        if warning := tracked_closed_text(config, database):
            yield Finding("warning", "closed text", warning)


def _check(subject: str, look: Callable[[], str], if_not: State = "missing") -> Finding:
    try:
        return Finding("ok", subject, look())
    except (EvalsiteError, HarnessError, ModelUnusable, SandboxError) as error:
        return Finding(if_not, subject, str(error))


def _database(config: Config) -> str:
    if not config.database.exists():
        return "the first run will make it. If this board has run elsewhere, copy that file here."
    with open_database(config.database) as database, database.snapshot():
        return counted(len(queries.runs(database)), "run")


def _model(model: ModelConfig, config: Config) -> str:
    if model.member:
        return f"a checkpoint of the sweep {model.member.sweep}"
    if model.pattern(config.root) and not model.entry.evaluate:
        return "a sweep that only keeps its results"
    if model.pattern(config.root):
        members = members_on_disk(config, model)
        return f"a sweep of {counted(len(members), 'checkpoint')}; {_model(members[-1], config)}"
    judges = set(map(config.judge_of, config.benchmarks)) | {config.judge}
    if model.is_only_described and not model.entry.evaluate and model.id not in judges:
        return "only described: its results are imported or submitted"
    runner = make_runner(model, config)
    runner.check_setup()
    runner.identity()
    asyncio.run(_check_service(runner))
    return f"ready, through the runner {model.entry.runner}"


async def _check_service(runner: Runner[Any]) -> None:
    try:
        await runner.check_service()
    finally:
        await runner.stop()


def _benchmark(name: str, config: Config) -> str:
    (chosen,) = choose_benchmarks(config, [name], download=False)
    chosen.check_judge()
    chosen.benchmark.check_ready()
    if absent := [file for file in chosen.benchmark.downloads() if not file.find()]:
        return f"the first run will download {counted(len(absent), 'file')}"
    protocol, description = define_protocol(chosen.questions, limit=None, judge=None)
    screen_if_quick(chosen.benchmark, protocol)
    source = []
    if isinstance(config.benchmarks[name], PluginEntry):
        source.append(f"its code's hash is {description.methodology.environment['source']}")
        (again,) = choose_benchmarks(config, [name])
        if define_protocol(again.questions, limit=None, judge=None)[0].hash != protocol.hash:
            raise EvalsiteError(
                "its questions or prompts differ each time, so no reply could be reused or "
                "compared. Draw them from random.Random(self.entry.seed)."
            )
    return "; ".join([counted(len(protocol.questions), "question"), *description.labels, *source])


def _local_runner(name: str, config: Config) -> str:
    runner = make_runner(read_model(name, {"runner": name}, name), config)
    assert isinstance(runner, LocalRunner)
    runner.check_installed()
    return "installed"


def _sandbox() -> str:
    check_sandbox()
    return "model-written code can be run"


def _git() -> str:
    if not shutil.which("git"):
        raise EvalsiteError("`evalsite publish` needs it. Install it, as with `apt install git`.")
    return "installed"
