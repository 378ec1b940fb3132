"""AgentBench's shell tasks, and the scripts that they name."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from evalsite.benchmarks.agents import agentbench
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.errors import EvalsiteError

# These set-ups end in a folder, or export a variable, that dies with their process. The example
# would then count the whole machine, and the right answer would be wrong.
_LOST_CONTEXT = {
    "std-007-bootstrap-00008": "export TARGET_DIR=/root/TA_problem",
    "std-007-bootstrap-00029": "cd /problem_directory",
    "std-007-bootstrap-00039": "cd /test_directory",
    "std-007-bootstrap-00057": "cd /student_directory",
}
# In its set-up, bash takes the number before each `>` for a file descriptor, and fails.
_MISSING_SPACES = "std-004-Q09-00000"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Script:
    """A set-up or checking script, given inline or as a file of AgentBench's repository."""

    language: str = "bash"
    code: str | None = None
    file: str | None = None  # under the environment's folder in the repository

    def text(self) -> str:
        return _download(self.file).read().decode() if self.file else self.code or ""

    @property
    def comparison(self) -> str | None:
        """The TYPE of a script `TYPE-match.py`, which `checks.agree` replaces. Else None."""
        kind, dash, _ = PurePosixPath(self.file or "").name.partition("-match.py")
        return kind if dash else None


@dataclass(frozen=True)
class ShellTask:
    set_up: list[Script]
    start: str | None  # typed into the agent's shell
    match: str | None
    checks: list[Script]
    example: Script | None

    @classmethod
    def of(cls, question: Question) -> "ShellTask":
        folder, row = question.details["scripts"], question.details["task"]
        create, evaluation = row.get("create"), row["evaluation"]
        set_up = create.get("init") if isinstance(create, dict) else None
        example = evaluation.get("example")
        return cls(
            set_up=[_script(entry, folder) for entry in _listed(set_up)],
            start=_script(row["start"], folder).code if row.get("start") else None,
            match=evaluation.get("match"),
            checks=[
                _script(entry or example, folder) for entry in _listed(evaluation.get("check"))
            ],
            example=_script(example, folder) if example else None,
        )

    def files(self) -> list[str]:
        """The script files that an episode of this task needs."""
        scripts = [*self.set_up, *self.checks]
        return [script.file for script in scripts if script.file and not script.comparison]


def downloads(split: str, kind: str) -> list[Download]:
    """The files of a split. `kind` is "data" for the tasks, or "scripts" for their scripts."""
    return [_download(path) for path in _paths(split, kind)]


def questions(split: str) -> Iterator[Question]:
    for path in map(PurePosixPath, _paths(split, "data")):
        group = "dev" if split == "dev" else path.parent.name
        prefix = "dev-001" if split == "dev" else f"std-{group:0>3}"
        for position, row in enumerate(_listed(json.loads(_download(str(path)).read()))):
            name = f"{prefix}-{path.stem}-{position:05}"
            _correct(name, row)
            task = {key: row.get(key) for key in ("create", "start", "evaluation")}
            yield Question(
                id=name,
                text=row["description"],
                reference=_reference(row["evaluation"], f"scripts/{group}"),
                category=group if split == "dev" else f"group-{group}",
                details={"scripts": f"scripts/{group}", "task": task},
            )


def _correct(name: str, row: dict[str, Any]) -> None:
    if context := _LOST_CONTEXT.get(name):
        row["start"] = context
        row["evaluation"]["example"] = f"{context}\n{row['evaluation']['example']}"
    if name == _MISSING_SPACES:
        row["create"]["init"] = row["create"]["init"].replace(">", " >")


def unobtainable(files: Iterable[str], *, may_download: bool) -> set[str]:
    """Download missing scripts if allowed, until one fails. Returns those still missing."""
    missing: set[str] = set()
    for file in sorted(set(files)):
        download = _download(file)
        if download.find():
            download.read()  # a damaged copy is an error, not an absence
        elif not may_download or missing:
            missing.add(file)
        else:
            try:
                download.read()
            except EvalsiteError as error:
                log.warning("Tasks whose scripts are missing are left out: %s", error)
                missing.add(file)
    return missing


@cache
def checksums() -> dict[str, str]:
    listed: dict[str, str] = json.loads(Path(__file__).with_name("files.json").read_bytes())
    return listed


def _download(path: str) -> Download:
    return agentbench.download(f"data/os_interaction/{path}", checksums()[path])


def _paths(split: str, kind: str) -> list[str]:
    of_kind = (path for path in checksums() if path.startswith(kind))
    return [path for path in of_kind if path.startswith(f"{kind}/dev") == (split == "dev")]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _script(entry: str | Mapping[str, str], folder: str) -> Script:
    if isinstance(entry, str):
        return Script(code=entry)
    file = f"{folder}/{entry['file']}" if "file" in entry else None
    return Script(entry.get("language", "bash"), entry.get("code"), file)


def _reference(evaluation: Mapping[str, Any], folder: str) -> str:
    if "match" in evaluation:
        return str(evaluation["match"])
    example = _script(evaluation["example"], folder)
    return (example.code or f"What AgentBench's {example.file} does.").strip()
