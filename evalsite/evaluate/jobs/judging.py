"""A model in the role of a benchmark's judge or host."""

from functools import partial
from typing import Any, Literal

from evalsite.benchmarks.base import Benchmark
from evalsite.board.results.reply_checks import other_sources
from evalsite.core.grade import JudgeError
from evalsite.evaluate.jobs.model import Model, ModelStopped
from evalsite.grading.judge import JUDGE_SAMPLING, Judge
from evalsite.grading.replies.reasoning import judges_reasoning_apart
from evalsite.store.results.records import StoredReply
from runners import Message, ModelUnusable, Reply, ReplyMissing, Request, RequestFailed, Unsupported

UNREADABLE_BEFORE_GIVING_UP = 50


def judges_role(benchmark: Benchmark[Any]) -> Literal["judge", "host"]:
    """The word for a benchmark's second model: "host" if it plays in episodes, else "judge"."""
    return "host" if benchmark.judge_is_host else "judge"


def make_judge(
    model: Model,
    benchmark: Benchmark[Any],
    question_id: str,
    run: str | None,
    only_from: str | None = None,
) -> Judge:
    """Wrap `model` as the `Judge` that a benchmark gets for one question.

    Cached verdicts from a served model other than `only_from` are discarded and asked for again.
    """
    role, budget = judges_role(benchmark), model.thinking_budget()

    async def ask(messages: list[Message], try_number: int) -> tuple[Reply, bool]:
        request = Request(messages, JUDGE_SAMPLING, benchmark.name, question_id)
        for old in model.stored_replies(request, try_number) if only_from else ():
            if other_sources([old.source], only_from):
                model.recorder.discard([old.hash], run or "")
        if budget and (superseded := _superseded_try(model, request, try_number)):
            return superseded.reply, False
        try:
            stored, is_new = await model.ask_shared(request, run, budget, try_number)
        except (ModelUnusable, ModelStopped) as error:
            model.verdicts.failed += isinstance(error, ModelUnusable)
            raise JudgeError(f"the {role} {model.id} had to be stopped") from None
        except (RequestFailed, ReplyMissing, Unsupported) as error:
            model.verdicts.failed += 1
            raise JudgeError(f"the {role} {model.id} failed: {error}") from None
        model.verdicts.count(is_new)
        judge.last_source = stored.source
        return judges_reasoning_apart(stored.reply, messages[-1]["content"]), is_new

    judge = Judge(ask, partial(_count_verdict, model, role), role)
    return judge


def _superseded_try(model: Model, request: Request, try_number: int) -> StoredReply | None:
    """This try's cached verdict, if it was truncated while thinking and a retry is cached."""
    tried = model.stored_replies(request, try_number)
    if tried and all(map(model.thinking.ran_out_of_budget, tried)):
        return tried[0] if model.stored_replies(request, try_number + 1) else None
    return None


def _count_verdict(model: Model, role: str, is_readable: bool, is_first_run: bool) -> None:
    """Count an unparsable verdict as failed, and stop the judge after too many in a row."""
    model.verdicts.failed += not is_readable
    # What failed in earlier runs is expected to fail again, and says nothing new of the judge.
    model.unreadable_in_a_row = 0 if is_readable else model.unreadable_in_a_row + is_first_run
    if model.unreadable_in_a_row == UNREADABLE_BEFORE_GIVING_UP:
        model.give_up(
            f"no readable verdict on {UNREADABLE_BEFORE_GIVING_UP} answers in a row. See them "
            f"with `evalsite answers --status judge_error`, or choose another {role}."
        )
