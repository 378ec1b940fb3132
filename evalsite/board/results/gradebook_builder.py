"""Building a benchmark's gradebook from its stored results."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count

from evalsite.board.compute.gradebook import (
    CONFIDENCE,
    Gradebook,
    Mark,
    ModelMarks,
    QuestionList,
    category_sizes,
)
from evalsite.board.compute.metrics import USUAL_KS
from evalsite.board.results.imported import has_reduced_scores
from evalsite.board.results.stored import StoredResult
from evalsite.board.types import PROTOCOL_DIGITS, replaced
from evalsite.core.description import (
    CalibrationError,
    Composite,
    Mean,
    MeasureRatio,
    Metric,
    PassAtK,
    Scoring,
)
from evalsite.store.results.records import ListedQuestion, Run
from evalsite.util.grouping import grouped

MOST_OWN_MEASURES = 20


def published_order(
    questions: Sequence[ListedQuestion], scoring: Scoring, *, closed: bool
) -> list[int]:
    """The questions' indexes in gradebook order: by category, and then by hash if `closed`."""
    names = category_sizes((question.category for question in questions), scoring)
    places = {name: place for place, name in enumerate(names)}
    # Within a category, a closed set is sorted by hash, to hide the order of its file.
    return sorted(
        range(len(questions)),
        key=lambda at: (places[questions[at].category], questions[at].hash if closed else ""),
    )


class GradebookBuilder:
    """Collects results into a gradebook, in published order, storing equal grades only once.

    The metrics that need no declaration are written into the gradebook, so that a frozen one
    gives the same metrics whatever a later evalsite would add.
    """

    def __init__(self, benchmark: str, part_of: Composite | None) -> None:
        self._benchmark = benchmark
        self._part_of = part_of
        self._marks: dict[Mark, int] = {}
        self._orders: dict[str, list[int]] = {}
        self._protocols: dict[str, QuestionList] = {}
        self._results: dict[str, ModelMarks] = {}
        self._with_all_measures: set[str] = set()  # protocols

    def add_protocol(self, run: Run, questions: Sequence[ListedQuestion], *, closed: bool) -> None:
        """Add the questions of a run's protocol, to be scored as that run describes."""
        if (name := run.row.protocol[:PROTOCOL_DIGITS]) in self._protocols:
            return
        description = run.description()
        scoring = description.scoring
        if has_reduced_scores(run):
            scoring = replaced(scoring, is_reduced=True)
        order = self._orders[name] = published_order(questions, scoring, closed=closed)
        self._protocols[name] = _listed([questions[at] for at in order], scoring, closed)
        # A measure that its author did not choose to publish could give a closed set's key away.
        if "plugin" in description.methodology.environment and not closed:
            self._with_all_measures.add(name)

    def add(self, stored: StoredResult, set_aside: str | None) -> list[int]:
        """Add a result, unranked if `set_aside` gives a reason. Returns its answers' order."""
        protocol, repeats = stored.run.row.protocol[:PROTOCOL_DIGITS], stored.run.row.repeats
        order = self._orders[protocol]
        if repeats > 1:
            order = [at * repeats + repeat for at in order for repeat in range(repeats)]
        indexes = list(map(stored.grades.indexes.__getitem__, order))
        scoring = self._protocols[protocol].scoring
        needed, label = _needed_measures(scoring), stored.run.row.description.get("forfeit_label")
        if protocol in self._with_all_measures:
            needed += _own_measures(stored.grades.marks, needed)
        shared = {}  # the gradebook's index of each mark, by the result's own
        for index in dict.fromkeys(indexes):
            mark = stored.grades.marks[index]
            if stored.counted_wrong and mark.status == "model_error":
                mark = mark._replace(score=scoring.scale.low, label=label)
            shared[index] = self._marks.setdefault(_with_only(needed, mark), len(self._marks))
        votes = _votes(stored, scoring)
        self._results[stored.run.model] = ModelMarks(
            protocol=protocol,
            repeats=repeats,
            set_aside=set_aside,
            marks=list(map(shared.__getitem__, indexes)),
            votes=list(map(votes.__getitem__, order)) if votes else None,
            is_baseline=stored.run.is_baseline,
        )
        return order

    def gradebook(self) -> Gradebook:
        marks, protocols, results = list(self._marks), {}, dict(self._results)
        for name, listed in self._protocols.items():
            own = {model: each for model, each in results.items() if each.protocol == name}
            repeats, scoring = {each.repeats for each in own.values()}, listed.scoring
            used = [marks[at] for at in {at for each in own.values() for at in each.marks}]
            metrics = [*scoring.metrics, *_undeclared_means(used, scoring)]
            if _is_right_or_wrong(used, scoring):
                metrics = _with_pass_at_k(metrics, repeats)
            else:
                results |= {model: replaced(each, votes=None) for model, each in own.items()}
            protocols[name] = replaced(listed, scoring=replaced(scoring, metrics=metrics))
        return Gradebook(
            benchmark=self._benchmark,
            part_of=self._part_of,
            marks=marks,
            protocols=protocols,
            results=results,
        )


def with_anonymised_clusters(gradebooks: Mapping[str, Gradebook]) -> dict[str, Gradebook]:
    """The gradebooks, with numbers in place of cluster names that occur only in closed sets."""
    lists = [listed for book in gradebooks.values() for listed in book.protocols.values()]
    # One mapping serves all benchmarks, so that a cluster that spans several stays one.
    pseudonyms = {None: None} | {n: n for each in lists if not each.closed for n in each.clusters}
    free = (pseudonym for number in count(1) if (pseudonym := f"#{number}") not in pseudonyms)
    for name in (name for listed in lists for name in listed.clusters if name not in pseudonyms):
        pseudonyms[name] = next(free)

    def anonymised(listed: QuestionList) -> QuestionList:
        return replaced(listed, clusters=[pseudonyms[name] for name in listed.clusters])

    return {
        name: replaced(book, protocols={key: anonymised(q) for key, q in book.protocols.items()})
        for name, book in gradebooks.items()
    }


def _with_only(needed: Sequence[str], mark: Mark) -> Mark:
    found = dict(mark.measures)
    return mark._replace(measures=tuple((name, found[name]) for name in needed if name in found))


def _needed_measures(scoring: Scoring) -> list[str]:
    names = []
    for metric in scoring.metrics:
        match metric:
            case Mean():
                names.append(metric.measure)
            case MeasureRatio():
                names += [metric.numerator, metric.denominator]
            case CalibrationError():
                names.append(CONFIDENCE)
    return list(dict.fromkeys(names))  # two metrics may read the same one


def _own_measures(marks: Sequence[Mark], declared: Sequence[str]) -> list[str]:
    """The names of a plugin's measures to show undeclared: the most frequent, if there are many."""
    counts = Counter(name for mark in marks for name, _ in mark.measures)
    names = [name for name in counts if name not in declared and not name.startswith("_")]
    return sorted(sorted(names, key=lambda name: (-counts[name], name))[:MOST_OWN_MEASURES])


def _undeclared_means(marks: Sequence[Mark], scoring: Scoring) -> list[Mean]:
    """A metric for each measure of these marks that no declared metric reads or is named as."""
    taken = {*_needed_measures(scoring), *(metric.name for metric in scoring.named_metrics)}
    values = grouped(pair for mark in marks for pair in mark.measures if pair[0] not in taken)
    return [
        Mean(name=name, title=name, measure=name, bounds=(0, 1) if {*seen} <= {0, 1} else None)
        for name, seen in sorted(values.items())
    ]


def _is_right_or_wrong(marks: Sequence[Mark], scoring: Scoring) -> bool:
    """Whether each answer has a score of its own, which is either 0 or the scale's highest."""
    scale = scoring.scale
    is_rated = bool(scale.low) or scale.points not in (1, 100)
    scores = {mark.score for mark in marks}
    return scores <= {None, 0, scale.high} and not (is_rated or scoring.is_reduced)


def _with_pass_at_k(metrics: list[Metric], repeats: set[int]) -> list[Metric]:
    """The metrics with pass@k, also for each result's repeats, so that all can be compared."""
    if PassAtK() in metrics:
        return metrics
    # A result that was exported and imported again brings the ks of its first board.
    others: list[Metric] = [metric for metric in metrics if not isinstance(metric, PassAtK)]
    ks = sorted(k for k in {*USUAL_KS, *repeats} if 1 < k <= max(repeats, default=1))
    return [*others, PassAtK(ks=ks)] if ks else others


def _votes(stored: StoredResult, scoring: Scoring) -> list[int]:
    grades = stored.grades
    if not grades.ballots:
        return []
    are_right = [grades.marks[at].score == scoring.scale.high for at in grades.indexes]
    return grades.ballots.counted(scoring, are_right, stored.run.row.repeats)


def _listed(questions: Sequence[ListedQuestion], scoring: Scoring, closed: bool) -> QuestionList:
    tags = dict.fromkeys(tag for question in questions for tag in question.tags or ())
    return QuestionList(
        scoring=scoring,
        closed=closed,
        ids=[str(at + 1) if closed else question.id for at, question in enumerate(questions)],
        categories=[question.category for question in questions],
        clusters=[question.cluster for question in questions],
        tags={tag: [(question.tags or {}).get(tag) for question in questions] for tag in tags},
        left_out={
            at: "" if closed or question.withheld else question.not_evaluable
            for at, question in enumerate(questions)
            if question.not_evaluable
        },
    )
