"""Grading a short factual answer with no judge. docs/explanation/factual-rules.md has the rules."""

from evalsite.grading.factual.rules.matching import match_fact

# Raise it when a rule changes, so that stored replies are graded again.
VERSION = "2"

__all__ = ["VERSION", "match_fact"]
