"""The benchmarks by name. Each is imported on first use."""

from collections.abc import Collection, Iterable
from importlib import import_module
from typing import Any, NamedTuple

from evalsite.benchmarks.base import Benchmark
from evalsite.errors import EvalsiteError, suggest


class Suite(NamedTuple):
    choosable: list[str]
    default: list[str]


BUILT_IN = {
    "semantics-open": "builtin.semantics_open.SemanticsOpen",
    "naturalcodebench": "builtin.naturalcodebench.NaturalCodeBench",
    "humaneval": "builtin.humaneval.HumanEval",
    "alignbench": "builtin.alignbench.AlignBench",
    "agentbench-os": "builtin.agentbench_os.OperatingSystem",
    "agentbench-db": "builtin.agentbench_db.Database",
    "agentbench-kg": "agents.knowledge_graph.environment.KnowledgeGraph",
    "agentbench-cards": "builtin.agentbench_cards.Cards",
    "agentbench-puzzles": "builtin.agentbench_puzzles.Puzzles",
    "agentbench-household": "builtin.agentbench_household.Household",
    "agentbench-shop": "agents.shop.environment.Shop",
    "agentbench-web": "agents.web.environment.Web",
    "safetybench": "builtin.safetybench.SafetyBench",
    "simpleqa": "builtin.simpleqa.SimpleQA",
    "starter-graph": "agents.knowledge_graph.environment.StarterGraph",
    "starter-shop": "agents.shop.environment.StarterShop",
    "starter-web": "agents.web.environment.StarterWeb",
    "starter-guess": "builtin.starter_guess.StarterGuess",
}
# For users' own question files.
KINDS = {
    "number": "kinds.base.NumberQuestions",
    "math": "kinds.math.MathQuestions",
    "choice": "kinds.base.ChoiceQuestions",
    "exact": "kinds.base.ExactQuestions",
    "factual": "kinds.base.FactualQuestions",
    "rubric": "kinds.rubric.RubricQuestions",
    "code": "kinds.code.CodeQuestions",
}
# A suite stands for those of its members that a board lists, or else for its default ones.
_ENVIRONMENTS = [name for name in BUILT_IN if name.startswith("agentbench-")]
_NEED_THE_USERS_DATA = ("agentbench-kg", "agentbench-shop", "agentbench-web")
_DIMENSIONS = ["semantics-open", "naturalcodebench", "alignbench", "agentbench", "safetybench"]
SUITES = {
    "agentbench": Suite(_ENVIRONMENTS, [n for n in _ENVIRONMENTS if n not in _NEED_THE_USERS_DATA]),
    "superbench": Suite([], _DIMENSIONS),
}
TAKEN_NAMES = (*KINDS, *BUILT_IN, *SUITES)
_ALIASES = {"simple_qa": "simpleqa"}


def canonical_name(name: str) -> str:
    return _ALIASES.get(name, name)


def expanded(
    names: Iterable[str], listed: Collection[str] = (), *, with_suites: bool = False
) -> list[str]:
    """The benchmarks under their own names, with each suite's members in its place."""
    found = []
    for name in map(canonical_name, names):
        if suite := SUITES.get(name):
            members = [member for member in suite.choosable if member in listed] or suite.default
            found += expanded(members, listed, with_suites=with_suites)
        if with_suites or not suite:
            found.append(name)
    return list(dict.fromkeys(found))


def check_not_built_in(name: str) -> None:
    if canonical_name(name) in (*BUILT_IN, *SUITES):
        raise EvalsiteError(f"{name!r} is the name of a built-in. Give your benchmark another.")


def benchmark_class(name: str, kind: object = None) -> type[Benchmark[Any]]:
    """A built-in goes by its name, or by `kind` when it is listed under another."""
    name = canonical_name(name)
    if kind is None:
        if name not in BUILT_IN:
            raise EvalsiteError(
                f"no built-in benchmark is called {name!r}. "
                f"{suggest(name, [*BUILT_IN, *SUITES])} For your own questions, "
                f"give `file` and a `kind`: {', '.join(KINDS)}. For a plugin, give its file or "
                "entry point as the `kind`."
            )
        kind = name
    elif kind != name:
        check_not_built_in(name)
    known = BUILT_IN | KINDS
    if str(kind) not in known:
        raise EvalsiteError(
            f"unknown kind {kind!r}. {suggest(str(kind), KINDS)} A plugin's file ends in .py."
        )
    module, _, class_name = known[str(kind)].rpartition(".")
    found: type[Benchmark[Any]] = getattr(import_module(f"{__package__}.{module}"), class_name)
    return found
