"""Questions on a small, model-written knowledge graph that needs no download."""

from evalsite.benchmarks.agents.environment import Starter
from evalsite.benchmarks.agents.knowledge_graph.environment import STARTER, GraphEnvironment
from evalsite.benchmarks.agents.knowledge_graph.stores import QUERY_SECONDS, EmbeddedGraph, Graph
from evalsite.benchmarks.agents.knowledge_graph.texts import ROUNDS
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.bilingual import bilingual

TRANSLATIONS = {"model-written": "模型编写"}


class StarterGraph(Starter, GraphEnvironment[BenchmarkEntry]):
    title = bilingual("Starter knowledge graph", "入门知识图谱")
    task = bilingual(
        "Whether a model can answer a question from a small, model-written graph of fictional "
        "islands and ships, in {rounds:number} turns with seven tools.",
        "考查模型能否在 {rounds} 轮之内，借助七种工具从一个小型图谱中查得问题的答案；"
        "图谱由模型编写，内容是虚构的岛屿和船只。",
        rounds=ROUNDS,
    )

    def read(self, file: str) -> bytes:
        return (STARTER / file).read_bytes()

    def find_graph(self) -> Graph:
        return EmbeddedGraph(STARTER / "graph.ttl", QUERY_SECONDS)
