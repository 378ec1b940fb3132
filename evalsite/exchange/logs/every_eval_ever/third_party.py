"""Other people's records, as the format's own converters write them."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from evalsite.core.description import PERCENT, Mean, Metric, Scale, Scoring
from evalsite.core.grade import Failure, Grade
from evalsite.exchange.logs.every_eval_ever.conventions import SAMPLING_KEYS
from evalsite.exchange.logs.every_eval_ever.record import (
    ItemFile,
    conversation_of,
    extraction_of,
    metadata_of,
    publisher_of,
    question_of,
    time_of,
    tool_of,
)
from evalsite.exchange.logs.fields import Json, are_shares, given, has_canary
from evalsite.exchange.logs.logged_run import LoggedAnswer, LoggedRun

_Slot = tuple[str, int]  # an item's id, and the repeat
_FEWEST_DECIMALS, _MOST_DECIMALS = 3, 9

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Figure:
    """One of a record's results, with its items' scores."""

    result: Json
    task: str
    scores: dict[_Slot, float] = field(default_factory=dict)
    unscored: set[_Slot] = field(default_factory=set)
    answers: dict[_Slot, LoggedAnswer] = field(default_factory=dict)

    @property
    def config(self) -> Json:
        return self.result.get("metric_config") or {}

    @property
    def names(self) -> list[str]:
        """The most telling first, since two scorers can give metrics of one name."""
        id, name = self.result.get("evaluation_result_id"), self.config.get("metric_name")
        in_order = (id, name) if id and name and name in id else (name, id)
        return list(filter(None, in_order)) or ["score"]

    @property
    def printed(self) -> float:
        """On the scale of its items."""
        score = float(self.result["score_details"]["score"])
        return round(score / 100, 12) if self._is_percent_of_shares else score

    @property
    def decimals(self) -> int:
        wanted = range(_FEWEST_DECIMALS, _MOST_DECIMALS)
        return next((n for n in wanted if round(self.printed, n) == self.printed), _MOST_DECIMALS)

    @property
    def scale(self) -> Scale:
        low, high = (self.config.get(end) for end in ("min_score", "max_score"))
        if self._is_percent_of_shares or (low, high) == (0, 1):
            return PERCENT
        if isinstance(low, int | float) and isinstance(high, int | float):
            return Scale(low=low, high=high, factor=1) if 0 < high - low < math.inf else PERCENT
        return PERCENT

    @property
    def planned(self) -> int | None:
        source = self.result.get("source_data")
        listed = len(source.get("sample_ids") or ()) if isinstance(source, dict) else 0
        counted = (self.result["score_details"].get("uncertainty") or {}).get("num_samples") or 0
        # With repeats, some tools count questions there and others answers.
        has_repeats = any(repeat for _, repeat in (*self.scores, *self.unscored))
        return max(listed, 0 if has_repeats else int(counted)) or None

    @property
    def is_mean(self) -> bool:
        """The record does not say, so only the numbers can. Those of a part prove nothing."""
        if not self.scores:
            return False
        is_part = self.unscored or len({id for id, _ in self.scores}) < (self.planned or 0)
        gap = abs(fmean(self.scores.values()) - self.printed)
        return bool(is_part) or gap <= max(10**-self.decimals, 1e-6 * self.scale.high)

    @property
    def is_rankable(self) -> bool:
        return self.is_mean and not self.config.get("lower_is_better")

    @property
    def _is_percent_of_shares(self) -> bool:
        is_percent = self.config.get("metric_unit") == "percent"
        return is_percent and are_shares(self.scores.values())


def read_others(record: Json, items: ItemFile, metrics: Sequence[str]) -> Iterator[LoggedRun]:
    tool, _ = tool_of(record)
    figures = [_Figure(result, _task(result, tool)) for result in record["evaluation_results"]]
    # The first pass keeps only scores, since an item comes again with its texts for each metric.
    for figure, slot, item, is_scored in _matched(figures, items):
        if is_scored:
            figure.scores[slot] = float(item["evaluation"]["score"])
        else:
            figure.unscored.add(slot)
    by_task = defaultdict(list)
    for figure in figures:
        figure.unscored -= figure.scores.keys()
        by_task[figure.task].append(figure)
    measures = {}
    for siblings in by_task.values():
        chosen = _chosen(siblings, metrics)
        measures[chosen] = {
            f.names[0]: f for f in siblings if f.names[0] != chosen.names[0] and f.is_mean
        }
    rankable = {figure for figure in measures if figure.is_rankable}
    for figure, slot, item, is_scored in _matched(figures, items) if rankable else ():
        if figure in rankable and is_scored == (slot in figure.scores):
            figure.answers[slot] = _answer(item, slot, figure, measures[figure])
    for figure, others in measures.items():
        if figure.scores and not figure.is_mean:
            log.warning(
                "%s: %s of %s is not the mean of its items, so only the figure is read.",
                *(items.record_name, figure.names[0], figure.task),
            )
        yield _run(record, figure, others if figure.answers else {})


def _task(result: Json, tool: str) -> str:
    name, source = str(result["evaluation_name"]), result.get("source_data")
    dataset = source.get("dataset_name") if isinstance(source, dict) else None
    if tool == "inspect":  # without its package, as in an import of the log itself
        return name.rpartition("/")[2]
    # The converter adds lm-eval's filter to the task's name, and to the metric's too.
    return str(dataset) if tool == "lm-eval" and name.startswith(f"{dataset}/") else name


def _matched(
    figures: Sequence[_Figure], items: ItemFile
) -> Iterator[tuple[_Figure, _Slot, Json, bool]]:
    """Each item with the results that it bears on, and whether its score is a real one."""
    by_name, by_id = defaultdict(list), defaultdict(list)
    for figure in figures:
        by_name[figure.result["evaluation_name"]].append(figure)
        by_id[figure.result.get("evaluation_result_id")].append(figure)
    is_joined_by_id = any(item.get("evaluation_result_id") for item in items)
    seen: Counter[tuple[_Figure, str]] = Counter()
    for item in items:
        result_id, named = (
            item.get("evaluation_result_id"),
            by_name.get(item["evaluation_name"], []),
        )
        if result_id:
            found = [each for each in by_id[result_id] if each in named] or by_id[result_id][:1]
        else:
            found = named or (list(figures) if len(by_name) == 1 else [])
        # Where the others name their result, one that names none carries a made-up score.
        is_scored = bool(result_id or not is_joined_by_id) and not item.get("error")
        is_scored = is_scored and math.isfinite(item["evaluation"]["score"])
        id, epoch = str(item["sample_id"]), metadata_of(item).get("epoch", "")
        for figure in found:
            repeat = int(epoch) - 1 if epoch.isdecimal() and int(epoch) else seen[figure, id]
            seen[figure, id] += 1
            yield figure, (id, repeat), item, is_scored


def _chosen(figures: Sequence[_Figure], metrics: Sequence[str]) -> _Figure:
    asked = (figure for name in metrics for figure in figures if name in figure.names)
    rankable = (figure for figure in figures if figure.is_rankable)
    return next(asked, None) or next(rankable, figures[0])


def _answer(item: Json, slot: _Slot, figure: _Figure, others: dict[str, _Figure]) -> LoggedAnswer:
    metadata = metadata_of(item)
    prompt, turns = conversation_of(item)
    grade = failure = None
    if slot in figure.scores:
        measures = {
            name: other.scores[slot] for name, other in others.items() if slot in other.scores
        }
        grade = Grade(figure.scores[slot], measures=measures, **extraction_of(item))
    elif error := str(item.get("error") or "").strip():
        has_reply = any(getattr(turn, "text", None) for turn in turns)
        cause: Failure = "harness_error" if has_reply else "model_error"
        # A traceback follows the first line.
        failure, turns = (cause, error.split("\n")[0]), turns if has_reply else []
    question = question_of(
        item,
        category=metadata.get("category") or metadata.get("subject") or "all",
        withheld=has_canary(metadata),
    )
    return LoggedAnswer(question, slot[1], prompt, turns, grade, failure)


def _run(record: Json, figure: _Figure, others: dict[str, _Figure]) -> LoggedRun:
    tool, version = tool_of(record)
    result, model = figure.result, record["model_info"]
    source = result["source_data"] if isinstance(result.get("source_data"), dict) else {}
    generation = result.get("generation_config") or {}
    arguments = generation.get("generation_args") or {}
    judges = (figure.config.get("llm_scoring") or {}).get("judges") or ()
    setup = {
        "dataset": source.get("hf_repo"),
        "split": source.get("hf_split"),
        "examples": (generation.get("additional_details") or {}).get("num_fewshot"),
        "prompt_template": arguments.get("prompt_template"),
        "judges": [judge["model_info"]["id"] for judge in judges] or None,
    }
    size = source.get("samples_number") or (source.get("additional_details") or {}).get(
        "samples_number"
    )
    metrics: list[Metric] = [
        Mean(name=name, title=name, measure=name, factor=_factor(other))
        for name, other in others.items()
    ]
    is_own = (model.get("additional_details") or {}).get("deployment_type") == "self_deployed"
    return LoggedRun(
        tool=tool,
        tool_version=version,
        task=figure.task,
        task_version=None,
        model=_model(model, tool),
        started_at=time_of(record, result),
        metric=figure.names[0],
        # A figure alone could not say that items failed.
        printed=figure.printed if figure.answers or not figure.unscored else None,
        answers=list(figure.answers.values()),
        repeats=1 + max((repeat for _, repeat in figure.answers), default=0),
        planned=figure.planned,
        task_size=int(str(size)) if str(size).isdecimal() else None,
        setup={key: value for key, value in setup.items() if value is not None},
        sampling=given(arguments, SAMPLING_KEYS),
        access="weights" if is_own else "api",
        scoring=Scoring(scale=figure.scale, metrics=metrics),
        lower_is_better=bool(figure.config.get("lower_is_better")),
        printed_decimals=figure.decimals,
        source=publisher_of(record),
    )


def _factor(figure: _Figure) -> float:
    return figure.scale.factor if are_shares(figure.scores.values()) else 1


def _model(model: Json, tool: str) -> str:
    """Inspect's name for a model begins with the provider's."""
    name = str(model.get("name") or "")
    return name.partition("/")[2] if tool == "inspect" and "/" in name else str(model["id"])
