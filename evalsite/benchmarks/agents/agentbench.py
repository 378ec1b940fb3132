"""What AgentBench's eight environments share: their data source, splits and composite score."""

from typing import Annotated, ClassVar, Literal, TypeVar

from pydantic import Field

from evalsite.benchmarks.agents.environment import Environment
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.description import Composite, Methodology, Source
from evalsite.datasets.downloads import Download

AGENTBENCH = Source(
    title="AgentBench v0.2",
    credit="Liu et al. 2024, THUDM",
    licence="Apache-2.0; tasks from other data sets keep their terms",
    url="https://arxiv.org/abs/2308.03688",
)
# Departures from the original that hold for every environment, listed after its own ones.
DEPARTURES = [
    "The prompts are in our own words, so scores only come near the published ones.",
    "The original can trim the task out of a long conversation. Here it stays.",
    "A turn that is cut off at the token limit, or that the provider's filter stops, is no action.",
    "An episode that breaks through no fault of the model's is played again, and is never a score.",
]
_REPOSITORY = (
    "https://raw.githubusercontent.com/THUDM/AgentBench/41e6807349f741e06428fae3e9e4d334e7002362"
)
_OVERALL = Methodology(
    measures="How well a model acts over several turns, in AgentBench's environments.",
    sources=[AGENTBENCH],
    grading="Each environment scores its own episodes, as its section says.",
    formula="The score is the mean over the environments of score / divisor, which is what each "
    "column shows. A divisor is the mean score of the 27 models in AgentBench's paper. With fewer "
    "than all eight environments, the score cannot be compared with published ones.",
)

# The time limit of one action of an agent.
Seconds = Annotated[float, Field(gt=0, le=3600)]


class SplitEntry(BenchmarkEntry):
    """The settings of an environment that has a test split and a dev split."""

    split: Literal["test", "dev"] = "test"
    """Which of AgentBench's sets of tasks."""


SplitEntryT = TypeVar("SplitEntryT", bound=SplitEntry)


class AgentBenchPart(Environment[SplitEntryT]):
    """An environment that counts towards AgentBench's overall score."""

    Entry: ClassVar[type[BenchmarkEntry]] = SplitEntry
    summary = "In this environment of AgentBench, a model carries out tasks over many turns."
    divisor: ClassVar[float]  # its score is divided by this; the paper calls it Weight⁻¹

    def part_of(self) -> Composite | None:
        return Composite(
            name="agentbench",
            title="AgentBench",
            divisor=self.divisor,
            parts=8,
            parts_noun="environments",
            methodology=_OVERALL,
        )

    def labels(self) -> list[str]:
        return ["the dev split"] if self.entry.split == "dev" else []


def agentbench_file(path: str, checksum: str) -> Download:
    """The download of a file of AgentBench's pinned repository, by its path there."""
    return Download(f"agentbench/{path}", f"{_REPOSITORY}/{path}", checksum)
