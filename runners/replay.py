"""Replies that someone collected, for a model that has only a chat page."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import field_validator

from runners.base import Runner, RunnerSettings
from runners.conversation import FinishReason, Message, Reply, Request
from runners.errors import ModelUnusable, ReplyMissing
from runners.remote.chat_completions import read_finish_reason

_OWN_FINISH_REASONS: dict[str, FinishReason] = {
    "truncated": "length",
    "refused": "refused",
    "too_long": "too_long",
}
_COLUMNS = {
    "benchmark": (),
    "id": ("question_id", "qid", "编号", "序号", "题号"),
    "repeat": (),
    "prompt": (),
    "reply": ("response", "output", "completion", "model_output", "回复", "回答"),
    "finish_reason": (),
}


class ReplaySettings(RunnerSettings):
    file: Path
    """The [table of replies](apis.md#the-replay-runner)."""
    sheet: str | None = None
    """A [workbook's sheet](tables.md#workbooks)."""
    encoding: str | None = None
    """The file's [encoding](tables.md#encodings), such as `"big5"`. Default: a guess."""
    columns: dict[str, str] = {}
    """[Other column names](tables.md#other-column-names)."""

    @field_validator("columns")
    @classmethod
    def _are_read(cls, columns: dict[str, str]) -> dict[str, str]:
        if not columns.keys() <= _COLUMNS.keys():
            raise ValueError(
                f"must have one of {', '.join(_COLUMNS)} on the left, and the file's name on the "
                'right, as in { reply = "text" }'
            )
        return columns


@dataclass(frozen=True)
class _Row:
    place: str
    reply: Reply
    prompt: str | None


class ReplayRunner(Runner[ReplaySettings]):
    Settings = ReplaySettings
    access = "web"
    submitted = True

    @property
    def path(self) -> Path:
        return self.workspace.root / self.settings.file.expanduser()

    def replies_by_id(self, benchmark: str) -> dict[str, str]:
        """The first reply under each id, of the rows that nothing but an id ties to a question."""
        found: dict[str, str] = {}
        # Those for this benchmark first, as they are served.
        for key in sorted(self._rows, key=lambda key: (not key[0], key[2])):
            if key[0] in ("", _plain(benchmark)) and not self._rows[key].prompt:
                found.setdefault(key[1], self._rows[key].reply.text)
        return found

    def renumber(self, benchmark: str, moved: Mapping[str, str | None]) -> None:
        """`moved` has today's id for some of those in `replies_by_id`, or None for no question."""
        self._file_ids[benchmark] = dict.fromkeys(moved) | {
            to: id for id, to in moved.items() if to
        }

    def identity(self) -> dict[str, Any]:
        # The replies stand in for the weights: a corrected file is read anew, never served stale.
        replies = sorted(
            (key, row.reply.text, row.reply.finish_reason, row.prompt or "")
            for key, row in self._rows.items()
        )
        return {"name": self.model, "replies": hashlib.sha256(ascii(replies).encode()).hexdigest()}

    def reply_scope(self, request: Request) -> Any:
        return [request.benchmark, request.question_id]

    async def ask(self, request: Request) -> Reply:
        file, id = self.settings.file, _plain(request.question_id)
        if replies := self._by_prompt(request):
            if id not in replies and len(set(replies.values())) > 1:
                raise ReplyMissing(
                    f"several rows of {file} have their prompt, but none has their id. Give those "
                    "rows the ids that `evalsite prompts` prints today"
                )
            if reply := replies.get(id, next(iter(replies.values()))):
                return reply
            raise ReplyMissing(f"{file} has no reply to them yet")
        row = self._row(request, self._file_ids.get(request.benchmark, {}).get(id, id))
        if row and not row.prompt:
            return row.reply
        if self._row(request, id):
            raise ReplyMissing(
                f"the replies in {file} under their ids answer an earlier wording or another "
                "question. Collect them again, with `evalsite prompts`"
            )
        raise ReplyMissing(f"{file} has no reply to them yet")

    def _row(self, request: Request, id: str | None) -> _Row | None:
        keys = ((name, id or "", request.repeat) for name in (_plain(request.benchmark), ""))
        return next(filter(None, map(self._rows.get, keys)), None)

    def _by_prompt(self, request: Request) -> dict[str, Reply | None]:
        """By id, the rows with this very prompt. One that is still blank has None."""
        prompt = _words(as_one_prompt(request.messages))
        for_any, own = (
            self._prompted.get((name, prompt, request.repeat), {})
            for name in ("", _plain(request.benchmark))
        )
        return for_any | {id: reply or for_any.get(id) for id, reply in own.items()}

    @cached_property
    def _file_ids(self) -> dict[str, dict[str, str | None]]:
        """By benchmark and today's id, where the file has another."""
        return {}

    @cached_property
    def _prompted(self) -> dict[tuple[str, str, int], dict[str, Reply | None]]:
        found: dict[tuple[str, str, int], dict[str, Reply | None]] = {}
        for place, cells in self._table:
            if (prompt := _text(cells.get("prompt"))) and _plain(cells.get("id")):
                benchmark, id, repeat = key = _key(place, cells)
                row = self._rows.get(key)
                # A blank row may stand beside one that was filled in without its prompt.
                is_its_own = row and (not row.prompt or _words(row.prompt) == _words(prompt))
                by_id = found.setdefault((benchmark, _words(prompt), repeat), {})
                by_id[id] = row.reply if row and is_its_own else None
        return found

    @cached_property
    def _table(self) -> Sequence[tuple[str, Mapping[str, Any]]]:
        settings = self.settings
        return self.workspace.read_table(
            self.path,
            _COLUMNS,
            chosen=settings.columns,
            sheet=settings.sheet,
            encoding=settings.encoding,
        )

    @cached_property
    def _rows(self) -> dict[tuple[str, str, int], _Row]:
        rows: dict[tuple[str, str, int], _Row] = {}
        table = self._table
        if table and not any("reply" in cells for _, cells in table):
            raise ModelUnusable(
                f"{self.settings.file} has no column `reply`. It needs benchmark, id and reply, "
                "as `evalsite prompts` writes them. Or name its own in the model's entry: "
                'columns = { reply = "its name" }.'
            )
        for place, cells in table:
            # A blank cell is a reply still to be collected, not an empty reply.
            if cells.get("reply") is None and not cells.get("finish_reason"):
                continue
            key = _key(place, cells)
            row = _Row(place, _reply(place, cells), _text(cells.get("prompt")) or None)
            first = rows.setdefault(key, row)
            if first.reply != row.reply:
                raise ModelUnusable(
                    f"{place}: a second, different reply to question {key[1]!r} (the first: "
                    f"{first.place}). Remove one, or number them from 0 in a column `repeat`."
                )
        return rows


def as_one_prompt(messages: list[Message]) -> str:
    """A conversation as the one text that a person pastes into a chat page."""
    return "\n\n".join(message["content"] for message in messages)


def _key(place: str, cells: Mapping[str, Any]) -> tuple[str, str, int]:
    question_id = _plain(cells.get("id"))
    if not question_id:
        raise ModelUnusable(f"{place}: no `id`. Use the ids that `evalsite prompts` gives.")
    repeat = _plain(cells.get("repeat")) or "0"
    if not repeat.isdecimal():
        raise ModelUnusable(f"{place}: `repeat` is {repeat!r}. Number the repeats 0, 1, 2.")
    return _plain(cells.get("benchmark")), question_id, int(repeat)


def _reply(place: str, cells: Mapping[str, Any]) -> Reply:
    if isinstance(cells.get("reply"), list | dict):
        raise ModelUnusable(f"{place}: `reply` is not text. Give the model's words as a string.")
    stated = _text(cells.get("finish_reason")).strip().lower() or "stop"
    finish_reason = _OWN_FINISH_REASONS.get(stated) or read_finish_reason(stated)
    if finish_reason is None or "call" in stated or "tool" in stated:
        raise ModelUnusable(
            f"{place}: unknown `finish_reason` {stated!r}. Use stop, length, refused or too_long, "
            "or remove the row if the request failed."
        )
    return Reply(_text(cells.get("reply")), finish_reason)


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return "" if cell is None else str(cell)


def _plain(cell: Any) -> str:
    """A name or number without what a trip through a spreadsheet adds: 7.0 is 7, and '=a is =a."""
    return re.sub(r"^'(?=[-+=@])|^(\d+)\.0$", r"\1", _text(cell).strip())


def _words(prompt: str) -> str:
    # Spreadsheets change line ends, and `evalsite prompts` guards formulas with an apostrophe.
    return " ".join(prompt.lstrip("'").split())
