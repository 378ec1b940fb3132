"""Keeping example pages small: a long text shows its two ends, and links to the full text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from evalsite.board.releases.view import ShownMessage, Transcript
from evalsite.board.results.readable import readable_arguments, readable_json, tools_text
from evalsite.core.hashing import sha256
from evalsite.grading.conversation import reply_text
from evalsite.util.text import encodable
from runners import ToolCall

# In characters.
LONGEST_TEXT = 4000
LONGEST_REPLY = 12_000  # as it is rendered
LONGEST_CONVERSATION = 40_000
SHOWN_END = 400  # of a text that is cut; of its start, a fifth of its limit
TOOLS_NAMED = 5  # in the heading of a question's folded tools
SHORTEST_LEAD_IN = 300  # before the question, in its own message


class Excerpt(NamedTuple):
    start: str
    left_out: int = 0  # characters
    end: str = ""


class Conversation(NamedTuple):
    """An answer's messages, split where the shared instructions end and its own task begins."""

    lead_in: list[ShownMessage]  # rules and worked examples
    task: list[ShownMessage]  # the rest of the prompt
    episode: list[ShownMessage]  # what followed, unless that is only the reply
    is_split: bool  # the lead-in and the task are the two halves of one message


def excerpt_of(text: str, longest: int = LONGEST_TEXT) -> Excerpt:
    if len(text) <= longest:
        return Excerpt(text)
    start, end = text[: longest // 5], text[-SHOWN_END:]
    return Excerpt(start, len(text) - len(start) - len(end), end)


def conversation_of(answer: Transcript) -> Conversation:
    """Split messages into shared instructions, own task and later turns, as card.js does too."""
    turns, given = answer.transcript, answer.given_turns
    prompt, episode = turns[:given], turns[given:] if len(turns) > given + 1 else []
    if answer.dialogue_turns:
        at = given - answer.dialogue_turns
        at = at if any(turn.role == "assistant" for turn in prompt[:at]) else 0
        return Conversation(prompt[:at], prompt[at:], episode, False)
    if not any(turn.role == "assistant" for turn in prompt):
        last = prompt[-1].content if prompt else ""
        at = last.rfind("\n", 0, max(last.rfind(answer.question), 0)) + 1
        if not answer.question or at < SHORTEST_LEAD_IN:
            return Conversation([], prompt, episode, False)
        before, after = (
            ShownMessage(role=prompt[-1].role, content=x) for x in (last[:at], last[at:])
        )
        return Conversation([*prompt[:-1], before], [after], episode, True)
    # An environment may set the task only after its prompt.
    at = len(prompt) if episode and episode[0].role == "user" else len(prompt) - 1
    if not episode and prompt[-1].role == "assistant":  # the start of the reply was given
        at -= 1
    if prompt[-1].role == "tool":
        at = _last_user_turn(prompt)
    return Conversation(prompt[:at], prompt[at:], episode, False)


def around_question(answer: Transcript) -> tuple[list[ShownMessage], list[ShownMessage]]:
    """A dialogue's messages before its question, and the calls and results after it."""
    at = _last_user_turn(dialogue := answer.dialogue)
    return dialogue[:at], dialogue[at + 1 :]


def fitting(turns: Sequence[ShownMessage]) -> int:
    """How many of these messages an example page shows before it cuts the conversation off."""
    sizes = (sum(min(len(text), LONGEST_TEXT) + 100 for text in _of_turn(turn)) for turn in turns)
    return sum(total <= LONGEST_CONVERSATION for total in accumulate(sizes))


def as_text(turns: Sequence[ShownMessage]) -> str:
    def parts(turn: ShownMessage) -> Iterator[str]:
        if turn.reasoning:
            yield f"[reasoning]\n{turn.reasoning}"
        yield f"[{turn.role}]\n{reply_text(turn.content, turn.tool_calls)}"

    return "\n\n".join(part for turn in turns for part in parts(turn))


def text_path(text: str) -> str:
    """The path, within a release, of the file that holds a full text. Equal texts share one."""
    return f"texts/{sha256(_encoded(text))[:16]}.txt"


def text_files(texts: Iterable[str]) -> dict[str, bytes]:
    return {text_path(text): _encoded(text) for text in texts}


def example_files(examples: Mapping[str, Sequence[Transcript]]) -> dict[str, bytes]:
    """A file with the full text of everything that an example page shortens, by path."""
    return text_files(text for answer in chain(*examples.values()) for text in _shortened(answer))


def _shortened(answer: Transcript) -> Iterator[str]:
    texts = [answer.question, *answer.options, answer.reference, answer.reasoning or ""]
    texts += [answer.reply or "", answer.extracted or "", answer.reasons or ""]
    texts += [answer.baseline_reply or ""]
    texts += [tools_text(answer.tools), *answer.criteria, answer.json_schema or ""]
    texts += _of_calls(answer.tool_calls)
    as_json = (answer.reference, answer.reply, answer.extracted, answer.json_schema)
    texts += [readable_json(text or "") or "" for text in as_json]
    talk = conversation_of(answer)
    for turns in (talk.lead_in, talk.task, talk.episode, *around_question(answer)):
        shown = turns[: fitting(turns)]
        texts += [text for turn in shown for text in _of_turn(turn)]
        if len(shown) < len(turns):
            yield as_text(turns)
    yield from (text for text in texts if len(text) > LONGEST_TEXT)


def _of_turn(turn: ShownMessage) -> list[str]:
    return [turn.content, *filter(None, [turn.reasoning]), *_of_calls(turn.tool_calls)]


def _of_calls(calls: Sequence[ToolCall]) -> list[str]:
    return [readable_arguments(call) or call["arguments"] for call in calls]


def _last_user_turn(turns: Sequence[ShownMessage]) -> int:
    return max((at for at, turn in enumerate(turns) if turn.role == "user"), default=0)


def _encoded(text: str) -> bytes:
    # Hosts name no charset for .txt, so browsers need the byte-order mark.
    return encodable(text).encode("utf-8-sig")
