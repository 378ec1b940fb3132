"""Rating open-ended answers from 1 to 10 with a judge, against a reference that stands for 8."""

from evalsite.grading.rubric.grade import JUDGE_TEMPLATES, grader, rate_reply

__all__ = ["JUDGE_TEMPLATES", "grader", "rate_reply"]
