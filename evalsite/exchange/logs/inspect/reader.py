"""Logs of Inspect, in both forms: `.json`, and `.eval`, which is a ZIP of the same data."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from evalsite.board.results.imported import UNNAMED_METRIC
from evalsite.core.description import Group, Mean, Metric, Scoring
from evalsite.core.hashing import sha256
from evalsite.core.question import Question
from evalsite.exchange.logs.fields import Json, factor_for
from evalsite.exchange.logs.inspect.files import InspectLog, owns, read_log, recognises
from evalsite.exchange.logs.inspect.grades import Grader
from evalsite.exchange.logs.inspect.samples import Sample
from evalsite.exchange.logs.inspect.scores import Figure, choose, figures_of, metadata_key
from evalsite.exchange.logs.inspect.setup import (
    access_of,
    generation_config,
    model_name,
    sampling_of,
    setup_of,
    task_name,
)
from evalsite.exchange.logs.logged_run import LoggedAnswer, LoggedRun

__all__ = ["owns", "read", "recognises"]


def read(file: Path, metrics: Sequence[str]) -> Iterator[LoggedRun]:
    log = read_log(file)
    header, spec = log.header, log.header["eval"]
    figures = figures_of(header, _parts(log.samples))
    figure = choose(header, figures, metrics)
    measures = _measures(figures, figure)
    answers = _answers(log, figures, figure, measures) if not figure or figure.is_mean else []
    epochs = spec["config"].get("epochs") or 1
    planned = len(spec["dataset"].get("sample_ids") or ())
    planned = planned or (header.get("results") or {}).get("total_samples", 0) // epochs
    # A figure that stands alone has no way to show that samples are missing from it.
    printed = figure.printed if figure and (answers or _is_whole(log, figure)) else None
    yield LoggedRun(
        tool="inspect",
        tool_version=(spec.get("packages") or {}).get("inspect_ai"),
        task=task_name(spec),
        task_version=str(spec.get("task_version", 0)),
        model=model_name(spec["model"], spec.get("model_args")),
        started_at=spec["created"],
        metric=figure.name if figure else UNNAMED_METRIC,
        printed=printed,
        answers=answers,
        repeats=epochs,
        planned=max(planned, len({sample.id for sample in log.samples})) or None,
        task_size=spec["dataset"].get("samples"),
        setup=setup_of(header, figure),
        sampling=sampling_of(generation_config(header)),
        access=access_of(spec["model"]),
        scoring=_scoring(figure, measures, answers) if figure and answers else None,
        lower_is_better=bool(figure and "perplexity" in figure.metric),
    )


def _parts(samples: Sequence[Sample]) -> Mapping[str, Sequence[str]]:
    return {
        scorer: list(score["value"])
        for sample in reversed(samples)
        for scorer, score in sample.scores.items()
        if isinstance(score["value"], dict)
    }


def _measures(figures: Sequence[Figure], chosen: Figure | None) -> list[Figure]:
    means = {each.name: each for each in figures if each.is_mean and not each.weighs_groups_equally}
    return [each for name, each in means.items() if chosen and name != chosen.name]


def _is_whole(log: InspectLog, figure: Figure) -> bool:
    results = log.header.get("results") or {}
    return (
        log.header["status"] == "success"
        and not log.header.get("invalidated")
        and results.get("completed_samples") == results.get("total_samples")
        and not any(
            score.get("unscored_samples")
            for score in results.get("scores") or ()
            if score.get("scorer") == figure.scorer
            and score["name"] in (figure.part, figure.scorer)
        )
    )


def _answers(
    log: InspectLog, figures: Sequence[Figure], figure: Figure | None, measures: Sequence[Figure]
) -> list[LoggedAnswer]:
    questions = _questions(
        log, metadata_key(figures, figure, "group_key"), metadata_key(figures, figure, "cluster")
    )
    grader = Grader(figure, measures, log.reductions) if figure else None
    answers = []
    for sample in log.samples:
        grade, failure = grader.outcome(sample) if grader else (None, sample.failure)
        question, repeat = questions[sample.id], sample.epoch - 1
        answers.append(LoggedAnswer(question, repeat, sample.prompt, sample.turns, grade, failure))
    return answers


def _questions(log: InspectLog, category: str | None, cluster: str | None) -> dict[str, Question]:
    has_positions_as_ids = _is_numbered_after_shuffling(log.header["eval"]["dataset"])
    copies: Counter[str] = Counter()
    questions: dict[str, Question] = {}
    for sample in log.samples:
        if sample.id in questions:
            continue
        # A log does not say whether the options were shuffled, so their order and letters go.
        text = "\n- ".join([sample.text, *sorted(sample.choices)])
        reference = " | ".join(sorted(map(sample.spelled_out, sample.targets)))
        name = sample.id
        if has_positions_as_ids:
            name = sha256(f"{text}\n{reference}".encode(errors="replace"))[:12]
            copies[name] += 1
            name += f"-{copies[name]}" if copies[name] > 1 else ""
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
    """Inspect numbers samples that have no id, and each run's shuffle then gives them others."""
    ids = dataset.get("sample_ids") or [None]
    is_in_order = isinstance(ids[0], int) and ids == list(range(ids[0], ids[0] + len(ids)))
    return bool(dataset.get("shuffled")) and is_in_order


def _scoring(
    figure: Figure, measures: Sequence[Figure], answers: Sequence[LoggedAnswer]
) -> Scoring | None:
    measured = [answer.grade.measures for answer in answers if answer.grade]
    metrics: list[Metric] = [
        Mean(
            name=each.name,
            title=each.name,
            measure=each.name,
            factor=factor_for(values.get(each.name, 0) for values in measured),
        )
        for each in measures
    ]
    tree = None
    if figure.weighs_groups_equally:
        categories = sorted({answer.question.category for answer in answers})
        tree = Group(name=figure.params["group_key"], members=[*categories])
    return Scoring(tree=tree, metrics=metrics) if tree or metrics else None
