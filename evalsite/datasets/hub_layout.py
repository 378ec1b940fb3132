"""Choosing the files of a Hugging Face Hub dataset that make up one subset's split.

The `datasets` library cannot be asked instead. It refuses repositories with a script, and on the
branch refs/convert/parquet it joins `dev` with `validation`, and `test_r1` with `test_r2`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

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
    """The file names of each split (train, test...) of one subset of a Hub dataset."""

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
        if split in self.named:
            return split
        alike = [name for name in self.named if _USUAL_NAMES.get(name) == split]
        return alike[0] if len(alike) == 1 else None


def split_word(name: str) -> str | None:
    """The word in a file's or folder's name that makes it part of a split, such as `dev`."""
    return next((word for word in re.split(r"[-._ \d]+", name) if word in _USUAL_NAMES), None)


def splits_by_name(tables: Sequence[str]) -> Splits:
    """Infer the splits from the names of files and folders, where no dataset card declares any."""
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
    """The folder or file name that shows a file's split, and the split word in that name."""
    *folders, stem = TABLE_SUFFIX.sub("", file).split("/")
    if shard := _SHARD.fullmatch(stem):
        return shard[1], shard[1]
    name = next(filter(split_word, folders), stem)
    return name, split_word(name)


# As the Hub's viewer writes the branch refs/convert/parquet. A split's own name has no hyphen.
_CONVERTED = re.compile(
    r"(?P<subset>[^/]+)/(?P<partial>partial-)?(?P<split>[\w.]+)(?:-part\d+)?/\d{4}\.parquet"
)
_NOT_DATA = {"config.json", "dataset_info.json", "dataset_infos.json", "dataset_dict.json"}
# Beside a script or an archive, these describe the rows and are not the rows.
_DESCRIBES = re.compile(r"(?i)(?:meta|metadata|manifest|croissant|info|state)\.\w+")
_ELSEWHERE = (".py", ".arrow", ".zip", ".tar", ".tar.gz", ".tgz")
_USE_CONVERTED = (
    "If its page has the branch refs/convert/parquet, set `revision` to a commit of that. "
    "Otherwise save its rows as a table, and name that in `file`."
)

Card = Sequence[Mapping[str, Any]]  # its `configs`


def files_of_split(
    dataset: str, files: Iterable[str], card: Card, subset: str | None, split: str | None
) -> list[str]:
    """Pick a split's files from a repository's listing, by its card's `configs` or by name.

    Raises `EvalsiteError` if `subset` or `split` is unknown, or is needed and not given.
    """
    listed = sorted(files)
    tables = _tables(listed)
    if not tables:
        raise EvalsiteError(_without_tables(dataset, listed))
    splits = _splits(dataset, tables, card, subset)
    split = split or splits.default(dataset)
    if not (found := splits.files(dataset, split)):
        raise EvalsiteError(
            f"{dataset} has no CSV, JSON, xlsx or Parquet file for the split {split!r}. "
            "Choose another, or save it as one of those and name that in `file`."
        )
    if any((path := _CONVERTED.fullmatch(file)) and path["partial"] for file in found):
        raise EvalsiteError(
            f"the Hub has converted only a part of the split {split!r} of {dataset}. Save the rows "
            "that you need as a table, and name that in `file`."
        )
    # Some publish the same rows in several formats.
    parquet_last = sorted(found, key=lambda file: file.endswith(".parquet"))
    return sorted({TABLE_SUFFIX.sub("", file): file for file in parquet_last}.values())


def _splits(dataset: str, tables: list[str], card: Card, subset: str | None) -> Splits:
    is_converted = _is_converted(tables)
    if card:
        configs = {str(config.get("config_name", "default")): config for config in card}
        marked = [name for name, config in configs.items() if config.get("default")]
        config = configs[_subset(dataset, list(configs), subset, marked)]
        declared = _declared_splits(config, tables)
        # The converted branch may have kept a card that lists the main one's files.
        if not is_converted or (config.get("data_files") and any(declared.named.values())):
            return declared
        subset = subset or config.get("config_name")
    if is_converted:
        return _converted_splits(dataset, tables, subset)
    return splits_by_name(_in_subset_folder(dataset, tables, subset))


def _tables(files: Sequence[str]) -> list[str]:
    has_rows_elsewhere = any(file.endswith(_ELSEWHERE) for file in files)
    return [
        str(path)
        for path in map(PurePosixPath, files)
        if TABLE_SUFFIX.search(path.name)
        and path.name not in _NOT_DATA
        and not any(part.startswith((".", "__")) for part in path.parts)
        and not (has_rows_elsewhere and _DESCRIBES.fullmatch(path.name))
    ]


def _without_tables(dataset: str, files: Sequence[str]) -> str:
    if any(file.endswith(".arrow") for file in files):
        problem = "has only Arrow files, as `save_to_disk` writes them"
    elif any(file.endswith(".py") for file in files):
        problem = "has only a loading script, which evalsite never runs"
    else:
        problem = "has no CSV, JSON, xlsx or Parquet file of rows"
    return f"{dataset} {problem}. {_USE_CONVERTED}"


def _is_converted(tables: Sequence[str]) -> bool:
    paths = [_CONVERTED.fullmatch(file) for file in tables]
    # In test/en/0000.parquet, the split comes first.
    return all(paths) and (
        any(split_word(path["split"]) for path in paths if path)
        or not all(split_word(path["subset"]) for path in paths if path)
    )


def _converted_splits(dataset: str, tables: Sequence[str], subset: str | None) -> Splits:
    subsets: dict[str, dict[str, list[str]]] = {}
    for path in filter(None, map(_CONVERTED.fullmatch, tables)):
        subsets.setdefault(path["subset"], {}).setdefault(path["split"], []).append(path[0])
    return Splits(subsets[_subset(dataset, list(subsets), subset)])


def _subset(dataset: str, names: list[str], subset: str | None, marked: Sequence[str] = ()) -> str:
    usual = marked or (["default"] if "default" in names else names)
    if subset is None and len(usual) > 1:
        raise EvalsiteError(f"{dataset} has several subsets. Set `subset`: {', '.join(names)}.")
    if subset is not None and subset not in names:
        remedy = suggest(subset, names) or "Remove `subset`."
        raise EvalsiteError(f"{dataset} has no subset {subset!r}. {remedy}")
    return subset or usual[0]


def _declared_splits(config: Mapping[str, Any], tables: list[str]) -> Splits:
    folder, declared = PurePosixPath(config.get("data_dir") or ""), config.get("data_files")

    def matching(patterns: str | list[str]) -> list[str]:
        each = [patterns] if isinstance(patterns, str) else patterns
        wanted = [(folder / pattern).parts for pattern in each]
        return [f for f in tables if any(_matches(f.split("/"), parts) for parts in wanted)]

    if not declared:
        return splits_by_name(matching("**"))
    if isinstance(declared, list) and isinstance(declared[0], dict):
        declared = {each["split"]: each["path"] for each in declared}
    if isinstance(declared, dict):
        return Splits({str(split): matching(patterns) for split, patterns in declared.items()})
    return Splits({UNSPLIT: matching(declared)})


def _matches(path: Sequence[str], pattern: Sequence[str]) -> bool:
    """Match path parts against a glob, in which `*` stays within a folder and `**` crosses any."""
    if not path or not pattern:
        return not path and not pattern
    if pattern[0] == "**":
        return any(_matches(path[n:], pattern[1:]) for n in range(len(path) + 1))
    return fnmatchcase(path[0], pattern[0]) and _matches(path[1:], pattern[1:])


def _in_subset_folder(dataset: str, tables: list[str], subset: str | None) -> list[str]:
    """A subset's files if no dataset card declares any: top folders, except splits, are subsets."""
    by_folder: dict[str, list[str]] = {}
    for file in tables:
        folders = file.removeprefix("data/").split("/")[:-1]
        name = folders[0] if folders and not split_word(folders[0]) else "default"
        by_folder.setdefault(name, []).append(file)
    return by_folder[_subset(dataset, list(by_folder), subset)]
