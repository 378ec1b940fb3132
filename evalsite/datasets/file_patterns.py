"""Finding the question files that a pattern such as "questions/*.csv" names."""

import re
from collections.abc import Collection
from itertools import takewhile
from pathlib import Path

from evalsite.errors import EvalsiteError
from evalsite.tabular.reader import TABLE_SUFFIX
from evalsite.util.files import is_pattern, shown_path

_STARS_IN_A_NAME = re.compile(r"(?<=[^/*])\*{2,}|\*{2,}(?=[^/])")
# Hidden files, the lock file of a workbook that is open in Excel, and what `refresh` writes.
_NO_QUESTION_FILE = re.compile(r"\..*|~\$.*|.*-edition-[0-9]+\.jsonl")


def fixed_folder(pattern: Path) -> Path:
    """The part of a pattern before its first wildcard."""
    return Path(*takewhile(lambda part: not is_pattern(part), pattern.parts))


def published_pattern(pattern: Path) -> str:
    """A pattern as the site shows it: from the last folder before its first wildcard on."""
    # One folder is kept, so that the pattern does not match a recipe's other files.
    folder = fixed_folder(pattern)
    inside = folder.name if folder.name not in ("", "..", "~") else "questions"
    return (inside / pattern.relative_to(folder)).as_posix()


def matching(root: Path, pattern: Path) -> list[Path]:
    """The files that a pattern matches, in a fixed order. A plain path gives itself."""
    pattern = pattern.expanduser()
    if not is_pattern(pattern) or (root / pattern).is_file():
        return [root / pattern]
    folder = fixed_folder(pattern)
    # Brackets are part of many file names, and of few patterns.
    inside = pattern.relative_to(folder).as_posix().replace("[", "[[]")
    inside = _STARS_IN_A_NAME.sub("*", inside + "/*" * (pattern.name == "**"))
    takes_any_suffix = pattern.name.endswith("*")
    return [
        path
        for path in sorted(set((root / folder).glob(inside)), key=Path.as_posix)
        if path.is_file()
        and not any(map(_NO_QUESTION_FILE.fullmatch, path.relative_to(root / folder).parts))
        and (TABLE_SUFFIX.search(path.name) or not takes_any_suffix)
    ]


def by_category(root: Path, pattern: Path, others: Collection[Path] = ()) -> dict[str, Path]:
    """The files that a pattern matches, without `others`, by the category that each one is.

    A category is its file's path from the first wildcard on, without the extension. A file name
    that the pattern spells out, as in "data/*/test.csv", is no part of it.
    """
    folder, found = root / fixed_folder(pattern.expanduser()), dict[str, Path]()
    for path in (path for path in matching(root, pattern) if path not in others):
        inner = path.relative_to(folder)
        if inner.parent.parts and not is_pattern(pattern.name):
            category = inner.parent.as_posix()
        else:
            category = TABLE_SUFFIX.sub("", inner.as_posix())
        if found.setdefault(category, path) != path:
            raise EvalsiteError(
                f"{shown_path(found[category])} and {shown_path(path)} would both be the category "
                f"{category!r}. Remove or rename one."
            )
    if not found:
        raise EvalsiteError(
            f"no file matches {shown_path(root / pattern.expanduser())}. Add one, or correct the "
            "pattern. It starts from the folder of evalsite.toml."
        )
    return found
