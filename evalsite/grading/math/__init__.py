"""Grading mathematical expressions. docs/explanation/maths.md has the rules."""

from evalsite.grading.math import pool
from evalsite.grading.math.grade import METHOD, faulty_keys, grade_expression, versions

__all__ = ["METHOD", "faulty_keys", "grade_expression", "pool", "versions"]
