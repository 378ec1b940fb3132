"""Drafts and frozen releases: their data files, examples and changes."""
