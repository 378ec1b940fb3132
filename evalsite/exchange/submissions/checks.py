"""Checking that a submission's settings and answers match the board's own benchmark."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evalsite.core.hashing import digest
from evalsite.exchange.submissions import file_format
from evalsite.exchange.submissions.file_format import REEXPORT, SubmittedAnswer, SubmittedBenchmark
from evalsite.exchange.submissions.replay import Matched, values_of
from evalsite.store.results.records import PreparedQuestion, Protocol
from evalsite.util.board_files import CONFIG_NAME
from evalsite.util.grouping import grouped
from evalsite.util.text import as_json, counted, excerpt, short_list
from runners import Sampling
from runners.api.providers import providers

_RUN_AGAIN = f"Run it with the board's current {CONFIG_NAME} and evalsite, and export again."


def setup_problems(stated: SubmittedBenchmark, protocol: Protocol) -> Iterator[str]:
    """How the submitter's benchmark settings differ from the board's: sampling or environment."""
    asked = protocol.parts["sampling"]
    if set(map(digest, stated.sampling)) != set(map(digest, asked)):
        yield (
            f"it was run with other sampling settings, {_shown(stated.sampling)}, and the "
            f"board's are {_shown(asked)}. {_RUN_AGAIN}"
        )
    if stated.environment != protocol.parts["environment"]:
        yield f"its environment has other rules or prompts than the board's. {_RUN_AGAIN}"


def sampling_problems(
    stated: SubmittedBenchmark, accepted: Sampling, model: file_format.SubmittedModel
) -> Iterator[str]:
    """Report sampling values that were sent although the benchmark did not ask for them.

    Values that a provider forces are allowed, as are those `accepted` in the model's entry.
    """
    if not all(type(each.get("max_tokens")) is int for each in stated.sent):
        yield f"it does not say which `max_tokens` was sent. {REEXPORT}"
        return
    nearly_greedy = max(provider.lowest_temperature for provider in providers().values())

    def is_forced(key: str, value: Any) -> bool:
        if key == "max_tokens":
            return "reasoning" in model.settings and value > values_of(stated.sampling, key)[0]
        return key == "temperature" and value == nearly_greedy

    chosen = {
        key: value
        for each in stated.sent
        for key, value in each.items()
        if value not in values_of([*stated.sampling, accepted], key) and not is_forced(key, value)
    }
    if chosen:
        yield (
            f"the model had a sampling of its own, {_shown([chosen])}. Run it without that. Or the "
            "maintainers accept it: they give the model an entry with `evaluate = false` and the "
            "same `sampling`."
        )


class AnswerMatching:
    """Matches submitted answers to a protocol's questions by their prompts, whatever their ids."""

    def __init__(
        self, protocol: Protocol, answers: Sequence[SubmittedAnswer], repeats: int
    ) -> None:
        self._is_episode = bool(protocol.parts["environment"])
        self._repeats = repeats
        self._answers = [answer for answer in answers if answer.repeat < repeats]
        waiting: dict[tuple[str, int], list[SubmittedAnswer]] = defaultdict(list)
        for answer in sorted(self._answers, key=lambda answer: answer.id):
            waiting[answer.prompt, answer.repeat].append(answer)
        self._asked: dict[str, list[PreparedQuestion]] = defaultdict(list)
        for posed in protocol.questions:
            scored = posed.question.options if posed.continuations else ()
            key = file_format.prompt_hash(
                posed.prompt, posed.question.text, self._is_episode, posed.tools, scored
            )
            self._asked[key].append(posed)
        self.matched: Matched = {}
        for (prompt, repeat), found in waiting.items():
            # Where questions share a prompt, only their ids tell them apart.
            ids = [posed.question.id for posed in self._asked.get(prompt, ())]
            by_id = {answer.id: answer for answer in found}
            others = iter([answer for answer in found if answer.id not in ids])
            for id in ids:
                # A run asks one prompt once, however many questions have it.
                same = None if self._is_episode else found[0]
                if match := by_id.get(id) or next(others, same):
                    self.matched[id, repeat] = match
        self.extra = [answer for answer in self._answers if answer.prompt not in self._asked]

    def unanswered(self, protocol: Protocol) -> list[str]:
        """The ids of the evaluable questions that lack an answer in some repeat."""
        ids = (posed.question.id for posed in protocol.questions if not posed.not_evaluable)
        return [id for id in ids if any((id, n) not in self.matched for n in range(self._repeats))]

    def problems(self, unanswered: Sequence[str], *, is_closed: bool) -> Iterator[str]:
        """Why the answers cannot be accepted. A closed set's question ids are not named."""
        if repeated := self._repeated():
            yield (
                f"it has repeated answers: more than one for one prompt and repeat, as for "
                f"{_some([answer.id for answer in repeated])}. {REEXPORT}"
            )
        if without_reply := [answer.id for answer in self._answers if not self._has_reply(answer)]:
            yield f"its answers to {_some(without_reply)} lack a reply to their prompt. {REEXPORT}"
        for misfit, ids in grouped(self._misfits()).items():
            yield f"its answers to {_some(ids)} {misfit}. {REEXPORT}"
        if unanswered:
            yield self._lack(unanswered, "" if is_closed else f" ({_some(unanswered)})")

    def _misfits(self) -> Iterator[tuple[str, str]]:
        """Yield what is wrong and the id, for each answer that its request could not have got."""
        for answer in self._answers:
            if not answer.turns or answer.prompt not in self._asked:
                continue
            posed, first = self._asked[answer.prompt][0], answer.turns[0]
            has_results = any(message["role"] == "tool" for message in posed.prompt)
            # An episode may offer tools as it goes.
            if first.calls_a_tool and not (posed.tools or has_results or self._is_episode):
                yield "call a tool, though the question offers none", answer.id
            due = len(posed.continuations) if first.finish_reason == "stop" else 0
            if any(len(turn.logprobs or ()) != due for turn in answer.turns):
                yield "do not have one log-probability for each option that is scored", answer.id

    def _lack(self, unanswered: Sequence[str], ids: str) -> str:
        total = counted(sum(map(len, self._asked.values())), "question")
        which = f"{len(unanswered):,} of the board's {total}{ids}"
        has_tools = any(posed.tools for alike in self._asked.values() for posed in alike)
        tools = ", with its tools" if has_tools else ""
        if not self.matched:
            return f"none of its replies answers a prompt of the board's{tools}. {_RUN_AGAIN}"
        if self.extra:
            return (
                f"answers are missing for {which}, and it has {counted(len(self.extra), 'answer')} "
                f"to other prompts{' or tools' * has_tools}, as from another wording, sample or "
                f"edition. {_RUN_AGAIN}"
            )
        answered = {id for id, _ in self.matched}
        if answered.issuperset(unanswered):
            return (
                f"repeats are missing for {which}. Each question needs {self._repeats}, so that "
                f"none can be picked. {_RUN_AGAIN}"
            )
        return f"answers are missing for {which}, and a part is not ranked. {_RUN_AGAIN}"

    def _repeated(self) -> list[SubmittedAnswer]:
        """Answers that are duplicates, or give a second, different reply to one prompt."""
        places = Counter((answer.prompt, answer.repeat, answer.id) for answer in self._answers)
        first: dict[tuple[str, int], list[file_format.SubmittedReply]] = {}
        repeated = []
        for answer in self._answers:
            place, reply = (answer.prompt, answer.repeat), answer.turns[:1]
            if places[*place, answer.id] > 1 or (
                not self._is_episode and first.setdefault(place, reply) != reply
            ):
                repeated.append(answer)
        return repeated

    def _has_reply(self, answer: SubmittedAnswer) -> bool:
        """Whether an answer seems to have a reply. Only replaying an episode can confirm it."""
        if self._is_episode:
            return all(turn.conversation for turn in answer.turns)
        return bool(answer.turns)


def _some(ids: Sequence[str]) -> str:
    return short_list([repr(excerpt(id, 40)) for id in dict.fromkeys(ids)], 3)


def _shown(samplings: Sequence[Mapping[str, Any]]) -> str:
    return excerpt(" or ".join(as_json(each).decode().strip() for each in samplings), 200) or "none"
