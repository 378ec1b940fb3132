"""Other tools' logs, and submissions, recognised by their content."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from evalsite.errors import EvalsiteError
from evalsite.exchange.logs.fields import is_json_object
from evalsite.exchange.logs.files import plain_name, read_head
from evalsite.exchange.logs.logged_run import LoggedRun
from evalsite.exchange.submissions.file_format import AGAIN, is_part_of_submission, is_submission
from evalsite.util.files import shown_path

# The modules of this package that are a `Reader`.
READERS = ["inspect", "lm_eval", "evalscope", "every_eval_ever"]
KNOWN_LOGS = "Inspect, lm-eval, EvalScope or Every Eval Ever"
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)
_LOG_SUFFIXES = (".json", ".jsonl", ".eval")
_ARCHIVE = re.compile(r"\.(zip|tar|tgz|7z|rar|bz2|xz|zst)$")
# What makes a file that no reader knows look like a log.
_RESULTS_PATH = re.compile(r"(results?(?![a-z])[^/]*|/reports/[^/]+/[^/]+)\.json$")
_RESULTS_KEYS = re.compile(rb'"(results|metrics|evaluation_results|eval|run_spec)"\s*:\s*[\[{]')
_ANSWERS_KEYS = re.compile(
    rb'"(doc_id|sample_score|model_output|answer_id|evaluation_id)"\s*:',
)

log = logging.getLogger(__name__)


class Reader(Protocol):
    def recognises(self, file: Path, head: bytes) -> bool:
        """Whether it is a log's main file. `read` finds the others itself."""

    def owns(self, file: Path, other: Path) -> bool:
        """Whether, by its name and place, a file of answers goes with a log's main file."""

    def read(self, file: Path, metrics: Sequence[str]) -> Iterator[LoggedRun]:
        """The first of `metrics` that a task has becomes its score, else the tool's own choice."""


class Log(NamedTuple):
    file: Path
    reader: Reader

    def runs(self, metrics: Sequence[str]) -> Iterator[LoggedRun]:
        return self.reader.read(self.file, metrics)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """The readers take each field to be of the type that its tool writes."""
        try:
            yield
        except _MALFORMED as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else "a field is malformed"
            raise EvalsiteError(
                f"{shown_path(self.file)} or a file that goes with it is damaged, or of a version "
                f"that evalsite cannot read: {cause}. Import it as its tool wrote it, or put its "
                "scores in a table."
            ) from None


class Search:
    """A search of paths for logs. The folder `passed_over` is entered only if it is named."""

    def __init__(
        self, paths: Sequence[Path], passed_over: Path | None = None, *, warns: bool = True
    ) -> None:
        self.problems: list[str] = []  # why files that are logs, or may be, cannot be read
        self._passed_over = passed_over
        self._logs: dict[Path, Log] = {}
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
        if warns:
            self.warn()

    def warn(self) -> None:
        """Of what was passed over. It is an error if that is all."""
        self._warn_of_unread_files()
        self._check_folders(self._empty)

    def _search(self, path: Path) -> bool:
        """Whether a log is at or under the path, be it one that cannot be read."""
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
                if not name.startswith(".") and Path(parent, name).resolve() != self._passed_over
            )
            yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))

    def _examine(self, file: Path) -> bool:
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
            reader = cast(Reader, import_module(f"evalsite.exchange.logs.{module}.reader"))
            if reader.recognises(file, head):
                self._logs[file.resolve()] = Log(file, reader)
                return True
        if name.endswith(".jsonl") and is_part_of_submission(head):
            self.problems.append(
                f"{shown_path(file)} does not start with a submission's header. {AGAIN}"
            )
            return True
        if name.endswith(".eval"):
            self.problems.append(
                f"{shown_path(file)} is damaged, or no log of Inspect. Copy it again, or move it "
                "away."
            )
            return True
        self._note_likeness(file, name, head)
        return False

    def _note_likeness(self, file: Path, name: str, head: bytes) -> None:
        if _ARCHIVE.search(name):
            self._warnings[file] = "it is an archive. Unpack it if it holds logs."
        elif name.endswith(".jsonl") and _ANSWERS_KEYS.search(head):
            self._answers.append(file)
        elif _RESULTS_PATH.search(file.absolute().with_name(name).as_posix()) or (
            name.endswith(_LOG_SUFFIXES) and is_json_object(head) and _RESULTS_KEYS.search(head)
        ):
            self._warnings[file] = (
                f"it looks like results, but is no log of {KNOWN_LOGS} as they write it. "
                "Its scores can be imported as a table."
                if head.strip()
                else "it is empty."
            )

    def _warn_of_unread_files(self) -> None:
        for file in self._answers:
            if not any(each.reader.owns(each.file, file) for each in self.logs):
                self._warnings[file] = "it holds answers, but its run's results were not found."
        for file, doubt in self._warnings.items():
            if file not in self.tables:
                log.warning("Skipped %s: %s", shown_path(file), doubt)

    def _check_folders(self, empty: Sequence[Path]) -> None:
        if empty and not (self.logs or self.submissions or self.problems or self.tables):
            raise EvalsiteError(
                f"{shown_path(empty[0])} holds no log of {KNOWN_LOGS}, and no submission. Name the "
                "folder that the tool wrote to, or the file of a table of scores."
            )
        for folder in empty:
            if not any(file.is_relative_to(folder.resolve().parent) for file in self._logs):
                log.warning("%s holds no log of %s.", shown_path(folder), KNOWN_LOGS)
