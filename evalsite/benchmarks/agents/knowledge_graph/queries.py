"""Building the SPARQL 1.1 queries behind the graph tools. The tools have checked every name."""

from collections.abc import Callable
from dataclasses import dataclass

NAMESPACE = "http://rdf.freebase.com/ns/"
DATE, NUMBER = "type.datetime", "type.int"
_XSD = "http://www.w3.org/2001/XMLSchema#"


@dataclass(frozen=True)
class Nodes:
    """A set of graph nodes, held as the SPARQL pattern that finds it."""

    type: str
    # Given a variable, the pattern that binds it. Inner variables take their names from it.
    pattern: Callable[[str], str]
    starts: frozenset[str]  # the entities that it was reached from
    size: int  # how many steps the pattern spells out
    is_count: bool = False

    def members(self, x: str) -> str:
        """SPARQL that binds `x` to these nodes, leaving out `starts` and non-English text."""
        tests = [f'(!isLiteral({x}) || LANG({x}) = "" || LANGMATCHES(LANG({x}), "en"))']
        tests += [f"!sameTerm({x}, {iri(entity)})" for entity in sorted(self.starts)]
        return _distinct(x, f"{self.pattern(x)} FILTER ({' && '.join(tests)})")


def iri(name: str) -> str:
    return f"<{NAMESPACE}{name}>"


def neighbours(source: Nodes | str, relation: str, kind: str) -> Nodes:
    if isinstance(source, str):
        triple = f"{iri(source)} {iri(relation)}"
        return Nodes(kind, lambda x: f"{triple} {x} .", frozenset([source]), 1)

    def pattern(x: str) -> str:
        return _distinct(x, f"{source.pattern(x + 'n')} {x}n {iri(relation)} {x} .")

    return Nodes(kind, pattern, source.starts, source.size + 1)


def intersection(first: Nodes, second: Nodes) -> Nodes:
    def pattern(x: str) -> str:
        return f"{first.pattern(x)} {second.pattern(x)}"

    return Nodes(first.type, pattern, first.starts | second.starts, first.size + second.size)


def extreme(source: Nodes, attribute: str, kind: str, direction: str) -> Nodes:
    """The members with the highest (`direction` DESC) or lowest (ASC) value of an attribute."""

    def value(raw: str) -> str:
        # Freebase mixes years, days and instants, which SPARQL does not order among each other.
        return f"STR({raw})" if kind == DATE else f"<{_XSD}double>(STR({raw}))"

    def pattern(x: str) -> str:
        order = f"{direction}({x}b)"
        if kind == DATE:
            year = f'<{_XSD}integer>(REPLACE({x}b, "^(-?[0-9]+).*$", "$1"))'
            order = f"{direction}({year}) {order}"
        best = (
            f"{{ SELECT {x}b WHERE {{ {source.members(x + 'e')} {x}e {iri(attribute)} {x}w . "
            f"BIND ({value(x + 'w')} AS {x}b) FILTER (BOUND({x}b)) }} ORDER BY {order} LIMIT 1 }}"
        )
        own = f"{source.members(x)} {x} {iri(attribute)} {x}v ."
        return _distinct(x, f"{own} {best} FILTER ({value(x + 'v')} = {x}b)")

    return Nodes(source.type, pattern, source.starts, 2 * source.size + 1)


def count(source: Nodes) -> Nodes:
    def pattern(x: str) -> str:
        return f"{{ SELECT (COUNT({x}c) AS {x}) WHERE {{ {source.members(x + 'c')} }} }}"

    return Nodes(NUMBER, pattern, frozenset(), source.size + 1, is_count=True)


def select_members(nodes: Nodes, limit: int) -> str:
    return f"SELECT ?x WHERE {{ {nodes.members('?x')} }} LIMIT {limit}"


def select_predicates(source: Nodes | str, limit: int) -> str:
    subject = iri(source) if isinstance(source, str) else f"{source.members('?s')} ?s"
    return f"SELECT DISTINCT ?x WHERE {{ {subject} ?x ?o }} LIMIT {limit}"


def _distinct(x: str, pattern: str) -> str:
    """Wrap a pattern in SELECT DISTINCT, without which the paths to a node would multiply."""
    return f"{{ SELECT DISTINCT {x} WHERE {{ {pattern} }} }}"
