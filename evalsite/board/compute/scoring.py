"""The numbers of one result, from its gradebook: score, interval, categories and metrics."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from evalsite.board.compute.gradebook import Gradebook, Mark, QuestionList, category_sizes
from evalsite.board.compute.metrics import Answers, calibration_bins, metrics
from evalsite.board.compute.question_scores import (
    QuestionFrame,
    QuestionScores,
    QuestionSubset,
    shown,
)
from evalsite.board.types import Counts, Interval, Intervals, Result
from evalsite.core.description import PassAtK
from evalsite.core.grade import UNGRADED
from evalsite.stats.design import Floats
from evalsite.stats.interval import ScoreEstimate

# What a result says of itself. All its other fields are computed.
_GIVEN = (
    *("model", "benchmark", "dimension", "origin", "limit", "labels", "usage", "setup"),
    *("self_judged", "differs_from_entry", "fingerprints"),
)


class Scorer:
    def __init__(self, gradebook: Gradebook) -> None:
        self._gradebook = gradebook
        self.frames = {
            protocol: QuestionFrame(listed, listed.counted())
            for protocol, listed in gradebook.protocols.items()
        }

    def measure(self, given: Result) -> tuple[Result, QuestionScores | None]:
        """The result with its numbers, and its question scores if it is to be ranked."""
        marks, sheet = self._gradebook.marks, self._gradebook.results[given.model]
        questions, frame = self._gradebook.protocols[sheet.protocol], self.frames[sheet.protocol]
        scoring, scale = frame.scoring, frame.scoring.scale
        numbers = np.array(sheet.marks, np.intp).reshape(-1, sheet.repeats)[frame.positions]
        answers = Answers(frame, marks, numbers)
        shares = (answers.read(lambda mark: mark.score) - scale.low) / (scale.high - scale.low)
        is_graded = ~np.isnan(shares)
        graded, sums = is_graded.sum(axis=1).astype(float), np.nansum(shares, axis=1)
        tally = [(marks[n], count) for n, count in enumerate(np.bincount(numbers.ravel()).tolist())]
        counts = _counts(tally, questions)
        complete = 0 < counts.graded == shares.size
        reason = sheet.set_aside
        if not complete and not reason:
            reason = f"incomplete: {counts.graded:,} of {shares.size:,} answers graded"
        fields: dict[str, Any] = {name: getattr(given, name) for name in _GIVEN} | {
            "protocol": sheet.protocol,
            "scale": scale,
            "repeats": sheet.repeats,
            "complete": complete,
            "unranked_reason": reason,
            "counts": counts,
            "counted_wrong": sum(
                n for m, n in tally if m.status in UNGRADED and m.score is not None
            ),
            "outcomes": _outcomes(tally) if any(mark.label for mark in marks) else {},
            "categories": dict.fromkeys(category_sizes(frame.categories, scoring)),
            "metrics": {m.name: None for m in scoring.metrics if not isinstance(m, PassAtK)},
        }
        if counts.graded < shares.size:
            fields |= _possible_range(frame, sums, graded, sheet.repeats)
        if not counts.graded:
            return Result(**fields), None
        has_grade = graded > 0
        if not has_grade.all():
            frame = QuestionFrame(questions, np.array(frame.positions)[has_grade].tolist())
            answers = Answers(frame, marks, numbers[has_grade])
        pass_fail = bool(np.isin(shares[is_graded], (0, 1)).all())
        values = sums[has_grade] / graded[has_grade]
        scores = QuestionScores(frame.design, values, graded[has_grade], pass_fail)
        estimated = _estimates(answers, scores)
        estimated["categories"] = fields["categories"] | estimated["categories"]
        return Result(**fields | estimated), None if reason else scores

    def outcomes(self) -> list[str]:
        """The labels that its results have, best first."""
        best: dict[str, tuple[float, bool]] = {}
        for mark in self._gradebook.marks:
            if mark.score is not None:
                standing = (-mark.score, mark.status != "ok")
                best[_outcome(mark)] = min(standing, best.get(_outcome(mark), standing))
        has_labels = any(mark.label for mark in self._gradebook.marks)
        return sorted(best, key=lambda label: (best[label], label)) if has_labels else []


def _estimates(answers: Answers, scores: QuestionScores) -> dict[str, Any]:
    frame, scale = answers.frame, answers.frame.scoring.scale

    def each(parts: Mapping[str, QuestionSubset]) -> dict[str, ScoreEstimate]:
        return {name: scores.within(part).estimate(scale) for name, part in parts.items()}

    found: dict[str, Mapping[str, ScoreEstimate | None]] = {
        "categories": each(frame.by_category),
        "groups": each(frame.by_group),
        "metrics": dict(metrics(answers, scores)),
    }
    by_tag = {tag: each(parts) for tag, parts in frame.by_tag.items()}
    return {
        **scores.estimate(scale)._asdict(),
        **{field: _scores(estimates) for field, estimates in found.items()},
        "breakdowns": {tag: _scores(estimates) for tag, estimates in by_tag.items()},
        "intervals": Intervals(
            **{field: _intervals(estimates) for field, estimates in found.items()},
            breakdowns={tag: _intervals(estimates) for tag, estimates in by_tag.items()},
        ),
        "calibration": calibration_bins(answers),
    }


def _scores(estimates: Mapping[str, ScoreEstimate | None]) -> dict[str, float | None]:
    return {name: found.score if found else None for name, found in estimates.items()}


def _intervals(estimates: Mapping[str, ScoreEstimate | None]) -> dict[str, Interval]:
    return {name: (found.low, found.high) for name, found in estimates.items() if found}


def _counts(tally: list[tuple[Mark, int]], questions: QuestionList) -> Counts:
    counts = Counter(questions=len(questions.ids), not_evaluable=len(questions.left_out))
    for mark, count in tally:
        counts[mark.status] += count
        counts["graded"] += count if mark.score is not None else 0
    del counts["ok"]
    return Counts(**counts)


def _outcomes(tally: list[tuple[Mark, int]]) -> dict[str, int]:
    outcomes: Counter[str] = Counter()
    for mark, count in tally:
        if count and mark.score is not None:
            outcomes[_outcome(mark)] += count
    return dict(sorted(outcomes.items()))


def _outcome(mark: Mark) -> str:
    return mark.label or mark.status


def _possible_range(
    frame: QuestionFrame, sums: Floats, graded: Floats, repeats: int
) -> dict[str, float]:
    ends = {"worst_possible": sums / repeats, "best_possible": (sums + repeats - graded) / repeats}
    return {name: shown(frame.design.mean(end), frame.scoring.scale) for name, end in ends.items()}
