"""Building a benchmark's gradebook from its stored results."""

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
from evalsite.board.results.stored import StoredResult
from evalsite.board.types import PROTOCOL_DIGITS, replaced
from evalsite.core.description import CalibrationError, Composite, Mean, Scoring
from evalsite.store.results.records import ListedQuestion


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
    """Collects results into a gradebook, in published order, storing equal grades only once."""

    def __init__(self, benchmark: str, part_of: Composite | None) -> None:
        self._benchmark = benchmark
        self._part_of = part_of
        self._marks: dict[Mark, int] = {}
        self._orders: dict[str, list[int]] = {}
        self._protocols: dict[str, QuestionList] = {}
        self._results: dict[str, ModelMarks] = {}

    def add_protocol(
        self, protocol: str, questions: Sequence[ListedQuestion], scoring: Scoring, *, closed: bool
    ) -> None:
        if (name := protocol[:PROTOCOL_DIGITS]) not in self._protocols:
            order = self._orders[name] = published_order(questions, scoring, closed=closed)
            self._protocols[name] = _listed([questions[at] for at in order], scoring, closed)

    def add(self, stored: StoredResult, set_aside: str | None) -> list[int]:
        """Add a result, unranked if `set_aside` gives a reason. Returns its answers' order."""
        protocol, repeats = stored.run.row.protocol[:PROTOCOL_DIGITS], stored.run.row.repeats
        order = self._orders[protocol]
        if repeats > 1:
            order = [at * repeats + repeat for at in order for repeat in range(repeats)]
        indexes = list(map(stored.grades.indexes.__getitem__, order))
        scoring = self._protocols[protocol].scoring
        needed, label = _needed_measures(scoring), stored.run.row.description.get("forfeit_label")
        shared = {}  # the gradebook's index of each mark, by the result's own
        for index in dict.fromkeys(indexes):
            mark = stored.grades.marks[index]
            if stored.counted_wrong and mark.status == "model_error":
                mark = mark._replace(score=scoring.scale.low, label=label)
            shared[index] = self._marks.setdefault(_with_only(needed, mark), len(self._marks))
        self._results[stored.run.model] = ModelMarks(
            protocol=protocol,
            repeats=repeats,
            set_aside=set_aside,
            marks=list(map(shared.__getitem__, indexes)),
        )
        return order

    def gradebook(self) -> Gradebook:
        return Gradebook(
            benchmark=self._benchmark,
            part_of=self._part_of,
            marks=list(self._marks),
            protocols=self._protocols,
            results=self._results,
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
    names = [
        metric.measure if isinstance(metric, Mean) else CONFIDENCE
        for metric in scoring.metrics
        if isinstance(metric, Mean | CalibrationError)
    ]
    return list(dict.fromkeys(names))  # two metrics may read the same one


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
