"""What the name of a metric of lm-evaluation-harness says of its scale and direction."""

import re

from evalsite.core.description import Scale, Scoring

# TruthfulQA's `bleu_acc` and `rouge1_acc` are shares, and its `_max` and `_diff` are points.
_IN_POINTS = re.compile(r"(bleu|chrf)(?!\w*_acc)|ter\b|rouge\w+_(max|diff)")
_LOWER_IS_BETTER = re.compile(
    r"(ppl|\w*perplexity|bits_per_byte|ter|brier_score|likelihood_diff\w*|pct_stereotype)\b"
)


def is_in_points(task: str, metric: str) -> bool:
    """Whether a figure is on 0 to 100 already, so that 0.4 is not 40%."""
    return bool(_IN_POINTS.match(metric)) or task in ("squad2", "squadv2")


def scoring_of(task: str, metric: str) -> Scoring | None:
    return Scoring(scale=Scale(high=100, factor=1)) if is_in_points(task, metric) else None


def is_usually_lower_better(metric: str) -> bool:
    return bool(_LOWER_IS_BETTER.match(metric))
