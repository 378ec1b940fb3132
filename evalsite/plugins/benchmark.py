"""A plugin's benchmark, made safe to run."""

import asyncio
import inspect
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Literal

from evalsite.benchmarks.base import Benchmark, Chat
from evalsite.config.file import place_of
from evalsite.config.plugins import PluginEntry
from evalsite.config.schema import BenchmarkEntry, Table, Text
from evalsite.config.validation import validate
from evalsite.core.answer import Answer
from evalsite.core.description import Methodology, TranscriptPolicy
from evalsite.core.grade import Grade, HarnessError, JudgeError
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from evalsite.grading.judge import Judge
from evalsite.plugins import returns
from evalsite.plugins.boundary import Rule, guard, overrides
from evalsite.plugins.loading import BENCHMARK, Plugin, load_plugin
from evalsite.plugins.settings import deciding, own_values, read_settings

_RULES = {
    "questions": Rule(returns.questions, prints_aside=True),
    "prompt": Rule(returns.prompt),
    "sampling": Rule(returns.sampling),
    "scoring": Rule(returns.scoring),
    "labels": Rule(returns.texts),
    "methodology": Rule(returns.methodology),
    "grader": Rule(returns.table),
    "environment": Rule(returns.optional_table),
    "prepare": Rule(passing=(HarnessError,)),
    "check_ready": Rule(passing=(HarnessError,)),
    "screen": Rule(returns.table, passing=(HarnessError,)),
    "with_key": Rule(passing=(ValueError,)),
    "attempt": Rule(returns.optional_table, HarnessError, passing=(JudgeError,)),
    "grade": Rule(returns.grade, HarnessError, passing=(JudgeError,)),
    "close": Rule(is_cleanup=True),
}


class _Declared(Table):
    title: Text | None
    dimension: Text | None
    transcripts: TranscriptPolicy
    content_note: Text | None
    judge_use: Literal["never", "if_there_is_one", "always"]


def make_plugin_benchmark(
    name: str, written: PluginEntry, root: Path, *, has_judge: bool
) -> Benchmark[Any]:
    where = place_of("benchmarks", name)
    plugin = load_plugin(BENCHMARK, written.kind, root, where)
    common = written.model_fields_set & BenchmarkEntry.model_fields.keys()
    keys = {key: getattr(written, key) for key in common} | written.written
    entry = read_settings(plugin, "Entry", BenchmarkEntry, keys, where)
    with plugin.code.explaining(EvalsiteError):
        benchmark: Benchmark[Any] = plugin.cls(name, entry, root, has_judge=has_judge)
        _check_declarations(benchmark, plugin)
        has_episodes = overrides(benchmark, Benchmark, "attempt")
        grades_in_threads = not inspect.iscoroutinefunction(benchmark.grade)
        guard(benchmark, Benchmark, plugin.code, _RULES)
    _tie_to_source(benchmark, plugin, has_episodes=has_episodes)
    _keep_failures(benchmark, plugin, one_grade_at_a_time=grades_in_threads)
    return benchmark


def _check_declarations(benchmark: Benchmark[Any], plugin: Plugin) -> None:
    if not hasattr(benchmark, "judged"):
        raise EvalsiteError(f"{plugin.name}: `__init__` must pass its arguments on to super().")
    declared = {name: getattr(benchmark, name) for name in _Declared.model_fields}
    validate(_Declared, declared, plugin.name)
    if not (plugin.cls.__doc__ or "").strip() and not overrides(
        benchmark, Benchmark, "methodology"
    ):
        raise EvalsiteError(
            f"{plugin.name}: give {plugin.cls.__name__} a docstring that says what it measures. "
            "The methodology page shows it."
        )
    if not inspect.iscoroutinefunction(benchmark.attempt):
        raise EvalsiteError(
            f"{plugin.code.place_of(benchmark.attempt)}: `attempt` must await chat.ask(). "
            "Write `async def`."
        )


def _tie_to_source(benchmark: Benchmark[Any], plugin: Plugin, *, has_episodes: bool) -> None:
    """Whatever the plugin declares, an edit to it or to its settings voids what it has judged."""
    settings = own_values(benchmark.entry, BenchmarkEntry)
    version = [plugin.source_hash, deciding(settings, benchmark.root)]
    grader, environment = benchmark.grader, benchmark.environment
    methodology = benchmark.methodology

    def naming_the_source() -> Methodology:
        own = methodology()
        named = own.environment | {"plugin": plugin.name, "source": plugin.source_hash}
        return own.model_copy(update={"environment": named})

    vars(benchmark)["methodology"] = naming_the_source
    vars(benchmark)["grader"] = lambda: {"plugin": version, "own": grader()}
    if has_episodes:
        vars(benchmark)["environment"] = lambda: {"plugin": version, "own": environment()}


def _keep_failures(benchmark: Benchmark[Any], plugin: Plugin, *, one_grade_at_a_time: bool) -> None:
    """A plugin that catches a model's or a judge's failure must not make a score of it."""
    own_attempt, own_grade = benchmark.attempt, benchmark.grade
    turn = asyncio.Lock() if one_grade_at_a_time else nullcontext()

    async def attempt(question: Question, chat: Chat) -> Any:
        with _raising_again(chat, "ask") as replies:
            outcome = await own_attempt(question, chat)
        if not replies:
            raise HarnessError(f"{plugin.name}: `attempt` never awaited chat.ask().")
        return outcome

    async def grade(question: Question, answer: Answer, judge: Judge | None) -> Grade:
        async with turn:
            with _raising_again(judge, "verdict") if judge else nullcontext():
                return await own_grade(question, answer, judge)

    vars(benchmark).update(attempt=attempt, grade=grade)


@contextmanager
def _raising_again(owner: object, name: str) -> Iterator[list[Any]]:
    """Gives the results of an async method's calls, and ends with the first that raised."""
    method, returned, raised = getattr(owner, name), [], []

    async def watched(*arguments: Any, **named: Any) -> Any:
        try:
            returned.append(await method(*arguments, **named))
        except Exception as error:
            raised.append(error)
            raise
        return returned[-1]

    setattr(owner, name, watched)
    yield returned
    if raised:
        raise raised[0]
