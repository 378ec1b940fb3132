"""The splits of a data set on the Hugging Face Hub, and the names that choose one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evalsite.errors import EvalsiteError, suggest
from evalsite.tabular.reader import TABLE_SUFFIX

UNSPLIT = "train"  # as the Hub calls files that name no split

# The words that the `datasets` library looks for, each with the split that it makes of them.
_USUAL_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
_SHARD = re.compile(r"(\w+)-\d{5}-of-\d{5}.*")
# Older converted branches have names like anli-test_r1-00000-of-00002.
_WITHOUT_PREFIX = re.compile(r".*?-(\w+)(?:-\d+-of-\d+)?$")
_NUMBERING = re.compile(r"(?i)[-_. ]?(?:part|shard)?[-_]?\d+$")


@dataclass(frozen=True)
class Splits:
    """A subset's files by split."""

    named: Mapping[str, list[str]]
    # What `split` may choose besides, such as one file by its name.
    parts: Mapping[str, list[str]] = field(default_factory=dict)

    def default(self, dataset: str) -> str:
        if len(self.named) > 1 and not self._own_name("test"):
            raise EvalsiteError(
                f"{dataset} has several splits. Set `split`: {', '.join(self.named)}."
            )
        return self._own_name("test") or next(iter(self.named), UNSPLIT)

    def files(self, dataset: str, split: str) -> list[str]:
        if name := self._own_name(split):
            return self.named[name]
        if self.named and split not in self.parts:
            raise EvalsiteError(f"{dataset} has no split {split!r}. {suggest(split, self.named)}")
        return self.parts.get(split, [])

    def _own_name(self, split: str) -> str | None:
        """`validation` also stands for `dev` or `val`, where only one of them is there."""
        if split in self.named:
            return split
        alike = [name for name in self.named if _USUAL_NAMES.get(name) == split]
        return alike[0] if len(alike) == 1 else None


def split_word(name: str) -> str | None:
    """The word in a file's or folder's name that makes it part of a split, such as `dev`."""
    return next((word for word in re.split(r"[-._ \d]+", name) if word in _USUAL_NAMES), None)


def splits_by_name(tables: Sequence[str]) -> Splits:
    """The splits that the names of files and folders show, where no card declares any."""
    by_word: dict[str, dict[str, list[str]]] = {}
    parts: dict[str, list[str]] = {}
    for file in tables:
        name, word = _name_and_word(file)
        for part in {name, _WITHOUT_PREFIX.sub(r"\1", name)}:
            parts.setdefault(part, []).append(file)
        if word:
            plain = word if _NUMBERING.sub("", name) == word else name
            by_word.setdefault(word, {}).setdefault(plain, []).append(file)
    named: dict[str, list[str]] = {}
    for word, by_name in by_word.items():
        # Beside `train`, `auxiliary_train` is another split. Alone, `a_test` and `b_test` are one.
        joined = [file for files in by_name.values() for file in files]
        named |= by_name if word in by_name else {word: joined}
    return Splits(named or ({UNSPLIT: list(tables)} if tables else {}), parts)


def _name_and_word(file: str) -> tuple[str, str | None]:
    """The folder's or file's name that tells a file's split, and the split that it tells."""
    *folders, stem = TABLE_SUFFIX.sub("", file).split("/")
    if shard := _SHARD.fullmatch(stem):
        return shard[1], shard[1]
    name = next(filter(split_word, folders), stem)
    return name, split_word(name)
