"""Grading short factual answers as correct, incorrect or not attempted, by a judge or by rules."""

from evalsite.grading.factual.grade import JUDGE_TEMPLATE, METRICS, VERDICTS, grade_fact, grader

__all__ = ["JUDGE_TEMPLATE", "METRICS", "VERDICTS", "grade_fact", "grader"]
