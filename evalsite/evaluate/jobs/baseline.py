"""The baseline of a pairwise benchmark: the model whose answers all others are compared with."""

import asyncio
from collections.abc import Callable, Mapping

from evalsite.evaluate.jobs.model import Model
from runners import ReplyMissing


class Baseline:
    """Finds the baseline's answer to each question. Call `attach` first.

    Attributes:
        answered: Set once the baseline asks no more. Grading waits for that, since only all of its
            replies together show whether its server was broken.
    """

    def __init__(self, model: Model) -> None:
        self.model = model

    def attach(self, read_answers: Callable[[], Mapping[str, str]], *, is_asked: bool) -> None:
        """Say how to read its answers' hashes by question, and whether this run adds to them."""
        self._read_answers = read_answers
        self._final_answers: Mapping[str, str] | None = None
        self.answered = asyncio.Event()
        if not is_asked:
            self.answered.set()

    def answer_to(self, question: str) -> str:
        """The hash of its answer to the question with this hash. Raises `ReplyMissing`."""
        answers = self._read_answers() if self._final_answers is None else self._final_answers
        if self.answered.is_set():
            self._final_answers = answers
        if question not in answers:
            raise ReplyMissing(
                f"the baseline {self.model.id} has no usable answer to compare with. `evalsite "
                f"answers -m {self.model.id}` says why. Mend that, or choose another baseline"
            )
        return answers[question]
