"""One attempt at a question: the conversation that a benchmark holds with a model."""

from dataclasses import replace
from typing import TYPE_CHECKING

from evalsite.board.results.health import symptom_of_turns
from evalsite.board.results.unsupported import NO_LIKELIHOOD, NO_TOOLS
from evalsite.core.grade import HarnessError
from evalsite.grading.judge import Judge
from evalsite.grading.replies.reasoning import reasoning_apart
from evalsite.grading.replies.symptoms import Symptom, asked_in
from evalsite.store.results.turns import StoredTurn
from runners import (
    Message,
    Reply,
    ToolCall,
    Unsupported,
)
from runners.conversation import as_message, user_message

if TYPE_CHECKING:
    from evalsite.evaluate.jobs.job import AnswerTask, Job


class Attempt:
    """The conversation about one task. It implements the `Chat` that a benchmark is given."""

    def __init__(self, job: "Job", task: "AnswerTask") -> None:
        self._job = job
        self._task = task
        self._host: Judge | None = None
        self._replies: list[Reply] = []  # with their reasoning apart
        self.messages = list(task.prepared.prompt)
        self.tools = list(task.prepared.tools)
        self.turns: list[StoredTurn] = []
        self.answer = ""  # its hash, once it is stored

    @property
    def host(self) -> Judge:
        self._host = self._host or self._job.as_judge(self._task)
        return self._host

    @property
    def hosted_by(self) -> str | None:
        """The served model names of `Chat.host` in this episode, one a line. None if unknown."""
        return self._host.stored_sources if self._host else None

    @property
    def last(self) -> Reply:
        return self._replies[-1] if self._replies else Reply("")

    def symptom(self) -> Symptom | None:
        """The sign of a broken server in the replies so far, if there is one."""
        prepared = self._task.prepared
        asked = asked_in(prepared.prompt, self.messages[len(prepared.prompt) :])
        return symptom_of_turns(self._replies, asked, prepared.question.reference)

    def say(self, text: str) -> None:
        self._add(user_message(text))

    def give_result(self, call: ToolCall, text: str) -> None:
        self._add({"role": "tool", "content": text, "tool_call_id": call["id"]})

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        self.turns.append(message.copy())

    async def ask(self, shown: list[Message] | None = None) -> Reply:
        job = self._job
        request = job.request(self._task, list(shown or self.messages))
        if self.tools or request.tools:
            request = replace(request, tools=list(self.tools))
        if shown or self._replies:
            unabridged = list(self.messages) if shown else None
            request = replace(request, turn=len(self._replies), unabridged=unabridged)
        try:
            stored, is_new = await job.model.ask(request, job.run, job.thinking_budget)
        except Unsupported as error:
            reason = NO_LIKELIHOOD if request.continuations else NO_TOOLS
            raise Unsupported(f"{reason}: {str(error).removeprefix(f'{reason}: ')}") from error
        job.replies.count(is_new)
        is_unasked_call = stored.reply.tool_calls and not request.uses_tools
        if is_unasked_call and stored.reply.finish_reason == "stop":
            raise HarnessError(
                "the model called a tool, though the question offers none. The call is stored. "
                "Remove `tools` from the model's `body`; or from the server's defaults, and then "
                "run with --again --status harness_error"
            )
        reply = replace(stored.reply, tool_calls=None) if is_unasked_call else stored.reply
        self._replies.append(reasoning_apart(reply))
        self.messages.append(as_message(self.last))
        self.turns.append(stored)
        return self.last
