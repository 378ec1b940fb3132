"""Reading EvalScope's output: a run for each report, and for each benchmark without a report."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from evalsite.core.description import PassAtK, Scoring
from evalsite.exchange.logs import fields
from evalsite.exchange.logs.evalscope.folder import RunFolder
from evalsite.exchange.logs.evalscope.metrics import ReportMetric, choose_metric, metrics_of
from evalsite.exchange.logs.evalscope.reviews import Review, logged_answers, read_reviews
from evalsite.exchange.logs.fields import Json, given, short_hash
from evalsite.exchange.logs.files import modified_at, plain_name, read_head, read_json
from evalsite.exchange.logs.logged_run import LoggedRun

_REPORT_KEYS = (b'"dataset_name":', b'"model_name":', b'"metrics":')
_CONFIG_PATTERNS = (rb"(?m)^eval_backend: Native", rb"(?m)^evalscope_version: ")
_SAMPLING_KEYS = (
    *("temperature", "top_p", "top_k", "max_tokens", "seed", "reasoning_effort"),
    *("frequency_penalty", "presence_penalty", "repetition_penalty"),
)
_PROMPT_KEYS = ("prompt_template", "system_prompt", "few_shot_prompt_template", "query_template")
_GRADING_KEYS = ("metric_list", "aggregation", "filters", "extra_params")
_RANDOM_KEYS = ("shuffle", "shuffle_choices", "few_shot_random")
_JUDGE_KEYS = (
    *("strategy", "contract", "repeats"),
    *("position_swap", "aggregation", "min_valid_judges"),
)


def recognises(file: Path, head: bytes) -> bool:
    if all(re.search(sign, head) for sign in _CONFIG_PATTERNS):
        return True
    is_evalscope = b'"macro_score"' in head or b'"execution_summary"' in head
    return is_evalscope and fields.is_json_object(head) and all(key in head for key in _REPORT_KEYS)


def owns(file: Path, other: Path) -> bool:
    """Whether the reviews or predictions in `other` belong to the report or config in `file`."""
    file, other = file.absolute(), other.absolute()
    root = other.parent.parent.parent
    if file.parent == root / "configs":
        return True
    reports, answers = file.parent, other.parent
    # If only one of the two folders was renamed, neither has a counterpart of its name.
    is_of_model = reports.name == answers.name or not (
        reports.with_name(answers.name).exists() or answers.with_name(reports.name).exists()
    )
    is_of_benchmark = other.name.startswith(plain_name(file).removesuffix(".json"))
    return reports.parent == root / "reports" and is_of_model and is_of_benchmark


def read(file: Path, wanted: Sequence[str]) -> Iterator[LoggedRun]:
    if fields.is_json_object(read_head(file)):
        report, folder = read_json(file), RunFolder.of_report(file)
        model = folder.model_of(file, report["model_name"])
        yield _run(folder, model, report["dataset_name"], report, file, wanted)
        return
    folder = RunFolder.of_config(file)
    for model, benchmark in folder.unreported():
        yield _run(folder, model, benchmark, {}, file, wanted)


def _run(
    folder: RunFolder, model: str, benchmark: str, report: Json, file: Path, wanted: Sequence[str]
) -> LoggedRun:
    """One model's run of one benchmark. `report` is empty if the run died before writing it."""
    config, spec = folder.config, folder.spec(benchmark)
    logged_model = report.get("model_name", model)
    # A folder keeps only the settings of the last model that was run in it.
    own = config if config.get("model_id") in (model, logged_model) else {}
    metrics = metrics_of(report, spec)
    metric = choose_metric(metrics, wanted)
    execution = report.get("execution_summary") or {}
    subsets = {*execution.get("subsets", ()), *(s.name for f in metrics for s in f.subsets)}
    reviews = [
        review
        for subset, files in folder.subset_files(model, benchmark, subsets).items()
        for review in read_reviews(subset, *files)
    ]
    repeats = max([own.get("repeats") or 1, *(review.repeat + 1 for review in reviews)])
    planned = execution["requested"] // repeats if execution else None
    if not report:
        planned = _guess_planned(own.get("limit"), spec, reviews)
    run = LoggedRun(
        tool="evalscope",
        tool_version=config.get("evalscope_version"),
        task=benchmark,
        task_version=folder.version(benchmark),
        model=_model(model, own),
        renamed_from=None if model == logged_model else _model(logged_model, own),
        started_at=(date := _date(own)) or modified_at(file),
        is_dated=bool(date),
        metric=metric.name,
        tool_score=metric.score,
        repeats=repeats,
        planned=planned,
        dropped=0 if execution or not report else _dropped(reviews),
        is_limited=_is_limited(config.get("limit"), reviews),
        setup=_setup(config, spec, _judges(config, own, report, reviews)),
        sampling=given(own.get("generation_config") or {}, _SAMPLING_KEYS),
        access="weights" if own.get("eval_type") in ("llm_ckpt", "checkpoint") else "api",
        lower_is_better=metric.lower_is_better,
        tool_score_decimals=metric.decimals,
    )
    if metric.is_mean_of(reviews) and not metric.lower_is_better:
        return _with_answers(run, metric, metrics, reviews, execution)
    has_failures = (report.get("judge_summary") or {}).get("status", "success") != "success"
    has_failures |= execution.get("incomplete", False) or run.dropped > 0
    has_failures |= any(review.failure or review.scored_failure for review in reviews)
    # A score without answers could not show that it leaves out failures, or scores them.
    return replace(run, tool_score=None) if has_failures else run


def _with_answers(
    run: LoggedRun,
    metric: ReportMetric,
    metrics: Sequence[ReportMetric],
    reviews: Sequence[Review],
    execution: Json,
) -> LoggedRun:
    others = [f for f in metrics if f.key != metric.key and f.is_plain_mean_of(reviews)]
    secondary = [fields.mean_metric(f.name, f.factor_over(reviews), f.key) for f in others]
    if any(f.aggregation == "pass_at_k" and f.key == metric.key for f in metrics):
        secondary.append(PassAtK())
    errored = {name for name, each in execution.get("subsets", {}).items() if each["errored"]}
    answers = logged_answers(reviews, metric.key, [f.key for f in others], run.repeats, errored)
    planned = run.planned or metric.samples // run.repeats or None
    # Gaps that the report counts are reviews that are missing here, and are planned already.
    missing = max(0, (planned or 0) - len({review.question.id for review in reviews}))
    scoring = Scoring(tree=metric.tree(run.task), metrics=secondary)
    dropped = max(0, run.dropped - missing)
    return replace(run, answers=list(answers), planned=planned, dropped=dropped, scoring=scoring)


def _dropped(reviews: Sequence[Review]) -> int:
    """How many questions `ignore_errors` skipped, which old reports do not count."""
    numbers = defaultdict(set)
    for review in reviews:
        numbers[review.subset].add(review.number)
    return sum(max(each) + 1 - len(each) for each in numbers.values())


def _guess_planned(limit: Any, spec: Json, reviews: Sequence[Review]) -> int:
    """Estimate how many questions a run without a report planned: always more than it logged."""
    counts = dict.fromkeys(spec.get("subset_list") or (), limit if type(limit) is int else 1)
    for review in reviews:
        counts[review.subset] = max(counts.get(review.subset, 0), review.number + 1)
    return max(sum(counts.values()), len({(r.subset, r.number) for r in reviews}) + 1)


def _is_limited(limit: Any, reviews: Sequence[Review]) -> bool:
    if type(limit) is int:
        return not reviews or any(review.number + 1 >= limit for review in reviews)
    return type(limit) is float and limit < 1


def _judges(config: Json, own: Json, report: Json, reviews: Sequence[Review]) -> list[str]:
    """The judges that graded this benchmark, which need not be all that the run configured."""
    used = {name for review in reviews for name in review.judges}
    used |= set((report.get("judge_summary") or {}).get("judge_models", ()))
    judge = config.get("judge") or {}
    models = {m.get("judge_id") or m["model_id"]: m["model_id"] for m in judge.get("models", ())}
    if own and judge.get("strategy") in ("llm", "llm_recall"):
        used |= set(models)
    return sorted(models.get(name, name) for name in used)


def _setup(config: Json, spec: Json, judges: Sequence[str]) -> dict[str, Any]:
    """The task settings that must be equal for runs to be ranked together."""
    setup: dict[str, Any] = {}
    if spec:
        setup |= {
            "n_shot": spec.get("few_shot_num") or 0,
            "split": spec.get("eval_split"),
            "prompt": short_hash(given(spec, _PROMPT_KEYS)),
            "grading": short_hash(given(spec, _GRADING_KEYS)),
        }
    if randomised := [key for key in _RANDOM_KEYS if spec.get(key)]:
        setup |= dict.fromkeys(randomised, True) | {"seed": config.get("seed")}
    if judges:
        judge = config.get("judge") or {}
        settings = (model.get("generation_config") or {} for model in judge.get("models", ()))
        sampling = [given(each, _SAMPLING_KEYS) for each in settings]
        setup |= {"judges": judges, "judging": short_hash([given(judge, _JUDGE_KEYS), sampling])}
    return setup


def _model(model_id: str, config: Json) -> str:
    """The model's name: the id that the user gave, or the full name if the tool shortened it."""
    whole = str(config.get("model") or "")
    last = re.sub(r"[^A-Za-z0-9.-]+", "_", whole.rpartition("/")[2]).strip("._")
    revision = (config.get("model_args") or {}).get("revision")
    return fields.at_revision(whole, revision) if last == model_id else model_id


def _date(config: Json) -> str | None:
    """A run's start time, from its folder's name. That has no time zone, so UTC is assumed."""
    if stamp := re.search(r"20\d{6}_\d{6}$", str(config.get("work_dir"))):
        return datetime.strptime(stamp[0], "%Y%m%d_%H%M%S").replace(tzinfo=UTC).isoformat()
    return None
