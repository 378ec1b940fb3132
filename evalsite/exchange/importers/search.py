"""Finding logs, submissions and tables among the paths given to `import`, by their content."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from evalsite.errors import EvalsiteError
from evalsite.exchange.logs.fields import is_json_object
from evalsite.exchange.logs.files import plain_name, read_head
from evalsite.exchange.logs.logged_run import LoggedRun
from evalsite.exchange.submissions.file_format import REEXPORT, is_part_of_submission, is_submission
from evalsite.util.files import shown_path

# The packages in `exchange.logs`. Each has a module `reader`, which is a `LogReader`.
READERS = ["inspect", "lm_eval", "evalscope", "every_eval_ever"]
KNOWN_LOGS = "Inspect, lm-eval, EvalScope or Every Eval Ever"
_LOG_SUFFIXES = (".json", ".jsonl", ".eval")
_ARCHIVE = re.compile(r"\.(zip|tar|tgz|7z|rar|bz2|xz|zst)$")
# Signs that a file holds results or answers, although no reader recognises it.
_RESULTS_PATH = re.compile(r"(results?(?![a-z])[^/]*|/reports/[^/]+/[^/]+)\.json$")
_RESULTS_KEYS = re.compile(rb'"(results|metrics|evaluation_results|eval|run_spec)"\s*:\s*[\[{]')
_ANSWERS_KEYS = re.compile(rb'"(doc_id|sample_score|model_output|answer_id|evaluation_id)"\s*:')

log = logging.getLogger(__name__)


class LogReader(Protocol):
    """The functions that each tool's `reader` module provides."""

    def recognises(self, file: Path, head: bytes) -> bool:
        """Whether a file, given its first bytes, is the main file of a log of this tool."""

    def owns(self, file: Path, other: Path) -> bool:
        """Whether the answers file `other` belongs to the log `file`, by its name and folder."""

    def read(self, file: Path, wanted: Sequence[str]) -> Iterator[LoggedRun]:
        """The runs in the log that has this main file.

        A task's score is the first of the `wanted` metrics that it has, or else the tool's choice.
        """


class LogFile(NamedTuple):
    file: Path
    reader: LogReader


class PathSearch:
    """Sorts the files at some paths into `logs`, `submissions` and `tables`.

    Folders are searched at any depth. `skipped_folder` is entered only if it is one of the paths.
    """

    def __init__(self, paths: Sequence[Path], skipped_folder: Path | None = None) -> None:
        self.problems: list[str] = []  # why files that are logs, or may be, cannot be read
        self._skipped_folder = skipped_folder
        self._logs: dict[Path, LogFile] = {}
        self._submissions: dict[Path, Path] = {}
        self._answers: list[Path] = []
        self._warnings: dict[Path, str] = {}
        others = [path for path in paths if not self._search(path)]
        self.logs = list(self._logs.values())
        self.submissions = list(self._submissions.values())
        # `import run/*` also names the files and folders that lie beside a log's main file.
        folders = {file.parent for file in self._logs}
        self.tables = [
            path
            for path in others
            if not path.is_dir()
            and not (plain_name(path).endswith(".jsonl") and path.resolve().parent in folders)
            and not (self.submissions and path.suffix == ".md")
        ]
        self._empty = [path for path in others if path.is_dir()]

    def warn(self) -> None:
        """Warn about skipped files and folders. Raise an error if there is nothing to import."""
        for file in self._answers:
            if not any(each.reader.owns(each.file, file) for each in self.logs):
                self._warnings[file] = "it holds answers, but its run's results were not found."
        for file, reason in self._warnings.items():
            if file not in self.tables:
                log.warning("Skipped %s: %s", shown_path(file), reason)
        if self._empty and not (self.logs or self.submissions or self.problems or self.tables):
            raise EvalsiteError(
                f"{shown_path(self._empty[0])} holds no log of {KNOWN_LOGS}, and no submission. "
                "Name the folder that the tool wrote to, or the file of a table of scores."
            )
        for folder in self._empty:
            if not any(file.is_relative_to(folder.resolve().parent) for file in self._logs):
                log.warning("%s holds no log of %s.", shown_path(folder), KNOWN_LOGS)

    def _search(self, path: Path) -> bool:
        files = self._files_under(path) if path.is_dir() else [path]
        return sum(map(self._examine, files)) > 0

    def _files_under(self, folder: Path) -> Iterator[Path]:
        def note(error: OSError) -> None:
            name = shown_path(Path(error.filename))
            self.problems.append(f"{name} cannot be searched: {error.strerror}.")

        for parent, folders, names in os.walk(folder, onerror=note):
            folders[:] = sorted(
                name
                for name in folders
                if not name.startswith(".") and Path(parent, name).resolve() != self._skipped_folder
            )
            yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))

    def _examine(self, file: Path) -> bool:
        """Classify a file. Returns whether it is a log or submission, even a damaged one."""
        if not (file.is_file() or (file.is_symlink() and not file.exists())):
            return False
        name = plain_name(file)
        try:
            head = read_head(file)
        except EvalsiteError as problem:
            if is_log := name.endswith(_LOG_SUFFIXES):
                self.problems.append(str(problem))
            return is_log
        if is_submission(head):
            self._submissions[file.resolve()] = file
            return True
        for module in READERS:
            reader = cast(LogReader, import_module(f"evalsite.exchange.logs.{module}.reader"))
            if reader.recognises(file, head):
                self._logs[file.resolve()] = LogFile(file, reader)
                return True
        if name.endswith(".jsonl") and is_part_of_submission(head):
            self.problems.append(
                f"{shown_path(file)} does not start with a submission's header. {REEXPORT}"
            )
            return True
        if name.endswith(".eval"):
            self.problems.append(
                f"{shown_path(file)} is damaged, or is not a log of Inspect. Copy it again, or "
                "move it away."
            )
            return True
        self._note_lookalike(file, name, head)
        return False

    def _note_lookalike(self, file: Path, name: str, head: bytes) -> None:
        """Note a file that no reader knows but that may hold results, to warn about it."""
        if _ARCHIVE.search(name):
            self._warnings[file] = "it is an archive. Unpack it if it holds logs."
        elif name.endswith(".jsonl") and _ANSWERS_KEYS.search(head):
            self._answers.append(file)
        elif _RESULTS_PATH.search(file.absolute().with_name(name).as_posix()) or (
            name.endswith(_LOG_SUFFIXES) and is_json_object(head) and _RESULTS_KEYS.search(head)
        ):
            self._warnings[file] = (
                f"it looks like results, but is not a log of {KNOWN_LOGS} as they write it. "
                "Its scores can be imported as a table."
                if head.strip()
                else "it is empty."
            )
