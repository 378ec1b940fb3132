"""Keeps the question ids that users have written down valid when a dataset's rows move.

A question without an id column is numbered by its row. The database remembers ("pins") which
question each id meant, so that the id can follow it.
"""
