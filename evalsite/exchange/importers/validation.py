"""From a run as a reader found it to one that is fit to be stored and published."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from statistics import fmean

from evalsite.board.compute.category_tree import add_up
from evalsite.core.answer import Answer
from evalsite.core.description import Scale, Scoring
from evalsite.core.grade import Grade
from evalsite.core.question import Question
from evalsite.exchange.logs.logged_run import LoggedAnswer, LoggedRun
from evalsite.exchange.redaction import scrubbed_message, scrubbed_settings, scrubbed_text
from evalsite.util.text import encodable, without_folders
from runners import Message, Reply

LONGEST_NAME = 200
MOST_ANSWERS = 5_000_000
_HUB_CACHE = re.compile(r"[/\\]models--([^/\\]+?)--([^/\\]+)[/\\]snapshots[/\\]")


class UnfitRun(Exception):
    """What is wrong with a run, and the remedy. The caller adds the place."""


def model_id(logged: str) -> str:
    cached = _HUB_CACHE.search(logged)
    if cached:
        return f"{cached[1]}/{cached[2]}"
    # Of an address, such as a bucket's, only the last name is kept too.
    return without_folders(re.sub(r"(?s)^\w+://([^?]*).*", r"/\1", logged))


def tidied(run: LoggedRun) -> LoggedRun:
    """With a scoring that fits, and no key or path. Its score is checked against the tool's."""
    answers = [_with_usable_grade(answer) for answer in run.answers]
    scoring = run.scoring or Scoring()
    scores = [answer.grade.score for answer in answers if answer.grade]
    scoring = scoring.model_copy(update={"scale": scale_for(scores, scoring.scale)})
    run = replace(
        run,
        task=_name(without_folders(run.task), "task"),
        tool=_name(run.tool, "tool"),
        metric=_name(run.metric, "metric"),
        tool_version=_label(run.tool_version),
        task_version=_label(run.task_version),
        source=_label(run.source),
        started_at=_in_utc(run.started_at),
        printed=run.printed if run.printed is not None and math.isfinite(run.printed) else None,
        answers=[_scrubbed(answer, scoring.scale) for answer in answers],
        setup=scrubbed_settings(run.setup),
        sampling=scrubbed_settings(run.sampling),
        scoring=scoring,
    )
    if run.model:
        _name(model_id(run.model), "model")
    _check_slots(run)
    _check_score(run, scoring)
    return run


def with_failures_shown(run: LoggedRun) -> LoggedRun:
    """Without the grades that its tool gave to failures, and with the questions that it dropped."""
    answers = [
        replace(answer, grade=None, failure=answer.scored_failure)
        if answer.scored_failure
        else answer
        for answer in run.answers
    ]
    planned = (run.planned or 0) + run.dropped if run.dropped else run.planned
    return replace(run, answers=answers, planned=planned)


def scale_for(scores: list[float], declared: Scale) -> Scale:
    """The declared one, or else the nearest power of ten, so that models seldom differ in it."""
    if all(declared.low <= score <= declared.high for score in scores):
        return declared
    bound = 10 ** max(0, math.ceil(math.log10(max(1, *map(abs, scores)))))
    return Scale(low=-bound if min(scores) < 0 else 0, high=bound, factor=1)


def questions_of(run: LoggedRun) -> dict[str, LoggedAnswer]:
    """Each question's first answer, by id."""
    first: dict[str, LoggedAnswer] = {}
    for answer in run.answers:
        first.setdefault(answer.question.id, answer)
    return first


def unlogged(run: LoggedRun) -> int:
    """How many of the questions that the run planned are not in its log."""
    return max(0, (run.planned or 0) - len(questions_of(run)))


def is_complete(run: LoggedRun) -> bool:
    wanted = sum(not first.not_evaluable for first in questions_of(run).values()) + unlogged(run)
    graded = sum(bool(answer.grade) for answer in run.answers if not answer.not_evaluable)
    return 0 < wanted * run.repeats <= graded


def _name(name: str, noun: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > LONGEST_NAME:
        raise UnfitRun(f"its {noun} has no usable name. Leave it out, or correct the log.")
    return name.strip()


def _label(text: object) -> str | None:
    return None if text is None else scrubbed_text(str(text))


def _in_utc(time: str) -> str:
    try:
        parsed = datetime.fromisoformat(time)
        parsed = parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise UnfitRun("its date is malformed. Correct it, or leave it out.") from None
    return parsed.isoformat(timespec="microseconds")


def _with_usable_grade(answer: LoggedAnswer) -> LoggedAnswer:
    if answer.grade and (answer.failure or not math.isfinite(answer.grade.score)):
        return replace(answer, grade=None)
    return answer


def _scrubbed(answer: LoggedAnswer, scale: Scale) -> LoggedAnswer:
    failure = answer.failure
    return replace(
        answer,
        question=_question(answer.question),
        prompt=list(map(_message, answer.prompt)),
        turns=[_reply(t) if isinstance(t, Reply) else _message(t) for t in answer.turns],
        grade=answer.grade and _grade(answer.grade, answer, scale),
        failure=failure and (failure[0], scrubbed_message(failure[1])),
        not_evaluable=answer.not_evaluable and scrubbed_message(answer.not_evaluable),
    )


def _message(message: Message) -> Message:
    return message | {"content": scrubbed_text(message["content"])}


def _question(question: Question) -> Question:
    return replace(
        question,
        id=encodable(question.id),
        text=scrubbed_text(question.text),
        reference=scrubbed_text(question.reference),
        options=tuple(map(scrubbed_text, question.options)),
        tags={encodable(tag): encodable(value) for tag, value in question.tags.items()},
        sources=tuple(map(scrubbed_text, question.sources)),
        category=encodable(question.category),
        cluster=question.cluster and encodable(question.cluster),
    )


def _reply(reply: Reply) -> Reply:
    return replace(
        reply,
        text=scrubbed_text(reply.text),
        reasoning=reply.reasoning and scrubbed_text(reply.reasoning),
        served_model=reply.served_model and encodable(model_id(reply.served_model)),
    )


def _grade(grade: Grade, answer: LoggedAnswer, scale: Scale) -> Grade:
    status, last = grade.status, answer.turns[-1] if answer.turns else None
    # The tool's score stands. A fault is named only where it may be what cost the points.
    if status == "ok" and grade.score == scale.low and isinstance(last, Reply):
        status = Answer(last.text, last.finish_reason).fault or "ok"
    return replace(
        grade,
        status=status,
        label=grade.label and encodable(grade.label),
        rule=grade.rule and encodable(grade.rule),
        extracted=grade.extracted and scrubbed_text(grade.extracted),
        reasons=grade.reasons and scrubbed_text(grade.reasons),
        measures={name: value for name, value in grade.measures.items() if math.isfinite(value)},
    )


def _check_slots(run: LoggedRun) -> None:
    if run.answers and max(run.planned or 0, len(questions_of(run))) * run.repeats > MOST_ANSWERS:
        raise UnfitRun(f"it is of more than {MOST_ANSWERS:,} answers. Split the task.")
    seen = set()
    for answer in run.answers:
        slot = answer.question.id, answer.repeat
        if slot in seen or not 0 <= answer.repeat < run.repeats:
            raise UnfitRun(
                f"it has more answers to question {slot[0]!r} than the run had repeats. "
                "Import the log as its tool wrote it, or leave it out."
            )
        seen.add(slot)


def _check_score(run: LoggedRun, scoring: Scoring) -> None:
    """Only of a complete run, since each tool counts its failures in a way of its own."""
    if run.printed is None or not is_complete(run):
        return
    graded = (answer for answer in run.answers if not answer.not_evaluable)
    grades = [(answer.question.category, answer.grade.score) for answer in graded if answer.grade]
    by_category = defaultdict(list)
    for category, score in grades:
        by_category[category].append(score)
    means = {category: fmean(scores) for category, scores in by_category.items()}
    ours = add_up(scoring.tree, means) if scoring.tree else fmean(score for _, score in grades)
    # Tools round each category's score before they add them up, or add in single precision.
    if abs(ours - run.printed) > max(1.01 * 10**-run.printed_decimals, 1e-6 * scoring.scale.high):
        raise UnfitRun(
            f"its answers give {ours:.6g} for {run.metric}, but {run.tool} wrote "
            f"{run.printed:.6g}. The log was changed, or the metric is no mean of its questions. "
            "Choose another with --metric, or other tasks with -b."
        )
