"""A runner that replays a submission's replies, so that the evaluation loop can grade them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalsite.benchmarks.base import Benchmark
from evalsite.board.types import SUBMISSION_RUNNER
from evalsite.config.board import Config
from evalsite.config.models import ModelConfig
from evalsite.config.schema import ModelEntry, SamplingSettings
from evalsite.core.hashing import digest
from evalsite.evaluate.jobs.model import Model
from evalsite.exchange.submissions.file_format import (
    Submission,
    SubmittedAnswer,
    conversation_hash,
)
from evalsite.tabular import read_table
from evalsite.util.cache import cache_folder
from evalsite.util.text import without_folders
from runners import Reply, ReplyMissing, Request, Runner, RunnerSettings, Sampling, Workspace
from runners.facts import FACT_KEYS

_SHOWN_AS_DEPARTURES = ("reasoning", "body")

# Submitted answers, by the board's id for the question and the repeat.
Matched = dict[tuple[str, int], SubmittedAnswer]


@dataclass(frozen=True)
class _SubmittedConfig(ModelConfig):
    """A submitted model's settings, hashed as its evalsite.toml entry if the model has one."""

    listed: ModelConfig | None = None  # an entry that only describes the model

    @property
    def settings_digest(self) -> str:
        return self.listed.settings_digest if self.listed else super().settings_digest


class SubmissionRunner(Runner[RunnerSettings]):
    """A runner that returns a submission's replies to one benchmark in place of a model's."""

    submitted = True
    takes_tools = True

    def __init__(
        self, submission: Submission, benchmark: Benchmark[Any], matched: Matched, root: Path
    ) -> None:
        model = submission.header.model
        workspace = Workspace(root, cache_folder(), read_table)
        super().__init__(without_folders(model.name), RunnerSettings(), workspace)
        self.access = model.access  # type: ignore[misc]
        self._submission = submission
        self._stated = submission.header.benchmarks[benchmark.name]
        self._matched = matched
        self._varies = benchmark.episodes_vary

    def identity(self) -> dict[str, Any]:
        model = self._submission.header.model
        settings = {key: _as_text(value) for key, value in model.settings.items()}
        return {
            "name": self.model,
            "replies": self._submission.hash,
            **model.model_dump(include={"organization", "region", "version"}),
            **{key: settings.pop(key, None) for key in _SHOWN_AS_DEPARTURES},
            "asked_with": settings or None,
        }

    def recorded_settings(self) -> dict[str, Any]:
        return {"last_reply": self._stated.last_reply.isoformat()}

    def recorded_facts(self) -> dict[str, Any]:
        return self._submission.header.model.model_dump(mode="json", include=set(FACT_KEYS))

    def adapt_sampling(self, benchmark_sampling: Sampling) -> Sampling:
        """The sampling settings that the submitter sent in place of `benchmark_sampling`."""
        stated, sent = self._stated, {}
        for key in dict.fromkeys(key for each in stated.sent for key in each):
            asked, values = values_of(stated.sampling, key), values_of(stated.sent, key)
            if key in benchmark_sampling and len(values) == len(asked):
                sent[key] = values[asked.index(benchmark_sampling[key])]
            elif key in benchmark_sampling or not asked:
                sent[key] = values[-1]
        return sent | {"max_tokens": sent["max_tokens"] + stated.room}

    async def ask(self, request: Request) -> Reply:
        answer = self._matched.get((request.question_id, request.repeat))
        if answer is None or request.turn >= len(answer.turns):
            raise ReplyMissing("the submission has no reply for a turn that is played here")
        turn, conversation = answer.turns[request.turn], request.unabridged or request.messages
        is_alike = (turn.conversation or answer.prompt) == conversation_hash(conversation)
        if not (is_alike or self._varies):
            raise ReplyMissing("a submitted turn answers another conversation than is played here")
        if turn.calls_a_tool and not request.uses_tools:
            raise ReplyMissing("a submitted turn calls a tool where none is offered")
        return Reply(**turn.model_dump(exclude={"conversation"}))

    async def score_continuations(self, request: Request) -> Reply:
        answer = self._matched.get((request.question_id, request.repeat))
        if answer is None or not answer.turns:
            raise ReplyMissing("the submission has no log-probabilities for this question")
        return Reply(**answer.turns[0].model_dump(exclude={"conversation"}))


def _as_text(value: Any) -> Any:
    """A setting as the site shows it. Lists and dicts become JSON, since their shape is unknown."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


def values_of(samplings: Sequence[Mapping[str, Any]], key: str) -> list[Any]:
    """The distinct values of one key in some sampling settings, with numbers in rising order."""
    found = {digest(each[key]): each[key] for each in samplings if key in each}.values()
    return sorted(found, key=lambda value: value if isinstance(value, int | float) else 0)


def replaying_model(
    config: Config, id: str, submission: Submission, benchmark: Benchmark[Any], matched: Matched
) -> Model:
    """A model that replays the matched answers."""
    runner = SubmissionRunner(submission, benchmark, matched, config.root)
    listed = config.models.get(id)
    own = {
        "runner": SUBMISSION_RUNNER,
        "model": runner.model,
        "sampling": SamplingSettings(),
        "take": 1,
    }
    entry = (listed.entry if listed else ModelEntry()).model_copy(update=own)
    return Model(_SubmittedConfig(id, entry, runner.settings, {}, listed=listed), runner)
