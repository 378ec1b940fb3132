"""The host of one puzzle: a second model that answers, and keeps track of what is found."""

import json
from collections.abc import Callable, Iterable

from evalsite.benchmarks.agents.puzzles.reading import read_answer, read_statement
from evalsite.benchmarks.agents.puzzles.texts import TEXTS
from evalsite.core.question import Question
from evalsite.grading.judge import Judge
from evalsite.util.text import fill

# Chat templates mark their turns with these, as in <|im_start|> and [INST].
_ESCAPES = str.maketrans({"<": r"\u003c", "[": r"\u005b"})


class Host:
    def __init__(self, model: Judge, puzzle: Question) -> None:
        self._model = model
        self._puzzle = puzzle
        self._texts = TEXTS[puzzle.language]
        self._facts: list[str] = []
        self._since_last_find: list[str] = []
        self.open_points: list[str] = list(puzzle.details["truth_points"])
        self.found: list[tuple[str, str]] = []  # each point, and the sentence that held it

    async def answer(self, question: str) -> str:
        """Only "yes", "no" or "irrelevant": whatever else the model says may tell the truth."""
        answer = await self._ask(
            "host_answer",
            read_answer,
            story=self._puzzle.text,
            story_points=_listed(self._puzzle.details["story_points"]),
            truth=self._puzzle.reference,
            truth_points=_listed(self._puzzle.details["truth_points"]),
            facts=_listed(map(_quoted, self._facts)),
            question=_quoted(question),
        )
        if answer != "irrelevant":
            request = "host_affirm" if answer == "yes" else "host_deny"
            fact = await self._ask(request, read_statement, question=_quoted(question))
            self._facts.append(fact)
            self._since_last_find.append(fact)
            await self._look_for_a_point(len(question.replace("?", "")))
        return answer

    async def _look_for_a_point(self, longest: int) -> None:
        points = [point for point in self.open_points if len(point) <= longest]
        finding, *more = self._since_last_find
        if points and more:
            facts = _listed(map(_quoted, self._since_last_find))
            finding = await self._ask("host_merge", read_statement, facts=facts)
        for point in points:
            compared = {"point": _quoted(point), "finding": _quoted(finding)}
            if await self._ask("host_compare", read_answer, **compared) == "yes":
                self.open_points.remove(point)
                self.found.append((point, finding))
                self._since_last_find = []
                return

    async def _ask(self, request: str, read: Callable[[str], str | None], **values: str) -> str:
        prompt = fill(self._texts[request], caution=self._texts["host_caution"], **values)
        return (await self._model.verdict(prompt, read))[0]


def _quoted(text: str) -> str:
    """A JSON string, which the player's words can neither end nor leave."""
    return json.dumps(text, ensure_ascii=False).translate(_ESCAPES)


def _listed(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items) or "-"
