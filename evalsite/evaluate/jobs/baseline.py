"""The baseline of a pairwise benchmark: the model whose answers all others are compared with."""

import asyncio
from collections.abc import Callable, Mapping
from functools import cache

from evalsite.evaluate.jobs.model import Model
from runners import ReplyMissing


class Baseline:
    """Finds the baseline's answer to each question. Call `attach` first."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def attach(
        self, read_answers: Callable[[], Mapping[str, str]], answered: asyncio.Event | None
    ) -> None:
        """Say how to read its answers' hashes by question, and what to wait for if it is asked."""
        self._read_answers = cache(read_answers)
        self._answered = answered

    async def answer_to(self, question: str) -> str:
        """The hash of its answer to the question with this hash. Raises `ReplyMissing`."""
        # Only all of its replies together show whether its server was broken.
        if self._answered:
            await self._answered.wait()
        if answer := self._read_answers().get(question):
            return answer
        raise ReplyMissing(
            f"the baseline {self.model.id} has no usable answer to compare with. "
            f"`evalsite answers -m {self.model.id}` says why. Mend that, or choose another baseline"
        )
