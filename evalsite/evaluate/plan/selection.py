"""Chooses a run's models, judges and benchmarks from evalsite.toml and the command line."""

import logging
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evalsite.benchmarks.base import Benchmark
from evalsite.benchmarks.registry import BUILT_IN, benchmark_class, expanded
from evalsite.board.models.public_names import public_name
from evalsite.config.benchmarks import read_benchmark
from evalsite.config.board import Config
from evalsite.config.checkpoint_names import place
from evalsite.config.models import ModelConfig, read_model
from evalsite.config.plugins import plugin_file
from evalsite.config.schema import BenchmarkEntry
from evalsite.errors import EvalsiteError, suggest
from evalsite.evaluate.plan.question_set import QuestionSet
from evalsite.evaluate.plan.sweeps import members_on_disk, named_member, sweep_of_pattern
from evalsite.plugins.benchmark import make_benchmark
from evalsite.plugins.loading import BENCHMARK
from evalsite.util.board_files import CONFIG_NAME
from evalsite.util.text import last_name, without_folders
from runners.api.request_body import merged
from runners.facts import facts_in

# Keys that the command line cannot set, since a build reads them from evalsite.toml alone.
_BOARD_KEYS = {
    "private",
    "formerly",
    "title",
    "evaluate",
    "organization",
    "region",
    "access",
    "version",
    "count_failures_wrong",
    "accept_replies",
}
# The keys that say how a model is reached.
_CONNECTION_KEYS = (
    "runner",
    "provider",
    "base_url",
    "api_key_env",
    "headers",
    "executable",
    "concurrency",
    "retries",
)
_CONNECTION_FLAGS = (
    "give --api-url URL or --provider NAME for an API, or --runner vllm or transformers for weights"
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ChosenBenchmark:
    """A benchmark of the run, with its judge if it uses one."""

    benchmark: Benchmark[Any]
    questions: QuestionSet
    judge: ModelConfig | None

    def check_judge(self) -> None:
        if self.judge is None and self.benchmark.judge_use == "always":
            role = "a second model as its host" if self.benchmark.judge_is_host else "a judge"
            raise EvalsiteError(
                f"{self.benchmark.name} needs {role}. Name a model under [judge] in "
                f"{CONFIG_NAME}, in the benchmark's own entry, or with --judge."
            )


def choose_models(
    config: Config, names: Sequence[str], settings: Mapping[str, Any], retired: Collection[str] = ()
) -> list[ModelConfig]:
    """The models to ask: those in `names` with `settings` applied, or else all listed ones.

    Sweeps are expanded. `retired` has the ids of models and sweeps that need not be reachable.
    """
    if settings and not names:
        raise EvalsiteError("the model's settings need a model to apply to. Name it with -m.")
    if names:
        wanted = dict.fromkeys(_current_name(config, name) for name in names)
        named = [_unless_retired(config, name, settings, retired) for name in wanted]
        return _with_sweeps_expanded(config, list(filter(None, named)), settings, retired)
    # A member's entry outlasts its folder, so it runs only as the sweep finds it.
    listed = [
        model
        for id, model in config.models.items()
        if model.entry.evaluate and not model.member and (id not in retired or config.is_sweep(id))
    ]
    for model in list(listed):
        # A sweep without checkpoints yet must not hold up the other models.
        pattern = model.pattern(config.root) if model.id not in retired else None
        if pattern and len(listed) > 1 and not pattern.labels(config.root):
            log.warning("Skipping %s: no folder matches %s.", model.id, model.name)
            listed.remove(model)
    if (candidates := _with_sweeps_expanded(config, listed, {}, retired)) or retired:
        return candidates
    raise EvalsiteError(
        f"no model to evaluate. List one in {CONFIG_NAME} (`evalsite init` writes a start), or "
        "try `evalsite run -m NAME --api-url URL -b simpleqa --limit 10`."
    )


def _current_name(config: Config, name: str) -> str:
    """The current id of a model, sweep or sweep member, following `formerly`."""
    today = config.current_id(name)
    for id in filter(config.is_sweep, config.models) if today == name else ():
        for old in config.models[id].entry.formerly:
            if name.startswith(f"{old}/") and name not in config.models:
                today = id + name.removeprefix(old)
    if today != name:
        log.info("%s is now %s.", name, today)
    return today


def _unless_retired(
    config: Config, name: str, settings: Mapping[str, Any], retired: Collection[str]
) -> ModelConfig | None:
    if name not in retired or config.is_sweep(name):
        return choose_model(config, name, settings)
    if name in config.models and not config.models[name].member:
        return None
    with suppress(EvalsiteError):  # its sweep has no such folder
        return named_member(config, name, settings)
    return None


def choose_judge(
    config: Config, name: str | None, own: Mapping[str, Any], of_models: Mapping[str, Any]
) -> ModelConfig | None:
    """The judge that --judge names, with its `own` command-line settings. None without `name`.

    It inherits the candidates' connection settings (`of_models`) if it is at their address, or has
    no entry or address of its own.
    """
    if not name:
        if own:
            raise EvalsiteError(
                "the judge's settings need a judge to apply to. Name it with --judge."
            )
        return None
    name = _current_name(config, name)
    is_beside_them = name not in config.models
    if "base_url" in own:
        is_beside_them = of_models.get("base_url") in (own["base_url"], [own["base_url"]])
    if is_beside_them and not {"provider", "runner"} & own.keys():
        own = {key: of_models[key] for key in _CONNECTION_KEYS if key in of_models} | dict(own)
    return choose_model(config, name, own, "give --judge-url URL")


def choose_benchmarks(
    config: Config, names: Sequence[str], judge: ModelConfig | None = None, *, download: bool = True
) -> list[ChosenBenchmark]:
    """Make the named benchmarks, or else all listed ones. `judge` replaces their judges.

    Without `download`, a Hugging Face dataset that is not on this machine is left there.
    """
    if not names and not config.benchmarks:
        raise EvalsiteError(
            f"no benchmark to run. Name one with -b, or list it in {CONFIG_NAME}; "
            "`evalsite benchmarks` shows them."
        )
    chosen = []
    given = expanded(names or list(config.benchmarks), config.benchmarks)
    for name, entry in dict(_entry_for(config, each) for each in given).items():
        its_judge = judge or config.models.get(config.judge_of(name) or "")
        if its_judge and its_judge.pattern(config.root):
            raise EvalsiteError(f"{its_judge.id} is a sweep. Name one checkpoint as judge or host.")
        benchmark = make_benchmark(
            name, entry, config.root, has_judge=its_judge is not None, download=download
        )
        questions = QuestionSet(benchmark, config.database)
        its_judge = its_judge if benchmark.judged else None
        chosen.append(ChosenBenchmark(benchmark, questions, its_judge))
    return chosen


def _entry_for(config: Config, given: str) -> tuple[str, BenchmarkEntry]:
    """The name and entry of the benchmark that one value of -b means."""
    if given in config.benchmarks:
        return given, config.benchmarks[given]
    if given in BUILT_IN:
        return given, benchmark_class(given).Entry()
    file = plugin_file(given)
    if not file and "/" in given:
        raise EvalsiteError(
            f"{given!r} is the name of an imported benchmark, which evalsite cannot run. Run it "
            "with its own tool, and pass the logs to `evalsite import`."
        )
    if not file and given not in (installed := BENCHMARK.installed()):
        known = {*config.benchmarks, *BUILT_IN, *installed}
        raise EvalsiteError(f"unknown benchmark {given!r}. {suggest(given, known)}")
    name = (file.class_name or Path(file.path).stem) if file else given
    # Under another name it would escape its entry, which may say that it is closed.
    for listed, entry in config.benchmarks.items():
        if listed == name or last_name(entry.kind or "") == last_name(given):
            raise EvalsiteError(f"{given} has an entry in {CONFIG_NAME}. Give -b {listed}.")
    return name, read_benchmark(name, {"kind": given}, given)


def choose_model(
    config: Config, name: str, settings: Mapping[str, Any], remedy: str = _CONNECTION_FLAGS
) -> ModelConfig:
    """Find a model by id, folder or name, and apply `settings`. `remedy` is advice in errors."""
    _refuse_board_keys(_BOARD_KEYS & settings.keys())
    model = _chosen_model(config, _current_name(config, name), settings, remedy)
    _refuse_board_keys(facts_in(model.entry).keys() & settings.keys())
    return model


def _refuse_board_keys(keys: Collection[str]) -> None:
    if keys:
        raise EvalsiteError(
            f"{min(keys)!r} must outlast this run. Put it in the model's entry in {CONFIG_NAME}."
            + (" A server's address is --api-url." if min(keys) == "url" else "")
        )


def _chosen_model(
    config: Config, name: str, settings: Mapping[str, Any], remedy: str
) -> ModelConfig:
    if config.is_sweep(name) and "model" in settings:
        raise EvalsiteError(
            f"other checkpoints would join the sweep {name} for good. Give their pattern to -m, "
            "or an entry of its own."
        )
    if name in config.models:
        return _with_settings(config.models[name], settings)
    is_remote = {"provider", "base_url"} & settings.keys()
    if not is_remote and (member := named_member(config, name, settings)):
        return _with_settings(member, settings)
    if not is_remote and "runner" not in settings:
        _refuse_board_keys({"url"} & settings.keys())
        raise EvalsiteError(
            f"unknown model {name!r}. {suggest(name, config.models)}".strip()
            + f" List it in {CONFIG_NAME}, or {remedy}."
        )
    # The id is published, and a path should not be.
    model_id = public_name(name) if is_remote else without_folders(name)
    if not is_remote and (folder := place(config.root, name)).is_dir():
        model_id = folder.resolve().name
    # Replies may be stored under a relative path.
    formerly = {without_folders(name)} - {model_id} if is_remote else set()
    keys = {"model": name, **settings} | ({"formerly": list(formerly)} if formerly else {})
    model = read_model(model_id, keys, f"model {name}")
    if model.pattern(config.root):
        return _with_settings(sweep_of_pattern(config, model), settings)
    return model


def _with_settings(model: ModelConfig, settings: Mapping[str, Any]) -> ModelConfig:
    changed = read_model(model.id, merged(model.keys, settings), f"model {model.id}")
    return replace(changed, member=model.member)


def _with_sweeps_expanded(
    config: Config,
    models: Sequence[ModelConfig],
    settings: Mapping[str, Any],
    retired: Collection[str],
) -> list[ModelConfig]:
    for_members = {key: value for key, value in settings.items() if key != "model"}
    found: list[ModelConfig] = []
    for model in models:
        try:
            members = members_on_disk(config, model) if model.pattern(config.root) else None
        except EvalsiteError as error:
            if model.id not in retired:
                raise
            log.warning("Skipping %s", error)
            continue
        chosen = [model] if members is None else [_with_settings(m, for_members) for m in members]
        # One that is named both alone and by its sweep runs once.
        known = {(each.id, each.name) for each in found}
        found += [each for each in chosen if (each.id, each.name) not in known]
    return found
