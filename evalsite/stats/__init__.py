"""Pure statistics on arrays. Nothing here imports from the rest of the project."""

# Frozen in each release. Raise it when the same grades would give other numbers.
STATISTICS_VERSION = 1
