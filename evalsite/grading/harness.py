"""Keeping what breaks around one answer from ending a whole run."""

from collections.abc import Iterator
from contextlib import contextmanager

from evalsite.core.grade import HarnessError
from evalsite.errors import EvalsiteError


@contextmanager
def as_harness_error() -> Iterator[None]:
    """What would stop a command, such as a broken sandbox, only leaves answers ungraded."""
    try:
        yield
    except EvalsiteError as error:
        raise HarnessError(str(error)) from error
