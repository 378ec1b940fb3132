"""Regular expressions that are compiled on first use, to keep imports fast."""

import re
from typing import cast


class _CompiledOnUse:
    def __init__(self, source: str) -> None:
        self._source = source

    def __getattr__(self, name: str) -> object:
        attribute = getattr(re.compile(self._source, re.ASCII), name)
        setattr(self, name, attribute)
        return attribute


def pattern(source: str) -> re.Pattern[str]:
    r"""A lazily compiled regex in ASCII mode, so that `\b` also holds between `选` and `B`."""
    return cast("re.Pattern[str]", _CompiledOnUse(source))
