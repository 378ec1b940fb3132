"""The interface that every runner implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, Protocol

from pydantic import BaseModel, ConfigDict, PositiveInt
from typing_extensions import TypeVar

from runners.conversation import Reply, Request, Sampling

DEFAULT_CONCURRENCY = 16

Access = Literal["api", "web", "weights"]


class TableReader(Protocol):
    def __call__(
        self,
        path: Path,
        columns: Mapping[str, Sequence[str]],
        *,
        chosen: Mapping[str, str] | None,
        sheet: str | None,
        encoding: str | None = None,
    ) -> Sequence[tuple[str, Mapping[str, Any]]]:
        """Each row's place in the file, for messages, and its cells by column.

        `columns` has the wanted ones with their other usual names, and `chosen` the user's.
        """


@dataclass(frozen=True)
class Workspace:
    """What the program around a runner lends it."""

    root: Path  # relative paths in settings start here
    cache: Path
    read_table: TableReader


class RunnerSettings(BaseModel):
    """The keys of a model's entry that its runner reads."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    concurrency: PositiveInt = DEFAULT_CONCURRENCY
    """Requests at once. Default: 16 for each address; for a local engine, full batches."""

    def reply_keys(self) -> dict[str, Any]:
        """The part of the runner's identity that these keys alone give."""
        return {}

    def check_sampling(self, own: Sampling) -> None:
        """Raise ValueError, with the remedy, if the model's own sampling cannot be sent."""


SettingsT = TypeVar("SettingsT", bound=RunnerSettings, default=RunnerSettings)


class Runner(ABC, Generic[SettingsT]):
    """A conversation in, a reply out.

    `identity` is always called. The rest follow only when a reply is missing: `check_setup` and
    `check_service` before any model is asked, then `start`, up to `concurrency` calls of `ask` at
    once, and `stop`. Each raises `ModelUnusable` for what the user must mend.
    """

    Settings: ClassVar[type[RunnerSettings]] = RunnerSettings
    access: ClassVar[Access] = "api"
    # A local runner occupies this machine's accelerator from `start` to `stop`.
    local: ClassVar[bool] = False
    # Someone else collected the replies, so the board cannot vouch for them.
    submitted: ClassVar[bool] = False
    # The keys of its identity that only shape requests, as `sent_besides_messages` shows.
    request_keys: ClassVar[Sequence[str]] = ()

    def __init__(self, model: str, settings: SettingsT, workspace: Workspace) -> None:
        self.model = model
        self.settings = settings
        self.workspace = workspace
        self.gpus: Sequence[int] | None = None  # set before `start`, unless the choice is its own
        self.own_sampling: Sampling = {}  # the entry's, set before any request
        # The keys of sampling that the server has turned out to refuse or ignore.
        self.unheeded_sampling: set[str] = set()

    def identity(self) -> dict[str, Any]:
        """All that decides the replies, as JSON. Stored replies are reused while it is equal.

        It is published, so it holds no path, address or key.
        """
        return {"name": self.model}

    def adapt_sampling(self, of_benchmark: Sampling) -> Sampling:
        """What a benchmark's settings come to for this model. Its own `sampling` goes on top."""
        return of_benchmark

    def sent_besides_messages(self, sampling: Sampling) -> Mapping[str, Any]:
        """What a request says besides its messages. Requests that say the same share a reply."""
        return sampling

    def with_request_keys(
        self, identity: Mapping[str, Any], recorded: Sequence[Mapping[str, Any]]
    ) -> "Runner[Any] | None":
        """A runner with the `request_keys` of a stored identity, or None if that is another model.

        `recorded` has the settings of that identity's runs.
        """
        return self

    def expect_thinking(self) -> None:
        """The model has shown thinking. Some servers then ignore sampling settings."""

    def reply_scope(self, request: Request) -> Any:
        """Whatever in a request decides its reply besides messages, sampling and repeat."""
        return None

    def recorded_settings(self) -> dict[str, Any]:
        """The settings to store with a run, without secrets."""
        return self.settings.model_dump(mode="json", exclude_none=True)

    def recorded_facts(self) -> dict[str, Any]:
        """The model's `Facts` to store with a run, as JSON. None takes back an earlier run's."""
        return {}

    def accelerator_share(self) -> float:
        """How much of the accelerator's memory must be free for it, from 0 to 1."""
        return 0

    def gpus_needed(self) -> int:
        return 0

    def pinned_gpus(self) -> tuple[int, ...]:
        return ()

    def prepare(self) -> None:
        """Fetch what it would fetch when it starts, so that it can start with no network."""

    def check_setup(self) -> None:
        """Check what this machine must provide: keys, packages, programs."""

    async def check_service(self) -> None:
        """Check that the service answers and knows the model, without a chat request."""

    async def start(self) -> str | None:
        """Get ready to answer, and return the engine's name and version if they are known."""
        return None

    @abstractmethod
    async def ask(self, request: Request) -> Reply:
        """Return the model's reply, or raise `RequestFailed` or `ReplyMissing`."""

    def wind_down(self) -> None:
        """Let the requests on their way end, and have those that wait raise `NotSent`."""

    async def stop(self) -> None:
        """Free everything. It is also called after a failed or cancelled `start`."""
