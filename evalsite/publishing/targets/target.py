"""What every target does."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

NOTHING_IS_LOST = "Nothing is lost. Once that is mended, `evalsite publish` sends the same release."


@dataclass(frozen=True)
class Delivery:
    folder: Path  # the built site
    files: dict[str, Path]  # where each file to write is, by its path at the target
    removals: list[str]
    kept: list[str]  # the files that earlier publishes sent, and that stay as they are
    message: str


class Target(ABC):
    name: str  # for messages, so without a login
    # Whether a file that is overwritten there cannot be had back.
    forgets: bool
    may_rewrite_html = False  # whether a page that is read back may differ from the one sent
    files: Collection[str]  # the paths that it held when it was opened, as far as it can tell

    @abstractmethod
    def read(self, path: str) -> bytes:
        """One of `files`."""

    def read_each(self, paths: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Many of `files`, each with its path."""
        return ((path, self.read(path)) for path in paths)

    def prepare(self, delivery: Delivery) -> None:  # noqa: B027
        """Raise if the delivery would lose something. It is called before a release is frozen."""

    @abstractmethod
    def upload(self, delivery: Delivery) -> bool:
        """False if it had all that already."""
