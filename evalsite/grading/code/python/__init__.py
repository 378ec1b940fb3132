"""Python solutions: with the standard library alone, or under pytest with pinned libraries."""
