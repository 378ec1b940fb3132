"""Checking a result's replies for signs of a broken server, and for truncated reasoning."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import cast

from pydantic import ConfigDict, Field

from evalsite.board.types import Frozen
from evalsite.grading.replies import thinking_budget
from evalsite.grading.replies.reasoning import reasoning_apart
from evalsite.grading.replies.symptoms import MANY, MOST, NO_TEXT, Symptom, asked_in, symptom_of
from evalsite.store.bulk import plain_rows
from evalsite.store.database import Database
from evalsite.store.results import replies
from evalsite.store.results.records import Outcome, Run, StoredReply
from evalsite.store.results.turns import messages_in
from evalsite.store.schema.tables import AnswerRow, QuestionRow
from runners import Message, Reply


class ReplyHealth(Frozen):
    """Signs of a broken server or truncated reasoning in a result's replies, by answer hash.

    Nothing here depends on evalsite.toml, so it can be cached.
    """

    model_config = ConfigDict(populate_by_name=True)

    suspects: dict[str, str] = {}  # answers that a broken server may have given, and why
    cut_while_thinking: list[str] = []  # truncated, without the full thinking budget
    # Episodes in which a cut-off or filtered turn was taken for an action, as format 1 has them.
    acted_when_cut: list[str] = []
    thinks: bool = False
    template_opens_thinking: bool = False
    # The largest that any reply was given. The alias is its key in the cache.
    thinking_budget: int | None = Field(None, alias="room")
    sources: list[str] = []  # of the model's replies
    judges: list[str] = []  # the sources of its judge's or host's replies


def examine(database: Database, run: Run, outcomes: Iterable[Outcome]) -> ReplyHealth:
    """Check the replies in these answers for a broken server and for truncated reasoning."""
    model, benchmark = run.row.model, run.benchmark
    by_answer = {outcome.answer: outcome for outcome in outcomes}
    earlier = replies.suspects(database, model, benchmark)
    ever_suspected = {answer for _, answer, _ in earlier}
    blamed: set[str] = set()  # texts that were attributed to a broken server before
    odd: dict[str, list[Reply]] = {}
    cut: dict[str, list[StoredReply]] = defaultdict(list)
    filtered: set[str] = set()
    sources: set[str] = set()
    thinks, is_opened, budget = False, False, 0
    for answer, turns in replies.of_answers(database, model, benchmark):
        if answer in ever_suspected:
            found = symptom_of_turns([reasoning_apart(stored.reply) for stored in turns])
            blamed.add(found.text if found else "")
        if answer not in by_answer:
            continue
        for stored in turns:
            sources.add(stored.source)
            budget = max(budget, stored.thinking_budget or 0)
            if thinking_budget.shows_thinking(stored.reply):
                thinks = True
                is_opened = is_opened or thinking_budget.closes_an_unopened_block(stored.reply)
            if stored.reply.finish_reason == "length":
                cut[answer].append(stored)
            elif stored.reply.finish_reason == "refused" and stored.reply.text:
                filtered.add(answer)
        visible = [reasoning_apart(stored.reply) for stored in turns]
        if symptom_of_turns(visible):
            odd[answer] = visible
    judges = {outcome.judged_by for outcome in by_answer.values()}
    known = {a: cause for of, a, cause in earlier if of == run.row.protocol and a in by_answer}
    lacked_budget = partial(thinking_budget.lacked_budget, template_opens_thinking=is_opened)
    return ReplyHealth(
        suspects=_suspects(database, odd, by_answer, blamed - {""}) | known,
        cut_while_thinking=[
            answer
            for answer, turns in cut.items()
            if any(lacked_budget(turn.reply, turn.thinking_budget) for turn in turns)
        ],
        acted_when_cut=_acted_when_cut(database, {*cut, *filtered}),
        thinks=thinks,
        template_opens_thinking=is_opened,
        thinking_budget=budget or None,
        sources=sorted(sources - {""}),
        judges=sorted({line for lines in judges if lines for line in lines.split("\n")}),
    )


def symptom_of_turns(
    turns: Sequence[Reply], question: str = "", reference: str = ""
) -> Symptom | None:
    """The first sign of a broken server in one answer's replies, or None if there is none."""
    # Before the last turn only an error message counts, since weak models give odd turns too.
    for reply in turns[:-1]:
        found = symptom_of(reply, question, reference)
        if found and found.questions_needed < MANY:
            return found
    return symptom_of(turns[-1], question, reference) if turns else None


def _suspects(
    database: Database,
    odd: Mapping[str, list[Reply]],
    outcomes: Mapping[str, Outcome],
    blamed: Collection[str],
) -> dict[str, str]:
    questions = plain_rows(database, QuestionRow, {outcomes[answer].question for answer in odd})
    episodes = plain_rows(database, AnswerRow, (key for key in odd if len(odd[key]) > 1))
    symptoms: dict[str, Symptom] = {}
    for answer, turns in odd.items():
        question = questions[outcomes[answer].question]
        later = messages_in(episodes[answer]) if answer in episodes else []
        asked = asked_in(cast(list[Message], question.prompt), later) or question.text
        if found := symptom_of_turns(turns, asked, question.reference):
            symptoms[answer] = found
    # Repeats of one question say no more than one of them does.
    pairs = {(each.text, outcomes[answer].question) for answer, each in symptoms.items()}
    alike = Counter(text for text, _ in pairs)
    # Weak models often end their turn at once, but not nearly always.
    is_silent = sum(each.cause == NO_TEXT for each in symptoms.values()) >= 0.9 * len(outcomes)
    symptoms = {
        answer: each
        for answer, each in symptoms.items()
        if not each.needs_company or alike[each.text] > 1 or each.text in blamed
        if is_silent or each != Symptom(NO_TEXT, MOST)
    }
    affected = {outcomes[answer].question for answer in symptoms}
    is_most = len(affected) > 1 and 2 * len(symptoms) > len(outcomes)
    return {
        answer: each.cause
        for answer, each in symptoms.items()
        if is_most or each.text in blamed or alike[each.text] >= each.questions_needed
    }


def _acted_when_cut(database: Database, answers: Collection[str]) -> list[str]:
    rows = plain_rows(database, AnswerRow, answers)
    return [answer for answer, row in rows.items() if _is_outdated_episode(row.outcome)]


def _is_outdated_episode(outcome: Mapping[str, object] | None) -> bool:
    """Whether a stored outcome is from an old version that treated truncated replies as actions."""
    measures = outcome.get("measures") if outcome and "ending" in outcome else None
    return isinstance(measures, dict) and "turns" in measures and "cut_off_turns" not in measures
