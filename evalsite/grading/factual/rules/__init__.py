"""Grading a short factual answer with no judge. docs/explanation/factual-rules.md has the rules."""
