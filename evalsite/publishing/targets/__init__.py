"""Publish targets: a git branch, a directory, or a command such as rsync."""
