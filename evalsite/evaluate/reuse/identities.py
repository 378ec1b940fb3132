"""The identities under which one model's replies are stored: its former ids and other settings.

An identity's hash holds the id and the settings as written, and stored hashes never change. So a
model goes on under a stored identity where one fits, and borrows replies from the others.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from evalsite.config.models import ModelConfig
from evalsite.core.hashing import digest
from evalsite.grading.judge import JUDGE_SAMPLING
from evalsite.grading.replies.thinking import may_get_room
from evalsite.store.database import Database
from evalsite.store.results import replies, reuse
from evalsite.store.results.records import Run
from evalsite.store.schema.tables import ModelRow
from runners import Runner, Sampling
from runners.secrets import without_secrets

_ANY_LIMIT = {"max_tokens": 1}


class Place(NamedTuple):
    """The part of a reply's key that depends on how its model's entry was written."""

    model: str
    sampling: Sampling
    is_limit_chosen: bool  # so that its replies got no room for thinking


@dataclass
class Relative:
    """A stored identity that differs from the model's at most in its id and in how it is asked."""

    row: ModelRow
    runner: Runner[Any]  # with the settings that it had
    is_same: bool  # it differs in nothing but the id
    asks_alike: bool  # it differs in nothing but the id and sampling, as far as requests show
    runs: list[Run]  # as a candidate
    last_judged: str

    @property
    def own_sampling(self) -> Sampling:
        return dict(self.row.identity.get("sampling", {}))

    def sampling(self, of_benchmark: Sampling) -> Sampling:
        return self.runner.adapt_sampling(of_benchmark) | self.own_sampling

    def samplings(self) -> list[Sampling]:
        """Each that a request of its may have had."""
        wanted = (s for run in self.runs for s in run.row.description["methodology"]["sampling"])
        distinct = {repr(each): each for each in (*wanted, JUDGE_SAMPLING)}
        return list(map(self.sampling, distinct.values()))


class Lineage:
    def __init__(
        self,
        database: Database,
        runs: Sequence[Run],
        config: ModelConfig,
        runner: Runner[Any],
        identity: Mapping[str, Any],
    ) -> None:
        """`identity` is the one that `config` gives."""
        self._database = database
        self._config = config
        self._identity = identity
        # A runner of its own, since the one in use changes its requests as the server objects.
        self._runner = runner.with_request_keys(identity, [runner.recorded_settings()]) or runner
        rows = reuse.models_named(database, [config.id, *config.entry.formerly])
        self.relatives = [found for row in rows if (found := self._relative(row, runs))]
        self._places: dict[str, list[Place]] = {}

    @property
    def hashes(self) -> list[str]:
        return [relative.row.hash for relative in self.relatives]

    def as_candidate(self) -> ModelRow | None:
        """The stored identity to go on under: of those that differ only in id, the last to run."""
        same = [relative for relative in self.relatives if relative.is_same]
        last = max(same, key=lambda r: r.runs[-1].row.started_at if r.runs else "", default=None)
        return last.row if last else None

    def as_judge(self) -> ModelRow | None:
        """The last to have judged of those that are sent the same, so that no protocol changes."""
        sampling = self._runner.adapt_sampling(JUDGE_SAMPLING) | self._identity.get("sampling", {})
        sent, gets_room = _request(self._runner, sampling), may_get_room(self._identity, {})
        alike = [
            relative
            for relative in self.relatives
            if relative.is_same
            or (
                # A shard's database knows the board's judge, but perhaps none of its runs.
                (relative.last_judged or not relative.runs)
                and _request(relative.runner, relative.sampling(JUDGE_SAMPLING)) == sent
                and (gets_room or not replies.has_had_room(self._database, relative.row.hash))
            )
        ]
        return max(alike, key=lambda r: (r.last_judged, r.is_same)).row if alike else None

    def places(self, sampling: Sampling, unheeded: Collection[str]) -> list[Place]:
        """Where replies lie to requests that were the same as one with `sampling`, limit aside.

        `unheeded` has the keys that the server refuses or ignores.
        """
        key = repr([sampling, sorted(unheeded)])
        if key not in self._places:
            found = {digest(place): place for place in self._find_places(sampling, unheeded)}
            self._places[key] = list(found.values())
        return self._places[key]

    def _find_places(self, sampling: Sampling, unheeded: Collection[str]) -> Iterator[Place]:
        def forms(runner: Runner[Any], sampling: Sampling, own: Sampling) -> set[str]:
            # What an entry itself asks for is always sent.
            heeded = {k: v for k, v in sampling.items() if k in own or k not in unheeded}
            return {_request(runner, each | _ANY_LIMIT) for each in (sampling, heeded)}

        wanted = forms(self._runner, sampling, self._identity.get("sampling", {}))
        for relative in self.relatives:
            for its in relative.samplings():
                if wanted & forms(relative.runner, its, relative.own_sampling):
                    yield Place(relative.row.hash, its, "max_tokens" in relative.own_sampling)

    def _relative(self, row: ModelRow, runs: Sequence[Run]) -> Relative | None:
        identity = dict(row.identity)
        # Where the id is also the model's name, a rename changes both.
        if identity.get("name") == row.id and self._config.entry.model is None:
            identity["name"] = self._identity.get("name")
        free = dict.fromkeys(["sampling", *self._runner.request_keys])
        # A stored identity may hold a setting that has since been recognized as a secret.
        forms = {digest(each | free) for each in (identity, _as_hashed_today(identity))}
        if digest({**self._identity, **free}) not in forms:
            return None
        own = [run for run in runs if run.row.model == row.hash]
        judged = {
            run.row.started_at: judge["runner_settings"]
            for run in runs
            if (judge := run.row.judge) and judge["model"] == row.hash
        }
        recorded = [*(run.row.runner_settings for run in own), *judged.values()]
        runner = self._runner.with_request_keys(identity, recorded)
        if runner is None:
            return None
        is_same = digest(identity) == digest(dict(self._identity))
        asks_alike = _request(runner, JUDGE_SAMPLING) == _request(self._runner, JUDGE_SAMPLING)
        return Relative(row, runner, is_same, asks_alike, own, max(judged, default=""))


def _as_hashed_today(identity: dict[str, Any]) -> dict[str, Any]:
    """A stored identity without its secrets, and without a table that held nothing else."""
    return {k: v for k, v in without_secrets(identity).items() if v != {} or v == identity[k]}


def _request(runner: Runner[Any], sampling: Sampling) -> str:
    return digest(dict(runner.sent_besides_messages(sampling)))
