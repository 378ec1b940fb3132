"""Asking a judge model for a verdict: its prompt, retries, and verdicts that it only quotes."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from evalsite.core.answer import Answer
from evalsite.core.grade import JudgeError
from evalsite.core.hashing import digest
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from evalsite.grading.replies.thinking_budget import shows_thinking
from evalsite.tabular import read_text
from evalsite.util.text import excerpt, fill
from runners import Message, Reply, Sampling

JUDGE_SAMPLING: Sampling = {"temperature": 0, "max_tokens": 2048}
TRIES_PER_RUN = 3
_PLACEHOLDERS = ("{question}", "{reference}", "{reply}")
# So that SimpleQA's official template works as it is.
_OFFICIAL_PLACEHOLDERS = {"{target}": "{reference}", "{predicted_answer}": "{reply}"}

VerdictT = TypeVar("VerdictT")
# Given the messages and the try number: the reply, and whether it had to be asked for.
AskJudge = Callable[[list[Message], int], Awaitable[tuple[Reply, bool]]]


class Judge:
    """A model that grades replies. It is asked again while its verdict is unreadable."""

    def __init__(self, ask: AskJudge, note: Callable[[bool, bool], None], role: str) -> None:
        """`ask` sends a prompt to the judge, and `role` is what error messages call it.

        `note` is told whether each verdict was readable, and whether this run was the first to ask
        for it.
        """
        self._ask = ask
        self._note = note
        self._role = role
        self.last_source = ""  # the source of the latest reply, set by `ask`
        self.sources: set[str] = set()  # the sources of all replies that gave a verdict

    @property
    def stored_sources(self) -> str | None:
        """The known `sources`, one a line, as an answer or grade stores them. None if none is."""
        return "\n".join(sorted(self.sources - {""})) or None

    async def verdict(
        self, prompt: str, read: Callable[[str], VerdictT | None]
    ) -> tuple[VerdictT, str]:
        """Ask until `read` finds a verdict, and return it with the judge's reply.

        Raises `JudgeError` after at most `TRIES_PER_RUN` new replies without one.
        """
        asked = 0
        # Unreadable replies stored by earlier runs cost nothing, so only new tries are counted.
        for try_number in count():
            reply, is_new = await self._ask([{"role": "user", "content": prompt}], try_number)
            fault = Answer(reply.text, reply.finish_reason).fault
            if fault is None and (verdict := read(reply.text)) is not None:
                self._note(True, asked == try_number)
                self.sources.add(self.last_source)
                return verdict, reply.text
            asked += is_new
            # Thinking that used up the token limit would most likely do so again, at a high price.
            thought_too_long = is_new and fault == "truncated" and shows_thinking(reply)
            if asked == TRIES_PER_RUN or thought_too_long:
                break
        self._note(False, asked == try_number + 1)
        if fault == "truncated":
            raise JudgeError(
                f"the {self._role}'s reply was cut off; raise its `sampling.max_tokens`"
            )
        if fault:
            raise JudgeError(f"the {self._role} gave no verdict ({fault})")
        raise JudgeError(f"the {self._role}'s verdict is unreadable: {excerpt(reply.text, 80)!r}")


@dataclass(frozen=True)
class JudgeTemplate:
    """A judge's prompt template: the built-in one (`is_own`), or one from the user's file."""

    text: str
    is_own: bool

    @classmethod
    def of(
        cls, own: str, file: Path | None, root: Path, needed: Sequence[str] = _PLACEHOLDERS
    ) -> "JudgeTemplate":
        """Load the template in `file`, which must hold `needed`, or else use the built-in `own`."""
        if file is None:
            return cls(own, is_own=True)
        text = read_text(root / file.expanduser())
        for official, ours in _OFFICIAL_PLACEHOLDERS.items():
            text = text.replace(official, ours)
        if absent := [name for name in needed if name not in text]:
            raise EvalsiteError(
                f"the judge template {file} lacks {' and '.join(absent)}. "
                "Add that where the text should go."
            )
        return cls(text, is_own=False)

    @classmethod
    def by_language(
        cls,
        own: Mapping[str, str],
        file: Path | None,
        root: Path,
        needed: Sequence[str] = _PLACEHOLDERS,
    ) -> dict[str, "JudgeTemplate"]:
        """A template for each language of the built-in texts `own`. A `file` serves them all."""
        return {language: cls.of(text, file, root, needed) for language, text in own.items()}

    @classmethod
    def together(cls, templates: Iterable["JudgeTemplate"]) -> "JudgeTemplate":
        """The templates of several languages as one, for the methodology page."""
        distinct = list(dict.fromkeys(templates))
        return cls("\n\n* * *\n\n".join(each.text for each in distinct), distinct[0].is_own)

    def fill(self, question: Question, reply: str, **more: str) -> str:
        # A user's template has markers of its own, and should reach the judge as it was written.
        shown = fenced(reply) if self.is_own else reply
        return fill(
            self.text, question=question.text, reference=question.reference, reply=shown, **more
        )

    def methodology(self) -> dict[str, Any]:
        return {"judge_template": self.text, "judge_wording": "own" if self.is_own else "file"}


def fenced(reply: str) -> str:
    """Wrap a reply in tags that contain its own hash, so that it cannot forge the closing tag."""
    mark = digest(reply)[:8]
    return f"<reply-{mark}>\n{reply}\n</reply-{mark}>"


_GIVES_NONE = r"(?:cannot|can't|unable to|will not|won't|decline to|refuse to) (?:\w+ ){0,2}"
# Matches a judge's refusal to grade, in lower-case text.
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
    """Get a verdict that is the judge's own, and not one that it quotes from the graded reply.

    If `read` finds none and `is_in_doubt` holds, the judge is asked again, with `mark_request`
    telling it to tag its verdict with a code. `read` then gets that code. Returns the verdict and
    the judge's reply.
    """

    def read_unmarked(text: str) -> VerdictT | _Doubt | None:
        return read(text, None) or (_Doubt.IN_DOUBT if is_in_doubt(text) else None)

    first, reasons = await judge.verdict(prompt, read_unmarked)
    if not isinstance(first, _Doubt):
        return first, reasons
    # The judge may have meant it, which a mark settles.
    return await marked_verdict(judge, prompt, read, mark_request)


async def marked_verdict(
    judge: Judge,
    prompt: str,
    read: Callable[[str, str | None], VerdictT | None],
    mark_request: str | None,
) -> tuple[VerdictT, str]:
    """Get a verdict, which `mark_request`, if given, tells the judge to tag with a code.

    The code is the prompt's hash, which no text within the prompt can hold. `read` gets the judge's
    reply and the code, or None. Returns the verdict and the judge's reply.
    """
    mark = None
    if mark_request:
        mark = digest(prompt)[:12]
        prompt += "\n\n" + fill(mark_request, mark=mark)
    return await judge.verdict(prompt, lambda text: read(text, mark))
