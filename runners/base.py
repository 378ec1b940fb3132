"""The interface that every runner implements."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, Protocol

from pydantic import BaseModel, ConfigDict, PositiveInt
from typing_extensions import TypeVar

from runners.conversation import Reply, Request, Sampling
from runners.errors import Unsupported

DEFAULT_CONCURRENCY = 16
# The `chat_template` of a base model, in its settings and its identity.
PLAIN_TEMPLATE = "plain"

Access = Literal["api", "web", "weights"]


class TableReader(Protocol):
    """A function that reads a CSV, JSON, Parquet or Excel file for a runner."""

    def __call__(
        self,
        path: Path,
        columns: Mapping[str, Sequence[str]],
        *,
        chosen: Mapping[str, str] | None,
        sheet: str | None,
        encoding: str | None = None,
    ) -> Sequence[tuple[str, Mapping[str, Any]]]:
        """Read a table. Returns each row's place in the file, for messages, and its cells.

        Args:
            path: The file.
            columns: The wanted columns, each with the other names that it commonly has.
            chosen: The user's own names for wanted columns.
            sheet: The sheet of a workbook.
            encoding: The encoding of a text file, or None to detect it.
        """


@dataclass(frozen=True)
class Workspace:
    """The folders and services that evalsite provides to a runner.

    Attributes:
        root: The board's folder. Relative paths in settings start here.
        cache: A folder for files that can be made again, such as logs and file hashes.
        read_table: Reads a table from a file.
        read_json_cell: Gives the JSON value of a table's cell, which its second argument names in
            a `ValueError`.
    """

    root: Path
    cache: Path
    read_table: TableReader
    read_json_cell: Callable[[Any, str], Any] = lambda cell, _: json.loads(cell)

    def path_of(self, setting: str | Path) -> Path:
        """The absolute path that a setting names, which may start at `root` or at ~."""
        # Unlike Path's, this `expanduser` does not raise for the ~name of no user.
        return (self.root / os.path.expanduser(Path(setting))).absolute()  # noqa: PTH111


class RunnerSettings(BaseModel):
    """The keys of a model's entry that its runner reads. Subclass it to add keys, as fields."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    concurrency: PositiveInt = DEFAULT_CONCURRENCY
    """The most requests in flight at once. Default: 16 for each address; for a local engine, enough
    to fill its batches."""

    def identity_fields(self) -> dict[str, Any]:
        """The part of the model's identity that follows from these settings alone."""
        return {}

    def check_sampling(self, own: Sampling) -> None:
        """Raise ValueError, with a remedy, if the entry's `sampling` (`own`) cannot be sent."""


SettingsT = TypeVar("SettingsT", bound=RunnerSettings, default=RunnerSettings)


class Runner(ABC, Generic[SettingsT]):
    """Gets replies from one model. A subclass must implement `ask`; the rest is optional.

    `identity` is called in every run. The other methods are called only when a reply is missing:
    `check_setup` and `check_service` before any model is asked, then `start`, up to `concurrency`
    calls of `ask` at once, and `stop`. Each raises `ModelUnusable` for what the user must fix.

    Args:
        model: The entry's `model`, or else its id.
        settings: The entry's other keys, as an instance of `Settings`.
        workspace: The board's folder and the cache folder.

    Attributes:
        Settings: The subclass of `RunnerSettings` that validates the entry's keys.
        access: How the site says the model was reached: "api", "web" or "weights".
        local: Whether it occupies this machine's GPUs from `start` to `stop`.
        submitted: Whether someone else collected the replies, so the board cannot vouch for them.
        takes_tools: Whether `ask` sends `Request.tools` on. If not, it gets no request with tools.
        request_keys: The keys of its identity that only shape requests. Identities that differ only
            in these share a reply wherever `request_fields` is equal.
        gpus: The GPUs assigned to it before `start`, or None if it chooses for itself.
        own_sampling: The entry's `sampling`, set before any request.
        ignored_sampling: The sampling keys that the server has turned out to refuse or ignore.
    """

    Settings: ClassVar[type[RunnerSettings]] = RunnerSettings
    access: ClassVar[Access] = "api"
    local: ClassVar[bool] = False
    submitted: ClassVar[bool] = False
    takes_tools: ClassVar[bool] = False
    request_keys: ClassVar[Sequence[str]] = ()

    def __init__(self, model: str, settings: SettingsT, workspace: Workspace) -> None:
        self.model = model
        self.settings = settings
        self.workspace = workspace
        self.gpus: Sequence[int] | None = None
        self.own_sampling: Sampling = {}
        self.ignored_sampling: set[str] = set()

    def identity(self) -> dict[str, Any]:
        """Everything that decides the model's replies, as a dict of JSON values.

        Stored replies are reused for as long as it stays equal. It is published, so it must hold no
        path, address or key.
        """
        return {"name": self.model}

    def adapt_sampling(self, benchmark_sampling: Sampling) -> Sampling:
        """Adjust a benchmark's sampling to this model. The entry's `sampling` is applied on top.

        Args:
            benchmark_sampling: The benchmark's settings. Return a copy instead of changing them.
        """
        return benchmark_sampling

    def request_fields(self, sampling: Sampling) -> Mapping[str, Any]:
        """The fields that a request is sent with, apart from its messages.

        Requests with equal messages and fields share a stored reply.

        Args:
            sampling: The request's sampling, after `adapt_sampling` and the entry's own.
        """
        return sampling

    def with_request_keys(
        self, identity: Mapping[str, Any], recorded: Sequence[Mapping[str, Any]]
    ) -> "Runner[Any] | None":
        """A runner that sends requests as a stored identity did, or None if that is another model.

        Args:
            identity: The stored identity, whose `request_keys` the runner is to have.
            recorded: The `recorded_settings` of that identity's runs.
        """
        return self

    def expect_thinking(self) -> None:
        """Note that the model thinks, since some servers then ignore sampling settings."""

    def reply_scope(self, request: Request) -> Any:
        """Extra JSON data for a request's cache key, or None.

        Args:
            request: The request. Its messages, sampling and repeat are in the key already.
        """
        return None

    def recorded_settings(self) -> dict[str, Any]:
        """The settings to store with a run, without secrets."""
        return self.settings.model_dump(mode="json", exclude_none=True)

    def recorded_facts(self) -> dict[str, Any]:
        """The model's `Facts` to store with a run, as JSON. A None withdraws an earlier value."""
        return {}

    def accelerator_share(self) -> float:
        """The share of a GPU's memory that must be free for this model, from 0 to 1."""
        return 0

    def gpus_needed(self) -> int:
        """How many GPUs the model uses."""
        return 0

    def pinned_gpus(self) -> tuple[int, ...]:
        """The GPUs that the model's entry pins it to."""
        return ()

    def prepare(self) -> None:
        """Download whatever `start` would download, so that it can start without a network."""

    def check_setup(self) -> None:
        """Check what this machine must provide: keys, packages, programs."""

    async def check_service(self) -> None:
        """Check that the service answers and knows the model, without a chat request."""

    async def start(self) -> str | None:
        """Get ready to answer. Returns the engine's name and version, if they are known."""
        return None

    @abstractmethod
    async def ask(self, request: Request) -> Reply:
        """Get the model's next reply.

        Args:
            request: The conversation so far, and the sampling settings.

        Raises:
            RequestFailed: This request failed, but others may succeed. The next run asks again.
            ReplyMissing: The reply has not been collected yet.
            ModelUnusable: No request can succeed, so the model is stopped.
            Unsupported: The model or its server takes no tools.
        """

    async def score_continuations(self, request: Request) -> Reply:
        """Get the log-probability of each of a request's `continuations`, as `Reply.logprobs`.

        Args:
            request: Its one message holds the prompt, which is read with no chat template.
        """
        raise Unsupported("its runner gives no log-probabilities")

    def wind_down(self) -> None:
        """Let the requests in flight finish, and make those that wait raise `NotSent`."""

    async def stop(self) -> None:
        """Release all resources. It is also called after a failed or cancelled `start`."""
