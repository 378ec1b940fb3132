"""Scores that others have published, which a board shows but never ranks."""
