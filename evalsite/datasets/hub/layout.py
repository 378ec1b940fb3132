"""Which files of a data set on the Hugging Face Hub make up a subset's split.

The `datasets` library cannot be asked instead. It refuses repositories with a script, and on the
branch refs/convert/parquet it joins `dev` with `validation`, and `test_r1` with `test_r2`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from evalsite.datasets.hub.splits import UNSPLIT, Splits, split_word, splits_by_name
from evalsite.errors import EvalsiteError, suggest
from evalsite.tabular.reader import TABLE_SUFFIX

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
    stems = {TABLE_SUFFIX.sub("", file): file for file in sorted(found, key=_is_parquet)}
    return sorted(stems.values())


def _splits(dataset: str, tables: list[str], card: Card, subset: str | None) -> Splits:
    is_converted = _is_converted(tables)
    if card:
        config = _config(dataset, card, subset)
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


def _is_parquet(file: str) -> bool:
    return file.endswith(".parquet")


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


def _config(dataset: str, card: Card, subset: str | None) -> Mapping[str, Any]:
    configs = {str(config.get("config_name", "default")): config for config in card}
    marked = [name for name, config in configs.items() if config.get("default")]
    return configs[_subset(dataset, list(configs), subset, marked)]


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
    """A star stays within a folder, and two cross any number."""
    if not path or not pattern:
        return not path and not pattern
    if pattern[0] == "**":
        return any(_matches(path[n:], pattern[1:]) for n in range(len(path) + 1))
    return fnmatchcase(path[0], pattern[0]) and _matches(path[1:], pattern[1:])


def _in_subset_folder(dataset: str, tables: list[str], subset: str | None) -> list[str]:
    """Without a card's word, a folder that is not named after a split is a subset."""
    by_folder: dict[str, list[str]] = {}
    for file in tables:
        folders = file.removeprefix("data/").split("/")[:-1]
        name = folders[0] if folders and not split_word(folders[0]) else "default"
        by_folder.setdefault(name, []).append(file)
    return by_folder[_subset(dataset, list(by_folder), subset)]
