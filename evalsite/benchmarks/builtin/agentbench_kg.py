"""AgentBench's knowledge graph tasks: build the answer to a question with seven tools."""

from pathlib import Path
from typing import Any, Self

from pydantic import field_validator, model_validator

from evalsite.benchmarks.agents import agentbench
from evalsite.benchmarks.agents.agentbench import AgentBenchPart, Seconds, SplitEntry
from evalsite.benchmarks.agents.knowledge_graph import stores
from evalsite.benchmarks.agents.knowledge_graph.environment import GraphEnvironment
from evalsite.benchmarks.agents.knowledge_graph.texts import ROUNDS
from evalsite.benchmarks.agents.knowledge_graph.tools import LIMITS
from evalsite.core.bilingual import bilingual, bilingual_list
from evalsite.core.description import Source
from evalsite.datasets.downloads import Download
from runners.secrets import is_http_address

QUESTION_FILES = {
    "test": agentbench.download(
        "data/knowledgegraph/std.json",
        "1265d4e35602b126d2bd947fcb1c17722e08ff5076c5282508e3530ede18109c",
    ),
    "dev": agentbench.download(
        "data/knowledgegraph/dev.json",
        "5e28f8504ef98c513fa90090fc9543dbad54990723cc28854e2ba3ce1536d994",
    ),
}
VOCABULARY = agentbench.download(
    "src/server/tasks/knowledgegraph/ontology/vocab.json",
    "6a178fa7f348631d816e37a384a89039b6ef1903c8797c4a20fbe97074ba6453",
)
ROLES = agentbench.download(
    "src/server/tasks/knowledgegraph/ontology/fb_roles",
    "052ec0a1083b5cf83cfbf7f56f5d864e363382e3210e9a482da6e52ca37392ba",
)
QUESTION_SETS = Source(
    title=bilingual(
        "GrailQA, ComplexWebQuestions, GraphQuestions and WebQSP",
        "GrailQA、ComplexWebQuestions、GraphQuestions 和 WebQSP",
    ),
    credit=bilingual("Their authors", "各数据集的作者"),
    licence=bilingual("Each data set's own terms", "以各数据集自身的条款为准"),
)
FREEBASE = Source(
    title="Freebase",
    credit=bilingual("Google and its contributors", "Google 及各位贡献者"),
    licence="CC BY",
)

# Categories.
TRANSLATIONS = {
    "cwq": "ComplexWebQuestions",
    "grailqa": "GrailQA",
    "graphquestions": "GraphQuestions",
    "webqsp": "WebQSP",
}


class GraphEntry(SplitEntry):
    graph: Path | None = None
    """An RDF file, or the folder of an Oxigraph store. Give this or `endpoint`."""
    endpoint: str | None = None
    """The address of a SPARQL 1.1 server that answers in JSON."""
    query_seconds: Seconds = stores.QUERY_SECONDS
    """The time limit of a query."""

    @field_validator("endpoint")
    @classmethod
    def _is_address(cls, endpoint: str) -> str:
        if not is_http_address(endpoint):
            raise ValueError("must be an address such as http://localhost:8890/sparql")
        return endpoint

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.graph and self.endpoint:
            raise ValueError("give either `graph` or `endpoint`, not both")
        return self

    def protocol_settings(self) -> dict[str, Any]:
        """The settings without the endpoint's address, which says nothing of what is measured."""
        return super().protocol_settings() | ({"endpoint": True} if self.endpoint else {})


class KnowledgeGraph(AgentBenchPart[GraphEntry], GraphEnvironment[GraphEntry]):
    Entry = GraphEntry
    title = agentbench.title(bilingual("knowledge graph", "知识图谱"))
    question_count = 150
    needs = "your own Freebase"
    divisor = 13.9
    task = bilingual(
        "Whether a model can answer a question from Freebase, in {rounds:number} turns with seven "
        "tools.",
        "考查模型能否在 {rounds} 轮之内，借助七种工具从 Freebase 中查得问题的答案。",
        rounds=ROUNDS,
    )
    sources = [QUESTION_SETS, FREEBASE]
    departures = bilingual_list(
        "The graph is the copy of Freebase that this board's maintainer supplied.",
        "所用图谱是本榜维护者提供的 Freebase 副本。",
        "Questions are left out whose own solution breaks the rules on types or vocabulary, "
        "whose key is an entity that they start from, or whose entities the graph lacks. "
        "The original scores them.",
        "以下任务已排除：自带解法违反类型或词表规则的，标准答案就是起始实体的，"
        "以及图谱中缺少所需实体的。原版对这些任务照常计分。",
        "Entity names with commas or brackets, and ids that start with 'g.', work.",
        "含逗号或括号的实体名，以及以“g.”开头的 ID，均可正常使用。",
        "Only the seven tools exist. Lists are sorted, a correction says what was wrong, "
        "and what one episode has listed counts for no other.",
        "可调用的只有这七种工具。列表经过排序，纠正提示会说明错在何处，"
        "一次交互中列出过的内容不影响其他交互。",
        "The result of argmax or argmin can be used in any further call.",
        "argmax 或 argmin 的结果可用于之后的任何调用。",
        "A query that takes too long uses up a turn. A final answer that does, "
        "or that has over {members:,} members, loses the episode as an invalid action.",
        "查询超时会消耗一轮。最终答案查询超时或成员超过 {members} 个时，"
        "本次交互按动作无效判为失败。",
        "The example dialogue is our own, and is about a fictional place.",
        "示例对话由我们自行编写，内容是一个虚构的地方。",
        members=LIMITS["members"],
    )

    def downloads(self) -> list[Download]:
        return [QUESTION_FILES[self.entry.split], VOCABULARY, ROLES]

    def read(self, file: str) -> bytes:
        questions = QUESTION_FILES[self.entry.split]
        return {"questions.json": questions, "vocab.json": VOCABULARY, "roles": ROLES}[file].read()

    def find_graph(self) -> stores.Graph | None:
        graph, endpoint, seconds = self.entry.graph, self.entry.endpoint, self.entry.query_seconds
        if graph:
            return stores.EmbeddedGraph(self.root / graph.expanduser(), seconds)
        return stores.SparqlEndpoint(endpoint, seconds) if endpoint else None
