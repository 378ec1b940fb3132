"""An episode's conversation, trimmed for the model to the length that AgentBench allows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from evalsite.benchmarks.base import Chat
from evalsite.core.answer import Answer
from evalsite.core.grade import Fault
from evalsite.grading.judge import Judge
from runners import Message

DIALOGUE_VERSION = 1
HISTORY_BUDGET = 3500
NOTICE = "[NOTICE] {count} earlier messages are left out."
# Stands for an empty turn in the history, since some APIs refuse empty messages.
NO_REPLY = "(no reply)"

_UNIT = re.compile(r"[^\W\d_]{1,7}|[^ \n]")


class ContextLimit(Exception):
    """The conversation no longer fits the model's context window."""


class Dialogue:
    """An episode's conversation, as an environment conducts it.

    It starts with the question's prompt. Turns alternate, and the user has the first.
    """

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self.turns = 0
        self.faults: Counter[Fault] = Counter()  # of the model's turns
        self.last_reply = ""  # as the history shows it, even if it was no action
        # The conversation before trimming. An environment can rewrite old observations here.
        self.history = list(chat.messages)
        self._task = len(self.history) - 1

    @property
    def host(self) -> Judge:
        return self._chat.host

    def say(self, text: str, *, is_task: bool = False) -> None:
        """Add a user message, such as an observation.

        `is_task` marks it as the task, which is never trimmed away. By default the task is the
        prompt's last message.
        """
        self._chat.say(text)
        self.history.append({"role": "user", "content": text})
        if is_task:
            self._task = len(self.history) - 1

    async def ask(self) -> str:
        """Ask for the model's next turn. Returns its text, or "" if it was truncated or refused."""
        text = await self.ask_with(trimmed(self.history, self._task))
        self.history.append({"role": "assistant", "content": self.last_reply})
        return text

    async def ask_with(self, messages: list[Message]) -> str:
        """Like `ask`, but send `messages`, not `history`. The transcript still has each `say`."""
        reply = await self._chat.ask(messages)
        if reply.finish_reason == "too_long":
            raise ContextLimit
        self.turns += 1
        self.last_reply = reply.text if reply.text.strip() else NO_REPLY
        if fault := Answer.ending_in(reply).fault:
            self.faults[fault] += 1
            return ""  # what an unfinished reply seems to say is no action
        return reply.text


def alternating(texts: Iterable[str]) -> list[Message]:
    """Turn texts into messages that alternate between user and assistant, the user first."""
    return [
        {"role": "assistant" if number % 2 else "user", "content": text}
        for number, text in enumerate(texts)
    ]


def trimmed(history: Sequence[Message], task: int) -> list[Message]:
    """Trim a history to its first message, the one at index `task`, and the newest that fit."""
    used = sum(_units(history[index]) for index in {0, task})
    start = len(history)
    while start > 1:
        used += 0 if start - 1 == task else _units(history[start - 1])
        if used >= HISTORY_BUDGET:
            break
        start -= 1
    # The kept turns start with one of the model's, and the last exchange stays whatever its size.
    start = max(1, min(start + (start % 2 == 0), len(history) - 2))
    if start == 1:
        return list(history)
    is_task_lost = 0 < task < start
    opening = [history[0]["content"], *([history[task]["content"]] if is_task_lost else [])]
    opening.append(NOTICE.format(count=start - 1 - is_task_lost))
    return [{"role": "user", "content": "\n\n".join(opening)}, *history[start:]]


def _units(message: Message) -> int:
    """A message's approximate length in tokens, as AgentBench counts it."""
    return len(_UNIT.findall(message["content"][: HISTORY_BUDGET * 64]))
