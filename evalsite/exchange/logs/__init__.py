"""Readers of other evaluation tools' logs: a package for each tool, which yields `LoggedRun`s."""
