"""Patterns of checkpoint folders, and the training steps in their names."""

import os
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from glob import escape, glob, has_magic
from pathlib import Path, PurePosixPath
from typing import Self

_NUMBER = r"(\d+(?:\.\d+(?=[kmb]))?)([kmb]?)"
# The surest first: epoch2-step300 is at step 300.
_STEPS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"(?:step|iter|iteration|update)s?[-_=. ]?{_NUMBER}(?![a-z\d])",
        rf"{_NUMBER}[-_]?(?:step|iter)",
        rf"(?:checkpoint|ckpt|epoch)[-_=. ]?{_NUMBER}(?![a-z\d])",
        r"(?:^|[-_=/ ])(\d+)([km]?)(?:$|/)",
    )
]
_FACTORS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}


@dataclass(frozen=True)
class FolderPattern:
    """A glob of checkpoint folders: `run/step-*/hf` gives labels such as `step-100`."""

    before: tuple[str, ...]
    wild: tuple[str, ...]  # from the first part with a wildcard to the last
    after: tuple[str, ...]

    @classmethod
    def read(cls, text: str, root: Path) -> Self | None:
        """Parse a glob. None if it has no wildcards, except in names that exist on disk."""
        parts = PurePosixPath(text).parts
        wild = [
            at
            for at, part in enumerate(parts)
            if has_magic(part) and not os.access(place(root, *parts[: at + 1]), os.F_OK)
        ]
        if not wild:
            return None
        return cls(parts[: wild[0]], parts[wild[0] : wild[-1] + 1], parts[wild[-1] + 1 :])

    def labels(self, root: Path) -> list[str]:
        """The labels of the folders that match, sorted by training step."""
        start = escape(str(place(root, *self.before)))
        found = (Path(each) for each in glob(str(Path(start, *self.wild))))  # noqa: PTH207
        labels = ("/".join(each.parts[-len(self.wild) :]) for each in found if each.is_dir())
        return sorted(labels, key=step_order)

    def matches(self, label: str) -> bool:
        parts = label.split("/")
        # From the end, since only the disk that has it can tell `runs[1]` from a wildcard.
        wild = self.wild[-len(parts) :]
        return len(wild) == len(parts) and all(map(fnmatchcase, parts, wild))

    def folder(self, label: str) -> str:
        parts = label.split("/")
        return str(PurePosixPath(*self.before, *self.wild[: -len(parts)], *parts, *self.after))

    def default_name(self, root: Path) -> str:
        """A name for a sweep without an entry, from the folders around the wildcards."""
        start, root = place(root, *self.before).resolve(), root.resolve()
        is_inside = start.is_relative_to(root)
        parts = start.relative_to(root).parts if is_inside else start.parts[1:][-2:]
        return "-".join(["/".join(parts) or "sweep", *self.after])


def place(root: Path, *parts: str) -> Path:
    return root / os.path.expanduser(Path(*parts))  # noqa: PTH111 (Path's raises for ~nobody)


def step_of(label: str) -> int | None:
    for form in _STEPS:
        if found := form.findall(label):
            number, unit = found[-1]
            return round(float(number[:18]) * _FACTORS[unit.lower()])
    return None


def series_of(label: str) -> str:
    """The training run in a checkpoint's label: `lr1e-4` in `lr1e-4/step-100`."""
    above, _, last = label.rpartition("/")
    return above if step_of(last) is not None or step_of(above) is None else ""


def step_order(label: str) -> tuple[str, bool, int, str]:
    """Sort key for checkpoint labels. One without a step, such as `final`, comes last."""
    step = step_of(label)
    return _naturally(series_of(label)), step is None, step or 0, _naturally(label)


def _naturally(text: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text)
