"""Carrying a planned run out: asking models, grading answers and recording both."""
