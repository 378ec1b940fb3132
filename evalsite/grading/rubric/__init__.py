"""Rating open-ended answers from 1 to 10 with a judge, where the reference answer counts as 8."""

from evalsite.grading.rubric.prompts import JUDGE_TEMPLATES, grader, rate_reply

__all__ = ["JUDGE_TEMPLATES", "grader", "rate_reply"]
