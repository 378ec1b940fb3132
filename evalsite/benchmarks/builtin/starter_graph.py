"""Questions on a small, model-written knowledge graph that needs no download."""

from evalsite.benchmarks.agents.environment import Starter
from evalsite.benchmarks.agents.knowledge_graph.environment import (
    QUERY_SECONDS,
    STARTER,
    GraphEnvironment,
)
from evalsite.benchmarks.agents.knowledge_graph.stores import EmbeddedGraph, Graph
from evalsite.benchmarks.agents.knowledge_graph.tools import Ontology
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.description import Methodology


class StarterGraph(Starter, GraphEnvironment[BenchmarkEntry]):
    title = "Starter knowledge graph"

    def read_questions(self) -> bytes:
        return (STARTER / "questions.json").read_bytes()

    def read_ontology(self) -> Ontology:
        return Ontology.parse(*((STARTER / name).read_bytes() for name in ("vocab.json", "roles")))

    def find_graph(self) -> Graph:
        return EmbeddedGraph(STARTER / "graph.ttl", QUERY_SECONDS)

    def methodology(self) -> Methodology:
        return self.methodology_on("a small, model-written graph of fictional islands and ships")
