"""The room that a site's parts take, remembered so that a part left out is not made again."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from evalsite.util.files import write_whole


@dataclass(frozen=True)
class Size:
    files: int = 0
    bytes: int = 0

    @classmethod
    def of(cls, files: Iterable[Path]) -> "Size":
        lengths = [file.lstat().st_size for file in files]
        return cls(len(lengths), sum(lengths))

    def __add__(self, other: "Size") -> "Size":
        return Size(self.files + other.files, self.bytes + other.bytes)

    def fits(self, limit: "Size") -> bool:
        return self.files <= limit.files and self.bytes <= limit.bytes


_STORED = TypeAdapter(dict[str, Size])


class Sizes:
    """By a digest of what a part is made from."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._used: dict[str, Size] = {}
        try:
            self._known = _STORED.validate_json(file.read_bytes())
        except (FileNotFoundError, ValidationError):
            self._known = {}

    def __contains__(self, key: str) -> bool:
        return key in self._used or key in self._known

    def get(self, key: str, measure: Callable[[], Size]) -> Size:
        if key not in self._used:
            self._used[key] = self._known.get(key) or measure()
        return self._used[key]

    def save(self) -> None:
        write_whole(self._file, _STORED.dump_json(self._used))
