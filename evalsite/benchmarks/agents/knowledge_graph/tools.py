"""The seven tools with which a model queries a knowledge graph."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from evalsite.benchmarks.agents.knowledge_graph import queries
from evalsite.benchmarks.agents.knowledge_graph.queries import Nodes
from evalsite.benchmarks.agents.knowledge_graph.stores import Graph, TooCostly
from evalsite.benchmarks.agents.knowledge_graph.texts import Call, observation, read_call
from evalsite.core.bilingual import bilingual
from evalsite.core.grade import HarnessError
from evalsite.core.hashing import sha256
from evalsite.util.text import excerpt

# A set that is used twice is spelled out twice, so a query's steps can double with each call.
LIMITS = {"members": 5000, "steps": 100}
_PARAMETERS = {
    "get_relations": ("x",),
    "get_neighbors": ("x", "relation"),
    "intersection": ("variable", "variable"),
    "get_attributes": ("variable",),
    "argmax": ("variable", "attribute"),
    "argmin": ("variable", "attribute"),
    "count": ("variable",),
}
_ENTITY_ID = re.compile(r"[mg]\.[0-9a-z_]{1,40}")

SourceT = TypeVar("SourceT", bound=Nodes | str)


class BadCall(Exception):
    """A tool call is invalid. The message is the correction that the model is shown."""

    def __init__(self, kind: str, /, **values: str) -> None:
        super().__init__(observation(kind, **{k: excerpt(v, 200) for k, v in values.items()}))


@dataclass(frozen=True)
class Ontology:
    """The relations and attributes that the tools may name, and the type that each leads to."""

    listable: Mapping[str, frozenset[str]]  # what each of the two listing tools may name
    ranges: Mapping[str, str]
    fingerprint: str

    @classmethod
    def parse(cls, vocabulary: bytes, roles: bytes) -> "Ontology":
        """Read AgentBench's two files. Each line of `roles` has a domain, relation and range."""
        names = json.loads(vocabulary)
        return cls(
            {f"get_{kind}": frozenset(names[kind]) for kind in ("relations", "attributes")},
            {fields[1]: fields[2] for fields in map(str.split, roles.decode().splitlines())},
            sha256(vocabulary + roles),
        )


class Tools:
    """The graph tools for one episode, with the variables that its calls have made."""

    def __init__(self, graph: Graph, ontology: Ontology, entities: Mapping[str, str]) -> None:
        self._graph = graph
        self._ontology = ontology
        self._entities = entities
        self._variables: dict[str, Nodes] = {}
        self._listed: dict[tuple[str, Nodes | str], frozenset[str]] = {}

    async def call(self, call: Call) -> str:
        """Run a tool call and return the observation. An invalid call raises `BadCall`."""
        subject = self._subject(call)
        if call.tool not in self._ontology.listable:
            return self._make(call, subject)
        try:
            found = await self._select(queries.select_predicates, subject)
        except TooCostly as error:
            raise BadCall("too_costly", cause=str(error)) from None
        names = self._listed[call.tool, subject] = self._ontology.listable[call.tool] & found
        return observation("list", names=", ".join(sorted(names)))

    async def members(self, variable: str) -> set[str]:
        found = await self._select(queries.select_members, self._variable(variable))
        return {value.removesuffix("-08:00") for value in found}  # Freebase's time zone

    async def finds_entities(self) -> bool:
        """Whether the graph has all of the question's entities."""
        lookups = [queries.select_predicates(entity, 1) for entity in self._entities.values()]
        try:
            return all([await self._graph.select(query) for query in lookups])
        except TooCostly as error:
            raise HarnessError(
                f"The graph failed at a simple look-up: {error}. Check it, or raise "
                "`query_seconds`."
            ) from None

    def flaw_of(self, solution: Iterable[str]) -> str | None:
        """A reference solution's first invalid call and its error, or None. Runs no query."""
        for line in solution:
            try:
                if not (call := read_call(line, self._entities)):
                    raise BadCall("no_action")
                subject = self._subject(call)
                if listable := self._ontology.listable.get(call.tool):
                    self._listed[call.tool, subject] = listable
                else:
                    self._make(call, subject)
            except BadCall as refusal:
                return f"{line} gets: {refusal}"
        return None

    async def _select(self, query: Callable[[SourceT, int], str], source: SourceT) -> set[str]:
        most = LIMITS["members"]
        found = await self._graph.select(query(source, most + 1))
        if len(found) > most:
            raise TooCostly(
                bilingual("it has over {most:,} results", "结果超过 {most} 条", "cause", most=most)
            )
        return {value.removeprefix(queries.NAMESPACE) for value in found}

    def _subject(self, call: Call) -> Nodes | str:
        """Validate a tool call, and return its first argument: a set of nodes or an entity id."""
        if not (parameters := _PARAMETERS.get(call.tool)):
            raise BadCall("no_tool", name=call.tool, tools=", ".join(_PARAMETERS))
        if len(call.arguments) != len(parameters):
            raise BadCall("arguments", form=f"{call.tool}({', '.join(parameters)})")
        name = call.arguments[0]
        if parameters[0] == "x" and name not in self._variables:
            if _ENTITY_ID.fullmatch(entity := self._entities.get(name, name)):
                return entity
            raise BadCall("no_entity", name=name)
        return self._set(name)

    def _variable(self, name: str) -> Nodes:
        if name not in self._variables:
            raise BadCall("no_variable", name=name)
        return self._variables[name]

    def _set(self, name: str) -> Nodes:
        if (nodes := self._variable(name)).is_count:
            raise BadCall("not_a_set", name=name)
        return nodes

    def _make(self, call: Call, subject: Nodes | str) -> str:
        nodes = self._derive(call, subject)
        if nodes.size > LIMITS["steps"]:
            raise BadCall("too_costly", cause=f"it has over {LIMITS['steps']} steps")
        name = f"#{len(self._variables)}"
        self._variables[name] = nodes
        return observation("number" if nodes.is_count else "set", variable=name, type=nodes.type)

    def _derive(self, call: Call, subject: Nodes | str) -> Nodes:
        if call.tool == "get_neighbors":
            return queries.neighbours(subject, *self._listed_by("get_relations", call, subject))
        assert isinstance(subject, Nodes)
        if call.tool == "count":
            return queries.count(subject)
        if call.tool == "intersection":
            other = self._set(call.arguments[1])
            if subject.type != other.type:
                raise BadCall("types", first=subject.type, second=other.type)
            return queries.intersection(subject, other)
        attribute, kind = self._listed_by("get_attributes", call, subject)
        return queries.extreme(subject, attribute, kind, "DESC" if call.tool == "argmax" else "ASC")

    def _listed_by(self, tool: str, call: Call, subject: Nodes | str) -> tuple[str, str]:
        """A call's relation or attribute and its type. `BadCall` unless `tool` listed it."""
        name = call.arguments[1]
        # So only names from the ontology reach a query.
        if name not in self._listed.get((tool, subject), ()):
            raise BadCall("not_listed", tool=tool, subject=call.arguments[0], name=name)
        return name, self._ontology.ranges[name]
