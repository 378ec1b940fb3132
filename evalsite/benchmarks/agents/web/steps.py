"""Reading Mind2Web's tasks as steps, each with its best-ranked elements and a cut-down page."""

import json
import pickle
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from evalsite.benchmarks.agents.large_json import entries, text_of
from evalsite.core.bilingual import bilingual
from evalsite.core.hashing import digest
from evalsite.errors import EvalsiteError
from evalsite.util.text import excerpt

STEPS_FORM = "web1"
SEED = 123
ACTIONS_SHOWN = 5

TOP = 10
_NUMBER_FORMATS = {"f2": "e", "f4": "f", "f8": "d", "i4": "i", "i8": "q"}


@dataclass(frozen=True)
class Step:
    """One recorded action of a task, with the page on which it was taken. It is one question."""

    id: str
    task_id: str
    task: str
    earlier: Sequence[str]
    recorded: str  # the right action, in words
    action: str  # its operation, and any value
    page: str = "<html/>"
    candidates: Sequence[str] = ()  # in the order in which they are asked about
    positives: Sequence[str] = ()  # the right ones among them
    flaw: str | None = None


def write_steps(files: Sequence[Path], target: Path) -> None:
    """Write each Mind2Web task's sort key and steps as a line of `target`. `files` are the file
    that ranks each step's candidate elements, and then the task files.
    """
    ranks_file, *task_files = files
    read = partial(_read_task, best_ranked(ranks_file))
    sort_keys = set()
    with target.open("w") as lines:
        for file in task_files:
            for steps in filter(None, entries(file, read)):
                if (sort_key := digest([SEED, steps[0].task_id])) in sort_keys:
                    raise EvalsiteError(
                        f"{file} repeats the task {steps[0].task_id}. Remove one of the copies."
                    )
                sort_keys.add(sort_key)
                print(sort_key, json.dumps(list(map(vars, steps))), file=lines)
        if not sort_keys:
            raise EvalsiteError(f"{task_files[0].parent} holds no task. Download it again.")


def read_sort_keys(file: Path) -> list[str]:
    """The sort keys of all tasks in a file of steps, in order."""
    with file.open() as lines:
        return sorted(line.partition(" ")[0] for line in lines)


def read_steps(file: Path, sort_keys: Sequence[str]) -> Iterator[Step]:
    with file.open() as lines:
        for line in lines:
            sort_key, _, steps = line.partition(" ")
            if sort_key in sort_keys:
                yield from (Step(**step) for step in json.loads(steps))


def _read_task(best: dict[str, set[str]], raw: Any) -> list[Step]:
    task_id = text_of(raw["annotation_id"])
    in_words = list(map(text_of, raw["action_reprs"]))
    steps = []
    for number, (action, recorded) in enumerate(zip(raw["actions"], in_words, strict=True)):
        operation = text_of(action["operation"]["op"])
        value = "" if operation == "CLICK" else text_of(action["operation"]["value"])
        step = Step(
            id=f"{task_id}_{text_of(action['action_uid'])}",
            task_id=task_id,
            task=text_of(raw["confirmed_task"]),
            earlier=in_words[:number][-ACTIONS_SHOWN:],
            recorded=recorded,
            action=f"{operation} {value}".strip(),
        )
        steps.append(_with_page(step, action, best))
    if len({step.id for step in steps}) < len(steps):
        raise ValueError("two of its steps have one action_uid")
    return steps


def _with_page(step: Step, action: Any, best: dict[str, set[str]]) -> Step:
    from evalsite.benchmarks.agents.web.pages import UnreadablePage, cut_down, view

    positives, negatives = (
        {candidate["backend_node_id"] for candidate in action[side]}
        for side in ("pos_candidates", "neg_candidates")
    )
    if positives and step.id not in best:
        raise ValueError(f"the file of ranks lacks its step {step.id}")
    ranked = (positives | negatives) & best.get(step.id, set())
    try:
        page = cut_down(text_of(action["cleaned_html"]), ranked)
    except UnreadablePage as error:
        flaw = bilingual(
            "The page cannot be read: {error:quote}.", "无法读取网页：{error}.", error=error
        )
        return replace(step, flaw=flaw)
    candidates = list(view(page, ranked).choices)
    Random(f"{SEED} {step.id}").shuffle(candidates)
    right = [node for node in candidates if node in positives]
    return replace(step, page=page, candidates=candidates, positives=right)


def best_ranked(file: Path) -> dict[str, set[str]]:
    """For each step, the ids of the elements that Mind2Web's small model ranked highest."""
    try:
        with file.open("rb") as stream:
            whole = json.load(stream) if file.suffix == ".json" else _PlainData(stream).load()
        return {
            step: {node for node, rank in ranks.items() if rank < TOP}
            for step, ranks in whole["ranks"].items()
        }
    except Exception as error:  # a damaged pickle can raise anything
        raise EvalsiteError(
            f"{file} is not a table of ranks ({excerpt(ascii(error), 200)}). Download it again."
        ) from None


class _PlainData(pickle.Unpickler):
    """An unpickler for tables of numbers. It imports nothing, and has stand-ins for a few names."""

    def find_class(self, module: str, name: str) -> Any:
        # Stand-ins are made anew each time, since a pickle can set attributes on them.
        match module, name:
            case "collections", "defaultdict" | "OrderedDict":
                return lambda _factory=None: {}
            case "builtins", "dict" | "float" | "int":
                return None  # only ever named as a defaultdict's factory
            case "numpy", "dtype":
                return lambda code, *_flags: _NumberType(code)
            case "numpy.core.multiarray" | "numpy._core.multiarray", "scalar":
                return lambda kind, content: struct.unpack(kind.format, content)[0]
        raise pickle.UnpicklingError(f"it names {module}.{name}, which is not plain data")


class _NumberType:
    def __init__(self, code: str) -> None:
        self.format = _NUMBER_FORMATS[code]

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.format = (">" if state[1] == ">" else "<") + self.format[-1]
