"""Reading a results file of lm-evaluation-harness: a run for each task or scored group."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from evalsite.core.description import Scoring
from evalsite.errors import EvalsiteError
from evalsite.exchange.logs import fields
from evalsite.exchange.logs.fields import Json, as_number, short_hash
from evalsite.exchange.logs.files import modified_at, read_json
from evalsite.exchange.logs.lm_eval import results as harness
from evalsite.exchange.logs.lm_eval.results import HarnessTask, ResultsFile, agree, timestamp_of
from evalsite.exchange.logs.lm_eval.samples import HarnessSample, SampleFiles, logged_answers
from evalsite.exchange.logs.logged_run import LoggedAnswer, LoggedRun
from evalsite.util.files import shown_path
from runners import Reply

# Any one group of patterns identifies a file. With many tasks, its head has only one section.
_SIGNATURES = (
    (rb'"results":\s*\{', rb'"[^"\\]+_stderr,[^"\\]+":'),
    (rb'"configs":\s*\{', rb'"output_type":', rb'"fewshot_delimiter":'),
    (rb'"(table_)?results":\s*\{\s*"[^"]+":\s*\{', rb'_stderr":|"versions":\s*\{'),
    (rb'"results":\s*\[\s*\{\s*"task_name":', rb'"prompt_name":'),
)
_Samples = Mapping[HarnessTask, Sequence[HarnessSample]]
_RunFactory = partial[LoggedRun]  # with the fields that all of a file's runs share
_SAMPLING_NAMES = {"temperature": "temperature", "top_p": "top_p", "max_gen_toks": "max_tokens"}
# Up to 0.3 a file does not order its metrics, so the score is the first of these that a task has.
_USUAL_SCORES = (
    *("acc", "multiple_choice_grade", "exact_match", "em", "exact", "mc2", "f1", "bleu"),
    *("bleu_acc", "pct_stereotype", "ppl", "word_perplexity"),
)


def recognises(file: Path, head: bytes) -> bool:
    found = (all(re.search(pattern, head) for pattern in patterns) for patterns in _SIGNATURES)
    return fields.is_json_object(head) and any(found)


def owns(file: Path, other: Path) -> bool:
    stamps = {timestamp_of(file), timestamp_of(other)} - {None}
    return file.parent == other.parent and len(stamps) < 2


def read(file: Path, wanted: Sequence[str]) -> Iterator[LoggedRun]:
    content = read_json(file)
    if "config_general" in content:
        raise EvalsiteError(
            f"{shown_path(file)} is a log of lighteval, which evalsite does not read. Its scores "
            "can be imported as a table."
        )
    results, date = ResultsFile(content), harness.date_of(content, file)
    new_run = partial(
        LoggedRun,
        tool="lm-eval",
        tool_version=content.get("lm_eval_version"),
        model=results.model,
        started_at=date or modified_at(file),
        is_dated=bool(date),
        access=results.access,
    )
    # BigScience's fork has the scores in `table_results`.
    by_task = content.get("table_results") or content["results"]
    # Up to 0.3 a file has no configs, and its metrics' names have no `,filter`.
    if "configs" not in content and not any("," in k for each in by_task.values() for k in each):
        for name, scores in by_task.items():
            yield _format_0_3_run(new_run, results, name, scores, wanted)
        return
    files, problems = SampleFiles(file, results), []
    for name in results.benchmarks(wanted):
        try:
            yield _run(new_run, results, name, results.score_metric(name, wanted), files)
        except EvalsiteError as problem:  # one task's samples must not cost the other tasks
            problems.append(str(problem))
    if problems:
        raise EvalsiteError("\n".join(problems))


def _run(
    new_run: _RunFactory, results: ResultsFile, name: str, metric: str | None, files: SampleFiles
) -> LoggedRun:
    """The run of one task or group."""
    tasks = results.tasks(name, metric)
    run = new_run(
        task=name,
        task_version=results.version(name),
        metric=metric or "none",
        tool_score=results.scores(name).get(metric or ""),
        planned=sum(task.asked for task in tasks) or None,
        task_size=sum(task.size for task in tasks) or None,
        is_limited=bool(results.uncounted_limit),
        setup=_setup(results, name, tasks),
        sampling=_sampling(results.content, tasks[0]),
        scoring=harness.scoring_of(name, metric or ""),
        lower_is_better=any(task.is_lower_better(metric or "") for task in tasks),
    )
    if not metric or run.lower_is_better:
        return run
    samples = {task.name: files.samples(task) for task in tasks}
    if "n-samples" not in results.content and all(samples.values()):
        # Before 0.4.3, only a group's samples tell how its tasks weigh.
        counts = {task: {"effective": len(logged)} for task, logged in samples.items()}
        results = ResultsFile({**results.content, "n-samples": counts})
    if name in results.groups and results.weighs_by_size(name, metric) is None:
        return run
    return _with_answers(run, results, {t: samples[t.name] for t in results.tasks(name, metric)})


def _with_answers(run: LoggedRun, results: ResultsFile, samples: _Samples) -> LoggedRun:
    """The run with its samples as answers, or unchanged if its score is no mean of samples."""

    def is_mean(metric: str) -> bool:
        return all(_is_mean(task, metric, logged) for task, logged in samples.items())

    if not is_mean(run.metric):
        return run
    is_group = run.task in results.groups
    others = [
        metric
        for metric in next(iter(samples)).metrics
        if metric != run.metric and is_mean(metric) and _adds_up(run.task, metric, results, samples)
    ]
    answers = [
        answer
        for task, logged in samples.items()
        for answer in logged_answers(task, logged, run.metric, others, is_subtask=is_group)
    ]
    if run.access == "api" and len(answers) > 1 and not any(map(_has_text, answers)):
        # lm-eval logs an empty reply for a response that it cannot read, and scores that.
        reason = "Every reply of the run is empty, as lm-eval logs a response without text."
        answers = [
            replace(a, turns=(), grade=None, failure=("model_error", reason)) for a in answers
        ]
    scoring = Scoring(
        scale=run.scoring.scale,
        tree=results.tree(run.task, run.metric) if is_group else None,
        metrics=[fields.mean_metric(name, _factor(run.task, name, answers)) for name in others],
    )
    return replace(run, answers=answers, scoring=scoring)


def _is_mean(task: HarnessTask, metric: str, samples: Sequence[HarnessSample]) -> bool:
    """Whether a metric is the mean of the samples, by the task's config or else by the numbers."""
    values = [sample.values[metric] for sample in samples if metric in sample.values]
    if metric not in task.scores or not all(isinstance(v, int | float) for v in values):
        return False
    declared = task.declares_mean(metric)
    if declared is not None or not values:
        return declared is not False
    return len(values) >= task.asked and agree(fmean(values), task.scores[metric])


def _adds_up(name: str, metric: str, results: ResultsFile, samples: _Samples) -> bool:
    """Whether the samples' mean is the tool's score. If not comparable, whether values exist."""
    every = [sample for logged in samples.values() for sample in logged]
    values = [n for sample in every if (n := as_number(sample.values.get(metric))) is not None]
    if len(every) < sum(task.asked for task in samples):
        return bool(values)
    if (tool_score := results.scores(name).get(metric)) is None:
        return len(values) == len(every) > 0
    return bool(values) and agree(fmean(values), tool_score)


def _factor(task: str, metric: str, answers: Sequence[LoggedAnswer]) -> int:
    values = (answer.grade.measures.get(metric, 0) for answer in answers if answer.grade)
    return 1 if harness.is_in_points(task, metric) else fields.factor_for(values)


def _has_text(answer: LoggedAnswer) -> bool:
    return any(isinstance(turn, Reply) and turn.text for turn in answer.turns)


def _setup(results: ResultsFile, name: str, tasks: Sequence[HarnessTask]) -> dict[str, Any]:
    """The task settings that must be equal for runs to be ranked together."""
    setups = {task.name: task.setup() for task in tasks}
    first = setups[tasks[0].name]
    setup = {k: v for k, v in first.items() if all(each.get(k) == v for each in setups.values())}
    if name in results.groups:
        setup["subtasks"] = short_hash([setups, {t: results.version(t) for t in setups}])
    if any(each["n_shot"] for each in setups.values()):
        setup["fewshot_seed"] = results.config.get("fewshot_seed")
    if results.uncounted_limit:
        setup["limit"] = results.uncounted_limit
    if instruction := results.content.get("system_instruction"):
        setup["system_instruction"] = short_hash(instruction)
    return setup


def _sampling(content: Json, task: HarnessTask) -> dict[str, Any]:
    given = task.generation
    sampling = {ours: given[theirs] for theirs, ours in _SAMPLING_NAMES.items() if theirs in given}
    if content.get("chat_template") is not None:
        sampling["apply_chat_template"] = True
    return sampling


def _format_0_3_run(
    new_run: _RunFactory, results: ResultsFile, task: str, logged: Json, wanted: Sequence[str]
) -> LoggedRun:
    """The score-only run of a task in lm-eval 0.3 or earlier, which logs no samples."""
    config = results.config
    scores = fields.numbers_in({k: v for k, v in logged.items() if not k.endswith("_stderr")})
    others = sorted(scores, key=lambda name: (harness.is_usually_lower_better(name), name))
    metric = next((m for m in (*wanted, *_USUAL_SCORES, *others) if m in scores), "none")
    version = (results.content.get("versions") or {}).get(task)
    description = (config.get("description_dict") or {}).get(task)
    return new_run(
        task=task,
        task_version=None if version is None else str(version),
        metric=metric,
        tool_score=scores.get(metric),
        is_limited=bool(config.get("limit")),
        setup={
            "n_shot": config.get("num_fewshot"),
            "limit": config.get("limit"),
            "prompt": description and short_hash(description),
        },
        scoring=harness.scoring_of(task, metric),
        lower_is_better=harness.is_usually_lower_better(metric),
    )
