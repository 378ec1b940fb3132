"""Reading full transcripts from the database: question, conversation and grade."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple, cast

from evalsite.board.releases.view import ShownMessage, Transcript
from evalsite.board.results.stored import AnswerSlot, StoredResult
from evalsite.grading.conversation import reply_text
from evalsite.grading.replies.reasoning import reasoning_apart
from evalsite.store.bulk import plain_rows
from evalsite.store.database import Database
from evalsite.store.results.queries import KEYS_PER_QUERY
from evalsite.store.results.records import reply_of
from evalsite.store.results.turns import decode_turns, imported_tools, reply_hashes
from evalsite.store.schema.tables import AnswerRow, GradeRow, QuestionRow, ReplyRow
from runners import Reply
from runners.conversation import Turn, as_message

QUESTIONS_KEPT = 25_000


class _Wanted(NamedTuple):
    question: str
    repeat: int
    status: str
    answer: AnswerRow | None
    grade: GradeRow | None
    error: str | None


class TranscriptReader:
    """Reads transcripts. It caches questions, since every model's transcripts repeat them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._questions: dict[str, QuestionRow] = {}

    def of_slots(self, stored: StoredResult, slots: Sequence[AnswerSlot]) -> Iterator[Transcript]:
        for start in range(0, len(slots), KEYS_PER_QUERY):
            some = slots[start : start + KEYS_PER_QUERY]
            outcomes = [slot.outcome for slot in some if slot.outcome]
            answers = plain_rows(self._database, AnswerRow, (each.answer for each in outcomes))
            grades = plain_rows(self._database, GradeRow, (each.grade for each in outcomes))
            wanted = [
                _Wanted(
                    stored.questions[slot.position].hash,
                    slot.repeat,
                    slot.status,
                    answers[slot.outcome.answer] if slot.outcome else None,
                    grades.get(slot.outcome.grade) if slot.outcome else None,
                    slot.error,
                )
                for slot in some
            ]
            yield from self._load(stored.run.model, wanted)

    def of_grades(self, model: str, hashes: Sequence[str]) -> list[Transcript]:
        return self._load(model, self._graded(hashes))

    def publishable(self, model: str, hashes: Sequence[str | None]) -> list[Transcript | None]:
        """The transcripts for these grade hashes, with None for an ungraded or withheld one."""
        wanted = self._graded([key for key in hashes if key])
        shown = {
            item.grade.hash: transcript
            for item, transcript in zip(wanted, self._load(model, wanted), strict=True)
            if item.grade and not self._questions[item.question].withheld
        }
        return [shown.get(key or "") for key in hashes]

    def _graded(self, hashes: Sequence[str]) -> list[_Wanted]:
        grades = plain_rows(self._database, GradeRow, hashes)
        answers = plain_rows(self._database, AnswerRow, (each.answer for each in grades.values()))
        pairs = ((answers[grades[key].answer], grades[key]) for key in hashes)
        return [_Wanted(a.question, a.repeat, grade.status, a, grade, None) for a, grade in pairs]

    def _load(self, model: str, wanted: Sequence[_Wanted]) -> list[Transcript]:
        if len(self._questions) > QUESTIONS_KEPT:
            self._questions.clear()
        if new := [item.question for item in wanted if item.question not in self._questions]:
            self._questions |= plain_rows(self._database, QuestionRow, new)
        hashes = [key for item in wanted if item.answer for key in reply_hashes(item.answer)]
        against = {item.grade.baseline_answer for item in wanted if item.grade} - {None}
        baselines = plain_rows(self._database, AnswerRow, against) if against else {}
        hashes += (key for answer in baselines.values() for key in reply_hashes(answer))
        replies = {
            key: reasoning_apart(reply_of(row))
            for key, row in plain_rows(self._database, ReplyRow, hashes).items()
        }
        lasts = ((key, replies[answer.reply]) for key, answer in baselines.items() if answer.reply)
        theirs = {key: reply_text(last.text, last.tool_calls or ()) for key, last in lasts}
        return [_transcript(model, self._questions[i.question], i, replies, theirs) for i in wanted]


def _transcript(
    model: str,
    question: QuestionRow,
    item: _Wanted,
    replies: Mapping[str, Reply],
    baselines: Mapping[str | None, str],
) -> Transcript:
    answer, grade = item.answer, item.grade
    following = decode_turns(answer, replies) if answer else []
    own_prompt = takewhile(lambda turn: not isinstance(turn, Reply), following)
    last = replies.get(answer.reply) if answer and answer.reply else None
    return Transcript(
        model=model,
        benchmark=question.benchmark,
        id=question.id,
        repeat=item.repeat,
        category=question.category,
        status=item.status,
        score=grade.score if grade else None,
        label=grade.label if grade else None,
        extracted=grade.extracted if grade else None,
        rule=grade.rule if grade else None,
        reasons=grade.reasons if grade else None,
        measures=(grade.measures if grade else None) or {},
        error=item.error,
        question=question.text,
        options=question.options or [],
        reference=question.reference,
        baseline_reply=baselines.get(grade.baseline_answer) if grade else None,
        sources=question.sources or [],
        tools=question.tools or (imported_tools(answer) if answer else []),
        reply=last.text if last else None,
        tool_calls=(last.tool_calls if last else None) or [],
        logprobs=(last.logprobs if last else None) or [],
        reasoning=last.reasoning if last else None,
        finish_reason=last.finish_reason if last else None,
        prompt_tokens=answer.prompt_tokens if answer else None,
        completion_tokens=answer.completion_tokens if answer else None,
        latency=last.latency if last else None,
        # Pydantic makes the messages from these dicts faster than their constructor would.
        transcript=cast(list[ShownMessage], [*question.prompt, *map(_as_shown, following)]),
        given_turns=len(question.prompt) or len(list(own_prompt)),
        **(question.shown or {}),
    )


def _as_shown(turn: Turn) -> Mapping[str, object]:
    """A turn as the fields of a `ShownMessage`, which has none for `provider_data`."""
    return {**as_message(turn), "reasoning": turn.reasoning} if isinstance(turn, Reply) else turn
