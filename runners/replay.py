"""The replay runner: reads replies from a table, for a model that has only a chat page."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import field_validator

from runners.api.chat_completions import read_finish_reason
from runners.base import Runner, RunnerSettings, Workspace
from runners.conversation import FinishReason, Message, Reply, Request, Tool, ToolCall
from runners.errors import ModelUnusable, ReplyMissing
from runners.openai_form import read_tools, to_openai, tool_calls_in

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
    "tools": (),
    "tool_calls": ("tool_call", "function_calls", "function_call", "工具调用"),
}
_CALL_KEYS = {"id", "type", "index", "name"}
_CALLS_EXAMPLE = '[{"name": "get_time", "arguments": {"city": "Oslo"}}]'
_FROM_SPREADSHEET = re.compile(r"(?s)'([-+=@].*)|(\d+)\.0")

_Key = tuple[str, str, int]  # benchmark, id and repeat
RowName = tuple[str, int]  # an id, and which of the rows without a prompt that have it


class ReplaySettings(RunnerSettings):
    """The keys of a model's entry for the replay runner."""

    file: Path
    """The [table of replies](guides/apis.md#the-replay-runner)."""
    sheet: str | None = None
    """The [sheet](reference/file-formats.md#workbooks) to read, if the file is a workbook."""
    encoding: str | None = None
    """The file's [encoding](reference/file-formats.md#encodings), such as `"big5"`. Default: a
    guess."""
    columns: dict[str, str] = {}
    """The file's [own names](reference/file-formats.md#other-column-names) for the columns."""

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
    """A row of the replay file that holds a reply."""

    place: str
    reply: Reply
    prompt: str | None
    tools: list[Tool] | None = None  # those that the model was offered, if the row says
    calls_error: str | None = None  # why its cell `tool_calls` cannot be read

    def fits(self, request: Request) -> bool:
        """Whether it was collected with the request's tools, as far as it says."""
        return not (self.tools and request.tools) or self.tools == list(request.tools)


class ReplayRunner(Runner[ReplaySettings]):
    """Answers each request with a row of a file, matched by its prompt or else by its id."""

    Settings = ReplaySettings
    access = "web"
    submitted = True
    takes_tools = True

    def __init__(self, model: str, settings: ReplaySettings, workspace: Workspace) -> None:
        super().__init__(model, settings, workspace)
        # By benchmark: the current question id of each row that has moved, and the inverse.
        self._moved: dict[str, Mapping[RowName, str | None]] = {}
        self._arrived: dict[str, dict[str, RowName]] = {}

    @property
    def path(self) -> Path:
        return self.workspace.path_of(self.settings.file)

    def replies_by_id(self, benchmark: str) -> dict[str, list[Reply]]:
        """The first repeat's replies by question id, from the rows that have no prompt."""
        found: dict[str, list[Reply]] = {}
        for (_, id, _), rows in self._unprompted_of(benchmark):
            found.setdefault(id, [row.reply for row in rows])
        return found

    def renumber(self, benchmark: str, moved: Mapping[RowName, str | None]) -> None:
        """Map rows without a prompt to their questions' new ids (None if a question is gone).

        Raises if two different replies to one question remain.
        """
        self._moved[benchmark] = moved
        self._arrived[benchmark] = {to: name for name, to in moved.items() if to}
        first: dict[tuple[str, str], list[_Row]] = {}
        for (name, id, _), rows in self._unprompted_of(benchmark):
            meant: dict[str | None, _Row] = {}
            for n, row in enumerate(rows):
                _check_same(meant.setdefault(moved.get((id, n), id), row), row, id)
            # Where only some repeats have a second row, it must come after the one that moved.
            others = first.setdefault((name, id), rows)
            if len(others) != len(rows) and (id, 0) not in moved:
                longer = max(others, rows, key=len)
                _check_same(longer[0], longer[-1], id)

    def identity(self) -> dict[str, Any]:
        # The replies stand in for the weights: a corrected file is read anew, never served stale.
        replies = sorted(
            (key, row.reply.text, row.reply.finish_reason, row.prompt or "")
            + ((ascii(row.reply.tool_calls),) if row.reply.tool_calls else ())
            for key, rows in self._rows.items()
            for n, row in enumerate(rows)
            if all(row.reply != earlier.reply for earlier in rows[:n])
        )
        return {"name": self.model, "replies": hashlib.sha256(ascii(replies).encode()).hexdigest()}

    def reply_scope(self, request: Request) -> Any:
        return [request.benchmark, request.question_id]

    async def ask(self, request: Request) -> Reply:
        file = self.settings.file
        if request.turn and request.uses_tools:
            raise ReplyMissing(f"{file} can hold only one reply to each, and they take several")
        row = self._row_for(request)
        if not request.uses_tools:
            # A chat page may call tools of its own on the way to its text.
            if row.reply.tool_calls and not row.reply.text:
                raise ReplyMissing(
                    f"{file} has only tool calls for them, and they offer no tools. Fill in `reply`"
                )
            return replace(row.reply, tool_calls=None)
        if row.calls_error:
            raise ModelUnusable(row.calls_error)
        if not row.fits(request):
            raise ReplyMissing(
                f"their replies in {file} were collected with other tools. Replace those rows, "
                "from `evalsite prompts`"
            )
        if request.tools and not self._states_calls:
            raise ReplyMissing(
                f"they offer tools, and {file} has nothing in a column `tool_calls`. Give each "
                f"reply's calls there, as in {_CALLS_EXAMPLE}, or [] if it made none"
            )
        return row.reply

    def _row_for(self, request: Request) -> _Row:
        file, id = self.settings.file, _plain(request.question_id)
        row = self._unprompted_row(request, id)
        if self._prompted and (rows := self._by_prompt(request)):
            replies = [each and each.reply for each in rows.values()]
            if id not in rows and any(reply != replies[0] for reply in replies):
                raise ReplyMissing(
                    f"several rows of {file} have their prompt, but none has their id. Give those "
                    "rows the ids that `evalsite prompts` prints today"
                )
            if found := rows.get(id, next(iter(rows.values()))):
                beside = self._rows_under(request, id)
                for prompted in beside if row in beside and id in rows else ():
                    if row and prompted.reply == found.reply:
                        _check_same(prompted, row, id)
                return found
            raise ReplyMissing(f"{file} has no reply to them yet")
        if row:
            return row
        others = self._rows_under(request, id)
        if any(other.prompt for other in others):
            raise ReplyMissing(
                f"the replies in {file} under their ids answer an earlier wording or another "
                "question. Add a row for each, from `evalsite prompts`"
            )
        how = ". Add a row for each under the id that `evalsite prompts` prints today, and leave "
        how += "the other rows as they are"
        raise ReplyMissing(f"{file} has no reply to them yet{how if others else ''}")

    def _rows_under(self, request: Request, id: str) -> list[_Row]:
        own = self._rows.get((_plain(request.benchmark), id, request.repeat))
        return own or self._rows.get(("", id, request.repeat), [])

    def _unprompted_row(self, request: Request, id: str) -> _Row | None:
        """The row without a prompt that answers the question with this current id."""
        arrived = self._arrived.get(request.benchmark, {}).get(id)
        moved = self._moved.get(request.benchmark, {})
        under = arrived[0] if arrived else id
        rows = (row for row in self._rows_under(request, under) if not row.prompt)
        found = [row for n, row in enumerate(rows) if moved.get((under, n), under) == id]
        for row in found:
            _check_same(found[0], row, under)
        return found[0] if found else None

    def _unprompted_of(self, benchmark: str) -> Iterator[tuple[_Key, list[_Row]]]:
        names = ("", _plain(benchmark))
        for key in sorted(self._rows, key=lambda key: (not key[0], key[2])):
            if key[0] in names and (rows := [row for row in self._rows[key] if not row.prompt]):
                yield key, rows

    def _by_prompt(self, request: Request) -> dict[str, _Row | None]:
        """The rows with this request's prompt, by id. A blank row gives None."""
        prompt = _words(as_one_prompt(request.messages))
        for_any, own = (
            self._prompted.get((name, prompt, request.repeat), {})
            for name in ("", _plain(request.benchmark))
        )
        rows = for_any | {id: row or for_any.get(id) for id, row in own.items()}
        # Questions may differ only in their tools.
        return {id: row for id, row in rows.items() if not row or row.fits(request)} or rows

    @cached_property
    def _prompted(self) -> dict[tuple[str, str, int], dict[str, _Row | None]]:
        found: dict[tuple[str, str, int], dict[str, _Row | None]] = {}
        for place, cells in self._table:
            if (prompt := _text(cells.get("prompt"))) and _plain(cells.get("id")):
                benchmark, id, repeat = key = _key(place, cells)
                rows, words = self._rows.get(key, []), _words(prompt)
                own = [row for row in rows if _words(row.prompt or "") == words]
                # A blank row may stand beside one that was filled in without its prompt.
                own = own or [row for row in rows if len(rows) == 1 and not row.prompt]
                by_id = found.setdefault((benchmark, words, repeat), {})
                by_id[id] = own[0] if own else None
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
    def _rows(self) -> dict[_Key, list[_Row]]:
        rows: dict[_Key, list[_Row]] = {}
        table = self._table
        if table and not any("reply" in cells or "tool_calls" in cells for _, cells in table):
            raise ModelUnusable(
                f"{self.settings.file} has no column `reply`. It needs benchmark, id and reply, "
                "as `evalsite prompts` writes them. Or name its own in the model's entry: "
                'columns = { reply = "its name" }.'
            )
        for place, cells in table:
            if not (row := self._read_row(place, cells)):
                continue
            key = _key(place, cells)
            # After a move, one id may stand for two questions.
            for earlier in rows.get(key, []) if row.prompt else ():
                if _words(earlier.prompt or "") == _words(row.prompt or ""):
                    _check_same(earlier, row, key[1])
            rows.setdefault(key, []).append(row)
        return rows

    @cached_property
    def _states_calls(self) -> bool:
        """Whether any row fills in `tool_calls`. Only then does a blank cell mean "no call"."""
        return any(_text(cells.get("tool_calls")).strip() for _, cells in self._table)

    def _read_row(self, place: str, cells: Mapping[str, Any]) -> _Row | None:
        """The reply in a row's cells, or None if it is still to be collected."""
        read_json, calls, tools, error = self.workspace.read_json_cell, [], None, None
        # Only a question with tools minds what these two columns hold.
        if _text(cells.get("tool_calls")).strip():
            try:
                calls = _calls(read_json(cells["tool_calls"], "tool_calls"))
            except ValueError as cause:
                error = f"{place}: {cause}"
        if cells.get("tools"):
            with suppress(ValueError):
                tools = read_tools(read_json(cells["tools"], "tools"))
        if cells.get("reply") is None and not cells.get("finish_reason") and not calls:
            if error:
                raise ModelUnusable(error)
            return None
        reply = _reply(place, cells, calls, has_calls=bool(calls or error))
        return _Row(place, reply, _text(cells.get("prompt")) or None, tools, error)


def _check_same(first: _Row, second: _Row, id: str) -> None:
    if first.reply != second.reply:
        raise ModelUnusable(
            f"{second.place}: a second, different reply to question {id!r} (the first: "
            f"{first.place}). Remove one, or number them from 0 in a column `repeat`. If they are "
            "to two questions, since rows have moved, give each its question's `prompt`."
        )


def as_one_prompt(messages: list[Message]) -> str:
    """A conversation as one text, for a person to paste into a chat page."""
    return "\n\n".join(message["content"] for message in messages)


def cells_to_fill(messages: list[Message], tools: Sequence[Tool]) -> dict[str, Any]:
    """A question's cells in a new replay file: what to send, and blanks for what comes back."""
    cells: dict[str, Any] = {"prompt": as_one_prompt(messages), "reply": None}
    if tools or len(messages) > 1:
        cells["messages"] = list(map(to_openai, messages))
    return cells | ({"tools": list(tools), "tool_calls": None} if tools else {})


def _key(place: str, cells: Mapping[str, Any]) -> _Key:
    question_id = _plain(cells.get("id"))
    if not question_id:
        raise ModelUnusable(f"{place}: no `id`. Use the ids that `evalsite prompts` gives.")
    repeat = _plain(cells.get("repeat")) or "0"
    if not repeat.isdecimal():
        raise ModelUnusable(f"{place}: `repeat` is {repeat!r}. Number the repeats 0, 1, 2.")
    return _plain(cells.get("benchmark")), question_id, int(repeat)


def _calls(value: Any) -> list[ToolCall]:
    """The calls in a cell's JSON value: a list, a single call, or an assistant's message."""
    is_message = isinstance(value, dict) and bool({"role", "tool_calls"} & value.keys())
    listed = [value] if isinstance(value, dict) else value
    with suppress(AttributeError, TypeError):
        calls = tool_calls_in(value if is_message else {"tool_calls": listed})
        # Arguments under another name, such as `args`, would be graded as missing.
        has_strays = not is_message and any(
            "arguments" not in (f := each.get("function") or each) and f.keys() - _CALL_KEYS
            for each in listed or ()
        )
        if all(call["name"] for call in calls) and not has_strays:
            return calls
    raise ValueError(f"`tool_calls` must be like {_CALLS_EXAMPLE}, or in OpenAI's form.")


def _reply(
    place: str, cells: Mapping[str, Any], calls: list[ToolCall], *, has_calls: bool
) -> Reply:
    if isinstance(cells.get("reply"), list | dict):
        raise ModelUnusable(f"{place}: `reply` is not text. Give the model's words as a string.")
    stated = _text(cells.get("finish_reason")).strip().lower() or "stop"
    finish_reason = _OWN_FINISH_REASONS.get(stated) or read_finish_reason(stated)
    if "call" in stated or "tool" in stated:
        if not has_calls:
            raise ModelUnusable(
                f"{place}: `finish_reason` is {stated!r}, and `tool_calls` has no call. Give the "
                f"calls there, as in {_CALLS_EXAMPLE}."
            )
        finish_reason = "stop"
    if finish_reason is None:
        raise ModelUnusable(
            f"{place}: unknown `finish_reason` {stated!r}. Use stop, length, refused or too_long, "
            "or remove the row if the request failed."
        )
    return Reply(_text(cells.get("reply")), finish_reason, tool_calls=calls or None)


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return "" if cell is None else str(cell)


def _plain(cell: Any) -> str:
    """A cell's text without what spreadsheets add: 7.0 becomes 7, and '=a becomes =a."""
    text = _text(cell).strip()
    return found[1] or found[2] if (found := _FROM_SPREADSHEET.fullmatch(text)) else text


def _words(prompt: str) -> str:
    # Spreadsheets change line ends, and `evalsite prompts` guards formulas with an apostrophe.
    return " ".join(prompt.lstrip("'").split())
