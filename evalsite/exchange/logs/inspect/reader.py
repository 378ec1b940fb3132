"""Reading an Inspect log as a run: its model, task settings, questions and answers."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalsite.board.results.imported import UNNAMED_METRIC
from evalsite.core.description import Group, Scoring
from evalsite.core.hashing import sha256
from evalsite.core.question import Question
from evalsite.exchange.logs import fields
from evalsite.exchange.logs.fields import Json, given, mean_metric
from evalsite.exchange.logs.inspect import scores
from evalsite.exchange.logs.inspect.files import InspectLog, owns, read_log, recognises
from evalsite.exchange.logs.inspect.samples import InspectSample
from evalsite.exchange.logs.inspect.scores import ScorerMetric
from evalsite.exchange.logs.logged_run import LoggedAnswer, LoggedRun
from runners import Sampling

__all__ = ["owns", "read", "recognises"]
_LOCAL_PROVIDERS = (
    *("hf", "llama-cpp-python", "nnterp", "ollama", "sglang", "transformer_lens"),
    *("vllm", "vllm-completions"),
)
# These providers' model names start with a name that the user gave to the service.
_GENERIC_PROVIDERS = ("openai-api", "openai-api-completions")
_CLOUD_CUSTOMERS = ("anthropic", "google", "mistral", "openai")
_CLOUDS = ("azure", "bedrock", "vertex")
_SAMPLING = (
    *("best_of", "effort", "frequency_penalty", "max_tokens", "presence_penalty"),
    *("reasoning_effort", "reasoning_mode", "reasoning_tokens", "seed", "temperature"),
    *("top_k", "top_p", "verbosity"),
)
_LIMITS = ("message", "token", "turn", "time", "working", "cost")
# Tools and agents take these as arguments. They say how a server is reached, not what is measured.
_CONNECTION = {"api_key", "authorization", "base_url", "env", "extra_headers", "headers"}


def read(file: Path, wanted: Sequence[str]) -> Iterator[LoggedRun]:
    log = read_log(file)
    header, spec = log.header, log.header["eval"]
    metrics = scores.metrics_of(header, _parts(log.samples))
    metric = scores.choose_metric(header, metrics, wanted)
    answers = _answers(log, metrics, metric) if not metric or metric.is_mean else []
    epochs = spec["config"].get("epochs") or 1
    planned = len(spec["dataset"].get("sample_ids") or ())
    planned = planned or (header.get("results") or {}).get("total_samples", 0) // epochs
    # A score without answers could not show that samples are missing from it.
    tool_score = metric.tool_score if metric and (answers or _is_whole(log, metric)) else None
    yield LoggedRun(
        tool="inspect",
        tool_version=(spec.get("packages") or {}).get("inspect_ai"),
        task=task_name(spec),
        task_version=str(spec.get("task_version", 0)),
        model=model_name(spec["model"], spec.get("model_args")),
        started_at=spec["created"],
        metric=metric.name if metric else UNNAMED_METRIC,
        tool_score=tool_score,
        answers=answers,
        repeats=epochs,
        planned=max(planned, len({sample.id for sample in log.samples})) or None,
        task_size=spec["dataset"].get("samples"),
        setup=_setup(header, metric),
        sampling=_sampling(_generation_config(header)),
        access="weights" if spec["model"].partition("/")[0] in _LOCAL_PROVIDERS else "api",
        scoring=_scoring(metrics, metric, answers) if metric and answers else Scoring(),
        lower_is_better=bool(metric and "perplexity" in metric.function),
    )


def _parts(samples: Sequence[InspectSample]) -> Mapping[str, Sequence[str]]:
    """For each scorer whose scores are dicts, the keys of those dicts."""
    return {
        scorer: list(score["value"])
        for sample in reversed(samples)
        for scorer, score in sample.scores.items()
        if isinstance(score["value"], dict)
    }


def _measures(metrics: Sequence[ScorerMetric], chosen: ScorerMetric | None) -> list[ScorerMetric]:
    means = {each.name: each for each in metrics if each.is_mean and not each.weighs_groups_equally}
    return [each for name, each in means.items() if chosen and name != chosen.name]


def _is_whole(log: InspectLog, metric: ScorerMetric) -> bool:
    """Whether a run succeeded and scored every sample for this metric."""
    results = log.header.get("results") or {}
    return (
        log.header["status"] == "success"
        and not log.header.get("invalidated")
        and results.get("completed_samples") == results.get("total_samples")
        and not any(
            score.get("unscored_samples")
            for score in results.get("scores") or ()
            if score.get("scorer") == metric.scorer
            and score["name"] in (metric.part, metric.scorer)
        )
    )


def _answers(
    log: InspectLog, metrics: Sequence[ScorerMetric], metric: ScorerMetric | None
) -> list[LoggedAnswer]:
    questions = _questions(log, [metric, *metrics] if metric else metrics)
    measures = _measures(metrics, metric)
    grader = scores.SampleGrader(metric, measures, log.reductions) if metric else None
    answers = []
    for sample in log.samples:
        grade, failure = grader.outcome(sample) if grader else (None, sample.failure)
        question, repeat = questions[sample.id], sample.epoch - 1
        said = question, repeat, sample.prompt, sample.turns, grade, failure
        answers.append(LoggedAnswer(*said, tools=sample.tools, flattened=sample.flattened))
    return answers


def _questions(log: InspectLog, metrics: Sequence[ScorerMetric]) -> dict[str, Question]:
    """The log's questions by sample id. The metrics' parameters name category and cluster keys."""
    category, cluster = (
        next((each.params[name] for each in metrics if each.params.get(name)), None)
        for name in ("group_key", "cluster")
    )
    has_positions_as_ids = _is_numbered_after_shuffling(log.header["eval"]["dataset"])
    copies: Counter[str] = Counter()
    questions: dict[str, Question] = {}
    for sample in log.samples:
        if sample.id in questions:
            continue
        # A log does not say whether options were shuffled, so drop their order and letters.
        text = "\n- ".join([sample.text, *sorted(sample.choices)])
        reference = " | ".join(sorted(map(sample.spelled_out, sample.targets)))
        name = sample.id
        if has_positions_as_ids:
            content = sha256(f"{text}\n{reference}".encode(errors="replace"))
            name = fields.unique_id(content[:12], copies)
        questions[sample.id] = Question(
            id=name,
            text=text,
            reference=reference,
            category=sample.groups.get(category, "all") if category else "all",
            cluster=sample.groups.get(cluster) if cluster else None,
            withheld=sample.has_canary,
        )
    return questions


def _is_numbered_after_shuffling(dataset: Json) -> bool:
    """Whether sample ids are only positions in a shuffled dataset, and so vary by run."""
    ids = dataset.get("sample_ids") or [None]
    is_in_order = isinstance(ids[0], int) and ids == list(range(ids[0], ids[0] + len(ids)))
    return bool(dataset.get("shuffled")) and is_in_order


def _scoring(
    metrics: Sequence[ScorerMetric], metric: ScorerMetric, answers: Sequence[LoggedAnswer]
) -> Scoring:
    measured = [answer.grade.measures for answer in answers if answer.grade]
    secondary = [
        mean_metric(each.name, fields.factor_for(values.get(each.name, 0) for values in measured))
        for each in _measures(metrics, metric)
    ]
    tree = None
    if metric.weighs_groups_equally:
        categories = sorted({answer.question.category for answer in answers})
        tree = Group(name=metric.params["group_key"], members=[*categories])
    return Scoring(tree=tree, metrics=secondary)


def model_name(logged: str, arguments: Json | None = None) -> str:
    """A model's name in an Inspect log, without its provider and service."""
    provider, _, name = logged.partition("/")
    if provider == "hf" and (path := (arguments or {}).get("model_path")):
        return str(path)  # the name is then a placeholder, usually `hf/local`
    service, _, rest = name.partition("/")
    has_service = provider in _GENERIC_PROVIDERS or (
        provider in _CLOUD_CUSTOMERS and service in _CLOUDS
    )
    return rest if has_service and rest else name or logged


def task_name(spec: Json) -> str:
    """A task's name in an Inspect log, without the package that registered it."""
    task: str = spec["task"]
    package, slash, _ = (spec.get("task_registry_name") or task).partition("/")
    return task.removeprefix(package + slash) if slash else task


def _generation_config(header: Json) -> Json:
    own = header["eval"].get("model_generate_config") or {}
    return {**own, **((header.get("plan") or {}).get("config") or {})}


def _sampling(config: Json) -> Sampling:
    return given(config, _SAMPLING) | fields.without_none(
        stop=config.get("stop_seqs"),
        chat_template_kwargs=(config.get("extra_body") or {}).get("chat_template_kwargs"),
    )


def _setup(header: Json, metric: ScorerMetric | None) -> Json:
    """The task settings that must be equal for runs to be ranked together."""
    spec, config = header["eval"], header["eval"]["config"]
    steps = (header.get("plan") or {}).get("steps") or []
    setup = {
        "task_args": spec.get("task_args"),
        # Not the defaults, which later versions of Inspect add to.
        "solver": [
            {"name": step["solver"], "options": step.get("params_passed", step.get("params"))}
            for step in steps
        ],
        "system_message": _generation_config(header).get("system_message"),
        "model_roles": spec.get("model_roles"),
        **{f"{kind}_limit": config.get(f"{kind}_limit") for kind in _LIMITS},
    }
    if metric:
        setup["scorer"] = {"name": metric.scorer, "options": metric.options}
        if metric.reducer:
            setup |= {"epochs": config.get("epochs") or 1, "epochs_reducer": metric.reducer}
        if metric.weighs_groups_equally:
            setup["equal_weight_for_each"] = metric.params["group_key"]
        role = metric.options.get("model_role", "grader")
        has_grader = metric.options.get("model") or str(role) in (spec.get("model_roles") or {})
        if metric.scorer.startswith("model_graded") and not has_grader:
            setup["grader"] = "each model grades itself"
    return dict(_described(setup))


def _described(value: Any, name: str = "") -> Any:
    """Settings to publish: drop unset and connection keys, and cut models to name and sampling."""
    if isinstance(value, list):
        return [_described(each, name) for each in value]
    if isinstance(value, str) and name == "model":
        return model_name(value)
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("model"), str) and isinstance(value.get("config"), dict):
        model = model_name(value["model"], value.get("model_args") or value.get("args"))
        sampling = _sampling(value["config"])
        return {"model": model, **sampling} if sampling else model
    kept = {key: _described(each, key) for key, each in value.items() if key not in _CONNECTION}
    return {key: each for key, each in kept.items() if each not in (None, {}, [])}
