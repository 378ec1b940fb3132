"""What AgentBench's eight environments share: their data source, splits and composite score."""

from typing import Annotated, ClassVar, Literal, TypeVar

from pydantic import Field

from evalsite.benchmarks.agents.environment import Environment
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.bilingual import bilingual, bilingual_list
from evalsite.core.description import Composite, Methodology, Source
from evalsite.datasets.downloads import Download

_SOURCE = Source(
    title="AgentBench v0.2",
    credit="Liu et al. 2024, THUDM",
    licence=bilingual(
        "Apache-2.0; tasks from other data sets keep their terms",
        "Apache-2.0；取自其他数据集的任务沿用各自的条款",
    ),
    url="https://arxiv.org/abs/2308.03688",
)
# Departures from the original that hold for every environment, listed after its own ones.
_DEPARTURES = bilingual_list(
    "The prompts are in our own words, so scores only come near the published ones.",
    "提示词由我们自行编写，因此得分与已发表的成绩只是大致相当。",
    "The original can trim the task out of a long conversation. Here it stays.",
    "原版在裁剪过长的对话时，可能把任务描述一并裁掉。本站始终保留任务描述。",
    "A turn that is cut off at the token limit, or that the provider's filter stops, is no action.",
    "因达到长度上限而被截断、或被服务商拦截的回复不算作动作。",
    "An episode that breaks through no fault of the model's is played again, and is never a score.",
    "因模型以外的原因中断的交互会重新进行，绝不计分。",
)
_REPOSITORY = (
    "https://raw.githubusercontent.com/THUDM/AgentBench/41e6807349f741e06428fae3e9e4d334e7002362"
)
_OVERALL = Methodology(
    measures=bilingual(
        "How well a model acts over several turns, in AgentBench's environments.",
        "考查模型在 AgentBench 各环境中通过多轮交互完成任务的能力。",
    ),
    sources=[_SOURCE],
    grading=bilingual(
        "Each environment scores its own episodes, as its section says.",
        "各环境自行为每次交互评分，详见相应章节。",
    ),
    formula=bilingual(
        "The score is the mean over the environments of score / divisor, which is what each "
        "column shows. A divisor is the mean score of the 27 models in AgentBench's paper. "
        "With fewer than all eight environments, the score cannot be compared with published ones.",
        "先将各环境的得分除以其除数（即各列所示），再取平均值。"
        "除数是 AgentBench 论文中 27 个模型在该环境的平均得分。"
        "若未涵盖全部八个环境，得分不能与已发表的成绩比较。",
    ),
)

# The time limit of one action of an agent.
Seconds = Annotated[float, Field(gt=0, le=3600)]

# The label that the board makes with `parts_noun`, and the columns of published scores.
TRANSLATIONS = {
    "{count:number} of {total:number} environments": "{total} 个环境中的 {count} 个",
    "os": "操作系统",
    "db": "数据库",
    "kg": "知识图谱",
    "cards": "卡牌对战",
    "puzzles": "情景猜谜",
    "shop": "网上购物",
    "web": "网页浏览",
}


class SplitEntry(BenchmarkEntry):
    """The settings of an environment that has a test split and a dev split."""

    split: Literal["test", "dev"] = "test"
    """Which of AgentBench's sets of tasks."""


SplitEntryT = TypeVar("SplitEntryT", bound=SplitEntry)


class AgentBenchPart(Environment[SplitEntryT]):
    """An environment that counts towards AgentBench's overall score."""

    Entry: ClassVar[type[BenchmarkEntry]] = SplitEntry
    summary = bilingual(
        "In this environment of AgentBench, a model carries out tasks over many turns.",
        "在 AgentBench 的这一环境中，模型通过多轮交互完成任务。",
    )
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
        return [bilingual("the dev split", "开发集")] if self.entry.split == "dev" else []

    def methodology(self) -> Methodology:
        """The methodology, plus AgentBench's citation and how we differ from its protocol."""
        own = super().methodology()
        sources, departures = [_SOURCE, *own.sources], own.departures + _DEPARTURES
        return own.model_copy(update={"sources": sources, "departures": departures})


def title(environment: str) -> str:
    """The title "AgentBench <environment>"."""
    return bilingual(
        "AgentBench {environment:text}", "AgentBench {environment}", environment=environment
    )


def download(path: str, checksum: str) -> Download:
    """The download of a file of AgentBench's pinned repository, by its path there."""
    return Download(f"agentbench/{path}", f"{_REPOSITORY}/{path}", checksum)
