"""Grading structured output: JSON values, JSON Schemas and tool calls.

docs/explanation/checks.md has the rules.
"""

# Part of a protocol. Raise it with any change in this package that can alter a grade.
STRUCTURED_VERSION = 1
