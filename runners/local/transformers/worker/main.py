"""The process behind the transformers runner. It reads and writes one JSON object a line.

In:  {id, arguments}, first to load the model and then for each request; {id, cancel}.
Out: {id, result}, {id, failed}, {id, unsupported} or {id, unusable}; {warning}.
"""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from runners.errors import ModelUnusable, RequestFailed, Unsupported
from runners.local.transformers.worker.batch_planner import BatchPlanner
from runners.local.transformers.worker.model import ChatModel, is_out_of_memory
from runners.local.transformers.worker.reply import GrowingReply
from runners.local.transformers.worker.scoring_queue import ScoringQueue

# Requests come in bursts. A batch waits until none has come for this long.
GATHER_SECONDS = 0.02


class BatchWorker:
    """Turns the requests in `inbox` into batches, and sends each reply as soon as it ends."""

    def __init__(
        self,
        model: ChatModel,
        batch_size: int,
        inbox: SimpleQueue[dict[str, Any]],
        send: Callable[[dict[str, Any]], None],
    ) -> None:
        self._model = model
        self._planner = BatchPlanner[GrowingReply](batch_size, on_cpu=model.is_on_cpu)
        self._inbox = inbox
        self._send = send
        self._unfinished: dict[int, GrowingReply] = {}
        self._scoring = ScoringQueue(model, send)

    def drain(self) -> None:
        """Wait for a request, and then score and generate until no request is left."""
        self._accept(self._inbox.get())
        self._take_arrivals(GATHER_SECONDS)
        while self._unfinished or self._scoring.waiting:
            self._scoring.run()
            if self._unfinished:
                self._scoring.forget()
                self._run(self._planner.begin(list(self._unfinished.values())))

    def _run(self, batch: list[GrowingReply]) -> None:
        try:
            self._model.generation.run(batch, lambda: self._after_step(batch))
            return
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        # Outside the handler, whose traceback keeps the batch's tensors alive.
        self._model.release_memory()
        if len(batch) > 1:
            self._planner.halve(batch)
            self._send({"warning": f"Out of memory with a batch of {len(batch)}; halving it"})
        elif self._unfinished.pop(batch[0].id, None):
            problem = f"out of memory at {len(batch[0])} tokens; use a device with more memory"
            self._send({"id": batch[0].id, "failed": problem})

    def _after_step(self, batch: list[GrowingReply]) -> list[GrowingReply]:
        for reply in batch:
            self._hand_over_if_finished(reply)
        self._take_arrivals(0)
        active = [reply for reply in batch if reply.id in self._unfinished]
        unfinished = list(self._unfinished.values())
        return [] if active and self._planner.should_regroup(active, unfinished) else active

    def _take_arrivals(self, patience: float) -> None:
        with suppress(Empty):
            while True:
                self._accept(self._inbox.get(timeout=patience))

    def _accept(self, message: dict[str, Any]) -> None:
        call_id = message["id"]
        if "cancel" in message:
            self._unfinished.pop(call_id, None)
            self._scoring.waiting.pop(call_id, None)
            return
        if texts := message["arguments"].get("texts_to_score"):
            self._scoring.waiting[call_id] = texts
            return
        try:
            reply = self._model.begin_reply(call_id, **message["arguments"])
        except Unsupported as error:
            self._send({"id": call_id, "unsupported": str(error)})
        except RequestFailed as error:
            self._send({"id": call_id, "failed": str(error)})
        else:
            self._unfinished[call_id] = reply
            self._hand_over_if_finished(reply)

    def _hand_over_if_finished(self, reply: GrowingReply) -> None:
        if reply.finish_reason and self._unfinished.pop(reply.id, None) is not None:
            self._send({"id": reply.id, "result": reply.result()})


def main() -> None:
    # What libraries and a checkpoint's code print goes to the log, not among the messages.
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # Not sys.stdin, whose lock would abort the interpreter at exit while this thread holds it.
    requests = os.fdopen(os.dup(sys.stdin.fileno()))
    inbox = SimpleQueue[dict[str, Any]]()

    def send(message: dict[str, Any]) -> None:
        print(json.dumps(message), file=channel, flush=True)

    def receive() -> None:
        for line in requests:
            inbox.put(json.loads(line))

    Thread(target=receive, daemon=True).start()
    load = inbox.get()
    batch_size = load["arguments"].pop("batch_size")
    try:
        model = ChatModel(**load["arguments"])
    except ModelUnusable as error:
        send({"id": load["id"], "unusable": str(error)})
        return
    send({"id": load["id"], "result": model.describe()})
    worker = BatchWorker(model, batch_size, inbox, send)
    while True:
        worker.drain()


if __name__ == "__main__":
    main()
