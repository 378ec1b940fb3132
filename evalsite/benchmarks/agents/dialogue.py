"""An episode's conversation, of which the model sees as much as AgentBench shows it."""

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
# In the history, in place of an empty turn, which some APIs refuse.
NO_REPLY = "(no reply)"

_UNIT = re.compile(r"[^\W\d_]{1,7}|[^ \n]")


class ContextLimit(Exception):
    """The conversation no longer fits the model's context."""


class Dialogue:
    """It starts with the question's prompt. Turns alternate, and the user has the first."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self.turns = 0
        self.faults: Counter[Fault] = Counter()  # of the model's turns
        self.last_reply = ""  # as the history shows it, even if it was no action
        # What the model may see. An environment can rewrite old observations here.
        self.history = list(chat.messages)
        self._task = len(self.history) - 1

    @property
    def host(self) -> Judge:
        return self._chat.host

    def say(self, text: str, *, is_task: bool = False) -> None:
        """The task is never trimmed away. It is the prompt's last message, unless one says so."""
        self._chat.say(text)
        self.history.append({"role": "user", "content": text})
        if is_task:
            self._task = len(self.history) - 1

    async def ask(self) -> str:
        """The model's next turn, without its reasoning. It is empty if cut off or refused."""
        text = await self.ask_with(trimmed(self.history, self._task))
        self.history.append({"role": "assistant", "content": self.last_reply})
        return text

    async def ask_with(self, messages: list[Message]) -> str:
        """For an environment that keeps its own conversations. `say` still feeds the transcript."""
        reply = await self._chat.ask(messages)
        if reply.finish_reason == "too_long":
            raise ContextLimit
        self.turns += 1
        self.last_reply = reply.text if reply.text.strip() else NO_REPLY
        if fault := Answer(reply.text, reply.finish_reason).fault:
            self.faults[fault] += 1
            return ""  # what an unfinished reply seems to say is no action
        return reply.text


def alternating(texts: Iterable[str]) -> list[Message]:
    """A conversation in which the user has the first turn."""
    return [
        {"role": "assistant" if number % 2 else "user", "content": text}
        for number, text in enumerate(texts)
    ]


def trimmed(history: Sequence[Message], task: int) -> list[Message]:
    """The first message, the task, and as many of the newest turns as fit the budget."""
    used = sum(_units(history[index]) for index in {0, task})
    start = len(history)
    while start > 1:
        used += 0 if start - 1 == task else _units(history[start - 1])
        if used >= HISTORY_BUDGET:
            break
        start -= 1
    # What follows the first message is the model's, and the last exchange stays whatever its size.
    start = max(1, min(start + (start % 2 == 0), len(history) - 2))
    if start == 1:
        return list(history)
    is_task_lost = 0 < task < start
    opening = [history[0]["content"], *([history[task]["content"]] if is_task_lost else [])]
    opening.append(NOTICE.format(count=start - 1 - is_task_lost))
    return [{"role": "user", "content": "\n\n".join(opening)}, *history[start:]]


def _units(message: Message) -> int:
    return len(_UNIT.findall(message["content"][: HISTORY_BUDGET * 64]))
