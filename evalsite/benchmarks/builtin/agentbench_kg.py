"""AgentBench's knowledge graph tasks: build the answer to a question with seven tools."""

from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import field_validator, model_validator

from evalsite.benchmarks.agents.agentbench import (
    AGENTBENCH,
    DEPARTURES,
    AgentBenchPart,
    Seconds,
    SplitEntry,
    agentbench_file,
)
from evalsite.benchmarks.agents.knowledge_graph.environment import QUERY_SECONDS, GraphEnvironment
from evalsite.benchmarks.agents.knowledge_graph.stores import EmbeddedGraph, Graph, SparqlEndpoint
from evalsite.benchmarks.agents.knowledge_graph.tools import LIMITS, Ontology
from evalsite.core.description import Methodology, Source
from evalsite.datasets.downloads import Download

QUESTION_FILES = {
    "test": agentbench_file(
        "data/knowledgegraph/std.json",
        "1265d4e35602b126d2bd947fcb1c17722e08ff5076c5282508e3530ede18109c",
    ),
    "dev": agentbench_file(
        "data/knowledgegraph/dev.json",
        "5e28f8504ef98c513fa90090fc9543dbad54990723cc28854e2ba3ce1536d994",
    ),
}
VOCABULARY = agentbench_file(
    "src/server/tasks/knowledgegraph/ontology/vocab.json",
    "6a178fa7f348631d816e37a384a89039b6ef1903c8797c4a20fbe97074ba6453",
)
ROLES = agentbench_file(
    "src/server/tasks/knowledgegraph/ontology/fb_roles",
    "052ec0a1083b5cf83cfbf7f56f5d864e363382e3210e9a482da6e52ca37392ba",
)


class GraphEntry(SplitEntry):
    graph: Path | None = None
    """An RDF file, or the folder of an Oxigraph store. Give this or `endpoint`."""
    endpoint: str | None = None
    """The address of a SPARQL 1.1 server that answers in JSON."""
    query_seconds: Seconds = QUERY_SECONDS
    """The time limit of a query."""

    @field_validator("endpoint")
    @classmethod
    def _is_address(cls, endpoint: str) -> str:
        try:
            parts = urlsplit(endpoint)
            is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:  # its message would repeat the address
            is_sound = False
        if not is_sound:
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
    title = "AgentBench knowledge graph"
    question_count = 150
    needs = "your own Freebase"
    divisor = 13.9

    def downloads(self) -> list[Download]:
        return [QUESTION_FILES[self.entry.split], VOCABULARY, ROLES]

    def read_questions(self) -> bytes:
        return QUESTION_FILES[self.entry.split].read()

    def read_ontology(self) -> Ontology:
        return Ontology.parse(VOCABULARY.read(), ROLES.read())

    def find_graph(self) -> Graph | None:
        entry = self.entry
        if entry.graph:
            return EmbeddedGraph(self.root / entry.graph.expanduser(), entry.query_seconds)
        return SparqlEndpoint(entry.endpoint, entry.query_seconds) if entry.endpoint else None

    def methodology(self) -> Methodology:
        return self.methodology_on(
            "Freebase",
            sources=[
                AGENTBENCH,
                Source(
                    title="GrailQA, ComplexWebQuestions, GraphQuestions and WebQSP",
                    credit="Their authors",
                    licence="Each data set's own terms",
                ),
                Source(title="Freebase", credit="Google and its contributors", licence="CC BY"),
            ],
            departures=[
                "The graph is the copy of Freebase that this board's maintainer supplied.",
                "Questions are left out whose own solution breaks the rules on types or "
                "vocabulary, whose key is an entity that they start from, or whose entities the "
                "graph lacks. The original scores them.",
                "Entity names with commas or brackets, and ids that start with 'g.', work.",
                "Only the seven tools exist. Lists are sorted, a correction says what was wrong, "
                "and what one episode has listed counts for no other.",
                "The result of argmax or argmin can be used in any further call.",
                "A query that takes too long uses up a turn. A final answer that does, or that has "
                f"over {LIMITS['members']:,} members, loses the episode as an invalid action.",
                "The example dialogue is our own, and is about a fictional place.",
                *DEPARTURES,
            ],
        )
