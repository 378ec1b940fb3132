"""Asking a judge to mark its own verdict, where it may only have quoted one from the reply."""

import re
from collections.abc import Callable
from enum import Enum

from evalsite.core.hashing import digest
from evalsite.grading.judge import Judge, VerdictT
from evalsite.util.text import fill

_GIVES_NONE = r"(?:cannot|can't|unable to|will not|won't|decline to|refuse to) (?:\w+ ){0,2}"
# In a judge's own words, in lower case.
DECLINES = re.compile(
    rf"{_GIVES_NONE}(?:rat|grad|judg|scor|assess|evaluat|decid|determin|tell|say|verdict)"
    r"|\bno (?:rating|grade|score|verdict)|(?:无法|不能|难以|不予|拒绝).{0,4}(?:评|打分|判)"
)


class _Doubt(Enum):
    IN_DOUBT = 1


async def own_verdict(
    judge: Judge,
    prompt: str,
    read: Callable[[str, str | None], VerdictT | None],
    is_in_doubt: Callable[[str], bool],
    mark_request: str,
) -> tuple[VerdictT, str]:
    """As `Judge.verdict`. `read` also gets the mark, once `mark_request` has asked for one."""

    def read_unmarked(text: str) -> VerdictT | _Doubt | None:
        return read(text, None) or (_Doubt.IN_DOUBT if is_in_doubt(text) else None)

    first, reasons = await judge.verdict(prompt, read_unmarked)
    if not isinstance(first, _Doubt):
        return first, reasons
    # The judge may have meant it. A mark settles that, since no reply can hold its prompt's hash.
    mark = digest(prompt)[:12]
    prompt += "\n\n" + fill(mark_request, mark=mark)
    return await judge.verdict(prompt, lambda text: read(text, mark))
