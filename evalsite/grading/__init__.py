"""Turning a reply into a grade: by rules, by a judge model, or by running tests."""
