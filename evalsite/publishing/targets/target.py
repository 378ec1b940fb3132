"""The interface that every publish target implements."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

NOTHING_IS_LOST = "Nothing is lost. Once that is fixed, `evalsite publish` sends the same release."


@dataclass(frozen=True)
class Delivery:
    """The files to write, remove and keep at a target in one publish."""

    folder: Path  # the built site
    files: dict[str, Path]  # where each file to write is, by its path at the target
    removals: list[str]
    kept: list[str]  # the files that earlier publishes sent, and that stay as they are
    message: str


class Target(ABC):
    """A place that a site is published to."""

    name: str  # for messages, so without a login
    # Whether an overwritten file is lost. A git branch keeps it in its history.
    forgets: bool
    may_rewrite_html = False  # whether a page that is read back may differ from the one sent
    files: Collection[str]  # the paths that it held when it was opened, as far as it can tell

    @abstractmethod
    def read(self, path: str) -> bytes:
        """Read one of the target's `files`."""

    def read_each(self, paths: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the path and content of each of these `files` of the target."""
        return ((path, self.read(path)) for path in paths)

    def prepare(self, delivery: Delivery) -> None:  # noqa: B027
        """Raise if the delivery would lose published files. Called before a release is frozen."""

    @abstractmethod
    def upload(self, delivery: Delivery) -> bool:
        """Apply the delivery. Returns False if the target was up to date already."""
