"""`export --submission`: writes one model's replies to a file that another board can import."""

import gzip
import logging
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from evalsite.benchmarks.registry import expanded
from evalsite.board.models.facts import model_facts
from evalsite.board.results.reply_checks import JUDGE_CHANGED
from evalsite.board.results.setups import LEFT_TO_THE_MODEL, setup_of
from evalsite.board.results.stored import StoredResult
from evalsite.board.standings import Standings
from evalsite.config.board import Config
from evalsite.config.schema import ModelEntry
from evalsite.errors import CheckFailed, EvalsiteError, suggest
from evalsite.exchange import EXPORTS
from evalsite.exchange.exporters.privacy import FLAG, PrivacyFilter
from evalsite.exchange.logs.files import read_head
from evalsite.exchange.submissions import file_format
from evalsite.exchange.submissions.checks import sampling_problems
from evalsite.exchange.submissions.file_format import Submission, SubmittedAnswer, SubmittedReply
from evalsite.grading.replies.reasoning import reasoning_apart
from evalsite.store.bulk import plain_rows
from evalsite.store.database import Database, open_results
from evalsite.store.results import replies
from evalsite.store.results.turns import decode_turns
from evalsite.store.schema.tables import AnswerRow, QuestionRow
from evalsite.util.files import shown_path, write_whole
from evalsite.util.text import counted, slug
from runners import Message, Reply
from runners.continuations import NO_GENERATION
from runners.conversation import Turn, as_message

# Keys of a model's identity that the header has elsewhere, or that mean nothing on another board.
_NO_SETTINGS = ("name", "sampling", "take", "replies")
_OF_A_REPLY = [field for field in SubmittedReply.model_fields if field != "conversation"]

log = logging.getLogger(__name__)


def export_submission(
    config: Config,
    model: str,
    benchmarks: Sequence[str],
    output: Path | None,
    *,
    include_withheld: bool,
) -> tuple[Path, file_format.SubmissionHeader]:
    """Write a model's submission for these benchmarks, or all. Returns the file and its header."""
    with open_results(config.database) as database, database.snapshot():
        builder = _SubmissionBuilder(database, config, include_withheld)
        submission = builder.submission(model, benchmarks)
    header = submission.header
    for name, stated in header.benchmarks.items():
        for problem in sampling_problems(stated, {}, header.model):
            log.warning("A board will refuse %s: %s", name, problem)
    folder = (config.root / EXPORTS if include_withheld else config.root) / file_format.FOLDER
    file = output or folder
    if not output or output.is_dir():
        file /= f"{slug(header.model.id)}.jsonl"
    if file.exists() and not (file.is_file() and file_format.is_submission(read_head(file))):
        raise EvalsiteError(f"{shown_path(file)} exists, and is not a submission. Give another -o.")
    if include_withheld and not output:
        write_whole(folder / ".gitignore", b"*\n")
    content = b"".join(submission.lines())
    write_whole(file, gzip.compress(content, mtime=0) if file.suffix == ".gz" else content)
    return file, header


class _SubmissionBuilder:
    def __init__(self, database: Database, config: Config, include_withheld: bool) -> None:
        self._database = database
        self._standings = Standings(database, config)
        self._config = self._standings.config
        self._includes_withheld = include_withheld
        self._privacy = PrivacyFilter(database, config, include_withheld=include_withheld)

    def submission(self, model: str, benchmarks: Sequence[str]) -> Submission:
        results = self._exportable_results(self._config.current_id(model), benchmarks)
        stated, answers = {}, {}
        for stored in results:
            run = stored.run
            environment = run.parts["environment"]
            found = answers[run.benchmark] = list(self._answers(stored, bool(environment)))
            self._check_for_secrets(run.benchmark, found)
            stated[run.benchmark] = file_format.SubmittedBenchmark(
                answers=len(found),
                repeats=run.row.repeats,
                last_reply=datetime.fromisoformat(
                    max(slot.outcome.replied_at for slot in stored.slots() if slot.outcome)
                ),
                sampling=run.parts["sampling"],
                sent=self._sent(stored),
                room=stored.grades.health.thinking_budget or 0,
                environment=environment,
                left_out=sum(bool(question.not_evaluable) for question in stored.questions),
            )
        about = self._model(results)
        self._privacy.check("the model's name, details or settings", about.model_dump(mode="json"))
        return Submission(file_format.SubmissionHeader(model=about, benchmarks=stated), answers)

    def _exportable_results(self, model: str, benchmarks: Sequence[str]) -> list[StoredResult]:
        """The model's results that can be submitted. Naming one that cannot is an error."""
        standings = self._standings
        results = {
            listing.name: stored
            for listing in standings.listings
            for stored in standings.current_results(listing, [model])
        }
        if not results:
            known = {run.model for listing in standings.listings for run in listing.runs}
            raise EvalsiteError(
                f"the board has no results of a model {model!r}. {suggest(model, known)}"
            )
        if model in standings.visibility.private_models and not self._includes_withheld:
            raise EvalsiteError(
                f"{model} is private, and a pull request is public. To export it, add {FLAG}."
            )
        named = expanded(benchmarks, results)
        for name in (name for name in named if name not in results):
            raise EvalsiteError(f"{model} has no result on {name!r}. {suggest(name, results)}")
        names = sorted(named or results)
        reasons = {name: self._why_not_exportable(results[name]) for name in names}
        left_out = [f"{name}: {reason}" for name, reason in reasons.items() if reason]
        if left_out and (named or len(left_out) == len(reasons)):
            raise EvalsiteError("\n  ".join(["nothing was exported:", *left_out]))
        for line in left_out:
            log.warning("Left out %s", line)
        return [results[name] for name, reason in reasons.items() if not reason]

    def _why_not_exportable(self, stored: StoredResult) -> str | None:
        run = stored.run
        if run.is_imported:
            return "another tool made this result. Send that tool's log."
        if run.row.description["judge_is_host"]:
            return "a host takes part in its games, so another board cannot replay them."
        if run.limit:
            return "it is a trial run. Run it without --limit."
        if reason := stored.grades.unsupported_reason:
            return f"{reason}, so no board would rank it."
        slots = [slot for slot in stored.slots() if slot.status != "not_evaluable"]
        if lacking := sum(not slot.outcome or slot.status == "model_error" for slot in slots):
            return f"it lacks {counted(lacking, 'answer')}. Run it again."
        if (reason := self._standings.checks.unranked_reason(stored)) not in (None, JUDGE_CHANGED):
            return f"{reason}. `evalsite run` says what to do."
        if not self._includes_withheld and (reason := self._why_withheld(stored)):
            return (
                f"{reason}, and replies can give a question away. With {FLAG} it is exported, to "
                "be sent to the maintainers in private."
            )
        return None

    def _why_withheld(self, stored: StoredResult) -> str | None:
        run, visibility = stored.run, self._standings.visibility
        if self._standings.is_closed(run):
            return "it is a closed set"
        if visibility.is_private_benchmark(run.benchmark):
            return "it is private"
        if any(question.withheld and not question.not_evaluable for question in stored.questions):
            return "its publisher keeps questions off the web"
        chosen = self._config.benchmark_entry(run.benchmark).transcripts
        if (chosen or run.row.description["transcripts"]) == "none":
            return 'it has transcripts = "none"'
        if visibility.notices.removals_today(run):
            return "a notice removes transcripts of it"
        return None

    def _answers(self, stored: StoredResult, is_episode: bool) -> Iterator[SubmittedAnswer]:
        database, run = self._database, stored.run
        outcomes = [slot.outcome for slot in stored.slots() if slot.outcome]
        questions = plain_rows(database, QuestionRow, {each.question for each in outcomes})
        rows = plain_rows(database, AnswerRow, (each.answer for each in outcomes))
        by_answer = dict(replies.of_answers(database, run.row.model, run.benchmark))
        first: dict[tuple[str, int], list[SubmittedReply]] = {}
        for outcome in outcomes:
            question = questions[outcome.question]
            opening = cast(list[Message], question.prompt)
            scored = question.options if question.sampling == NO_GENERATION else None
            prompt = file_format.prompt_hash(
                opening, question.text, is_episode, question.tools or (), scored or ()
            )
            own = {each.hash: each.reply for each in by_answer.get(outcome.answer, [])}
            turns = list(_replies(prompt, opening, decode_turns(rows[outcome.answer], own)))
            # A board takes one reply to a prompt, however many questions have it.
            if len(turns) == 1 and not is_episode:
                turns = first.setdefault((prompt, outcome.repeat), turns)
            yield SubmittedAnswer(
                benchmark=run.benchmark,
                id=question.id,
                repeat=outcome.repeat,
                prompt=prompt,
                turns=turns,
            )

    def _check_for_secrets(self, benchmark: str, answers: Sequence[SubmittedAnswer]) -> None:
        """Stop the export if a reply holds a secret, and name the question."""
        try:
            self._privacy.check(f"the replies to {benchmark}", list(map(_texts, answers)))
        # Each answer is searched alone only if the search of all found something.
        except CheckFailed:
            for answer in answers:
                place = f"{benchmark}, question {answer.id}, which `run --again --id` asks afresh"
                self._privacy.check(place, _texts(answer))
            raise

    def _sent(self, stored: StoredResult) -> list[dict[str, Any]]:
        """The sampling settings sent for a result, without the keys that the server refused."""
        departures = setup_of(self._database, stored, self._standings.runs).departures
        return [
            {key: value for key, value in each.items() if departures.get(key) != LEFT_TO_THE_MODEL}
            for each in stored.run.row.sampling
        ]

    def _model(self, results: Sequence[StoredResult]) -> file_format.SubmittedModel:
        """The header's description of the model, which must be the same in all the results."""
        run = results[0].run
        setups = [self._standings.result_of(stored.run).setup for stored in results]
        identities = [setup.identity for setup in setups if setup]
        served = {name for setup in setups if setup for name in setup.served_as}
        settings = [{k: v for k, v in each.items() if k not in _NO_SETTINGS} for each in identities]
        for stored, identity, its_settings in zip(results, identities, settings, strict=True):
            if (identity.get("name"), its_settings) != (identities[0].get("name"), settings[0]):
                raise EvalsiteError(
                    f"{run.model} had other weights or settings on {stored.run.benchmark} than on "
                    f"{run.benchmark}. Run both alike, or choose among them with -b."
                )
        listed = self._config.models.get(run.model)
        entry = listed.entry if listed else ModelEntry()
        name = identities[0].get("name") or run.model
        values = {
            "id": run.model,
            "name": name,
            "access": entry.access or run.row.access,
            "organization": entry.organization or None,
            "region": entry.region or None,
            "version": entry.version
            or (min(served) if len(served) == 1 and name not in served else None),
            **model_facts(listed, self._standings.runs, {each.run.row.model for each in results}),
            "settings": {"runner": run.row.runner, **settings[0]},
        }
        remedy = "Change that in the model's entry."
        return file_format.validated(file_format.SubmittedModel, values, run.model, remedy)


def _replies(
    prompt: str, opening: Sequence[Message], turns: Sequence[Turn]
) -> Iterator[SubmittedReply]:
    """Yield the replies in `turns`. Other messages appear only in each one's conversation hash."""
    messages = list(opening)
    for turn in turns:
        if isinstance(turn, Reply):
            conversation = file_format.conversation_hash(messages)
            fields = {field: getattr(turn, field) for field in _OF_A_REPLY}
            fields["conversation"] = None if conversation == prompt else conversation
            remedy = "Leave its benchmark out, with -b."
            yield file_format.validated(SubmittedReply, fields, "a reply", remedy)
            turn = reasoning_apart(turn)
        messages.append(as_message(turn))


def _texts(answer: SubmittedAnswer) -> list[str | None]:
    calls = (call for turn in answer.turns for call in turn.tool_calls or ())
    return [
        answer.id,
        *(text for turn in answer.turns for text in (turn.text, turn.reasoning)),
        *(text for call in calls for text in (call.id, call.name, call.arguments)),
    ]
