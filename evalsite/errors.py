"""Errors that the user can fix. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class EvalsiteError(Exception):
    """Bad usage, configuration or input. The command line exits with status 2."""

    exit_status = 2


class CheckFailed(EvalsiteError):
    """The input was valid, but a check or an external step failed. The exit status is 1."""

    exit_status = 1


def suggest(word: str, known: Iterable[str]) -> str:
    """A "Did you mean" sentence for a mistyped word, or a list of the choices if none is close."""
    choices = sorted(known)
    if nearest := get_close_matches(word, choices, n=1, cutoff=0.5):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else ""
