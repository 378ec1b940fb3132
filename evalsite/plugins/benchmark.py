"""Wrappers that check what benchmarks return, and the loading of plugin benchmarks."""

import asyncio
import inspect
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Literal, cast

from evalsite.benchmarks.base import Benchmark, Chat
from evalsite.benchmarks.kinds.own_benchmark import own_benchmark
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.benchmarks.registry import benchmark_class
from evalsite.config.plugins import PluginEntry
from evalsite.config.schema import BenchmarkEntry, Table, Text
from evalsite.config.validation import place_of, validate
from evalsite.core.answer import Answer
from evalsite.core.description import MeasureRatio, Methodology, TranscriptPolicy
from evalsite.core.grade import Fault, Grade, HarnessError, JudgeError
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from evalsite.grading.judge import Judge
from evalsite.plugins import returns
from evalsite.plugins.boundary import Boundary, MethodRule
from evalsite.plugins.loading import BENCHMARK, Plugin, load_plugin
from evalsite.plugins.settings import identity_settings, own_values, read_settings
from evalsite.plugins.watching import CheckedChat, Watched


class CheckedBenchmark(Boundary):
    """A proxy for a benchmark that validates what its methods return."""

    interface = Benchmark
    contract = {
        "questions": MethodRule(returns.questions, prints_aside=True),
        "prompt": MethodRule(returns.prompt),
        "tool_definitions": MethodRule(returns.tools),
        "continuations_to_score": MethodRule(returns.continuations),
        "sampling": MethodRule(returns.sampling),
        "scoring": MethodRule(returns.scoring),
        "labels": MethodRule(returns.texts),
        "methodology": MethodRule(partial(returns.instance, Methodology)),
        "grader": MethodRule(returns.table),
        "environment": MethodRule(returns.optional_table),
        "prepare": MethodRule(passing=(HarnessError,)),
        "check_ready": MethodRule(passing=(HarnessError,)),
        "screen": MethodRule(returns.table, passing=(HarnessError,)),
        "with_key": MethodRule(passing=(ValueError,)),
        "attempt": MethodRule(returns.optional_table, HarnessError, passing=(JudgeError,)),
        "grade": MethodRule(returns.grade, HarnessError, passing=(JudgeError,)),
        "forfeit": MethodRule(returns.grade),
        "forfeit_measures": MethodRule(returns.measures, HarnessError),
        "close": MethodRule(is_cleanup=True),
    }
    _watched: ClassVar[type[Watched]] = Watched
    name, judge_is_host = map(Boundary.forwarded, ("name", "judge_is_host"))

    def questions(self) -> Any:
        if isinstance(self.target.entry, OwnEntry):  # its reader checks each row, and names it
            return self.target.questions()
        return self.call("questions")

    async def attempt(self, question: Question, chat: Chat) -> Any:
        watched = self._watched(chat)
        outcome = await self.call_async("attempt", question, watched)
        watched.raise_first_failure()
        if not (watched.endings or self.target.may_skip_asking):
            raise self.mistake("attempt", "never awaited chat.ask()")
        return outcome

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Any:
        watched = Watched(judge) if judge else None
        grade = await self.call_async("grade", question, answer, watched)
        if watched:
            watched.raise_first_failure()
        return self.checked("grade", self._on_scale, grade)

    def forfeit(self, fault: Fault) -> Any:
        return self.checked("forfeit", self._on_scale, self.call("forfeit", fault))

    def scoring(self) -> Any:
        scoring = self.call("scoring")
        has_ratio = any(isinstance(metric, MeasureRatio) for metric in scoring.metrics)
        if has_ratio and not _overrides(self.target, "forfeit_measures"):
            raise self.mistake(
                "scoring",
                "gave a MeasureRatio, which would overlook truncated, empty and refused replies. "
                "Add forfeit_measures(self, question), which returns their measures, or {} to "
                "leave them out",
            )
        return scoring

    @cached_property
    def _on_scale(self) -> partial[Grade]:
        return partial(returns.on_scale, self.scoring().scale)


class PluginBenchmark(CheckedBenchmark):
    """A plugin's benchmark. An edit to its code or settings makes its stored grades outdated."""

    _watched = CheckedChat
    _plugin: Plugin
    _version: list[Any]
    _turn: AbstractAsyncContextManager[None]

    def __init__(self, target: Benchmark[Any], plugin: Plugin) -> None:
        super().__init__(target, plugin.code)
        settings = identity_settings(own_values(target.entry, BenchmarkEntry), target.root)
        # A plain `def grade` runs in threads, and need not be thread-safe.
        turn = nullcontext() if inspect.iscoroutinefunction(target.grade) else asyncio.Lock()
        vars(self).update(_plugin=plugin, _version=[plugin.source_hash, settings], _turn=turn)

    def methodology(self) -> Any:
        own = self.call("methodology")
        source = {"plugin": self._plugin.name, "source": self._plugin.source_hash}
        return own.model_copy(update={"environment": own.environment | source})

    def continuations_to_score(self, question: Question) -> Any:
        found = self.call("continuations_to_score", question)
        if found and (self.prompt(question)[1:] or self.tool_definitions(question)):
            problem = "needs a prompt of one message and no tools, since no chat template is used"
            raise self.mistake("continuations_to_score", problem)
        return found

    def grader(self) -> Any:
        return {"plugin": self._version, "own": self.call("grader")}

    def environment(self) -> Any:
        own = self.call("environment")
        return {"plugin": self._version, "own": own} if _overrides(self.target, "attempt") else own

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Any:
        async with self._turn:
            return await super().grade(question, answer, judge)


class _DeclaredFields(Table):
    """The class attributes of a plugin's benchmark that are validated."""

    title: Text | None
    dimension: Text | None
    transcripts: TranscriptPolicy
    content_note: Text | None
    judge_use: Literal["never", "if_there_is_one", "always"]


def make_benchmark(
    name: str, entry: BenchmarkEntry, root: Path, *, has_judge: bool, download: bool = True
) -> Benchmark[Any]:
    """Build an entry's benchmark (built-in, own questions or plugin) in a `CheckedBenchmark`.

    `download` lets it fetch a user's Hugging Face dataset, whose rows may name their kinds.
    """
    if isinstance(entry, PluginEntry):
        return cast(Benchmark[Any], _load(name, entry, root, has_judge=has_judge))
    benchmark: Benchmark[Any]
    if isinstance(entry, OwnEntry):
        benchmark = own_benchmark(name, entry, root, has_judge=has_judge, download=download)
    else:
        benchmark = benchmark_class(name, entry.kind)(name, entry, root, has_judge=has_judge)
    return cast(Benchmark[Any], CheckedBenchmark(benchmark))


def _load(name: str, written: PluginEntry, root: Path, *, has_judge: bool) -> PluginBenchmark:
    where = place_of("benchmarks", name)
    plugin = load_plugin(BENCHMARK, written.kind, root, where)
    common = written.model_fields_set & BenchmarkEntry.model_fields.keys()
    keys = {key: getattr(written, key) for key in common} | written.written
    entry = read_settings(plugin, "Entry", BenchmarkEntry, keys, where)
    with plugin.code.explaining(EvalsiteError):
        benchmark: Benchmark[Any] = plugin.cls(name, entry, root, has_judge=has_judge)
        _check_declarations(benchmark, plugin)
        return PluginBenchmark(benchmark, plugin)


def _check_declarations(benchmark: Benchmark[Any], plugin: Plugin) -> None:
    if not hasattr(benchmark, "judged"):
        raise EvalsiteError(f"{plugin.name}: `__init__` must pass its arguments on to super().")
    declared = {name: getattr(benchmark, name) for name in _DeclaredFields.model_fields}
    validate(_DeclaredFields, declared, plugin.name)
    if not (plugin.cls.__doc__ or "").strip() and not _overrides(benchmark, "methodology"):
        raise EvalsiteError(
            f"{plugin.name}: give {plugin.cls.__name__} a docstring that says what it measures. "
            "The methodology page shows it."
        )
    if not inspect.iscoroutinefunction(benchmark.attempt):
        raise EvalsiteError(
            f"{plugin.code.place_of(benchmark.attempt)}: `attempt` must await chat.ask(). "
            "Write `async def`."
        )


def _overrides(benchmark: Benchmark[Any], name: str) -> bool:
    return name in vars(benchmark) or getattr(type(benchmark), name) is not getattr(Benchmark, name)
