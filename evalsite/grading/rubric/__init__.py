"""Rating open-ended answers from 1 to 10 with a judge, where the reference answer counts as 8."""
