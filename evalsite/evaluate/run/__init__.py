"""Carrying a planned run out: asking models, grading answers and storing both."""
