"""What readers of a reported table must know of its benchmark. The catalogue has the Chinese."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Benchmark:
    about: str
    columns: Mapping[str, str] = field(default_factory=dict)  # titles, by a table's own names
    # Both only where the score is not on the scale of the other columns.
    scale: str | None = None
    score_unit: str | None = None


_ENVIRONMENTS = {
    "os": "operating system",
    "db": "database",
    "kg": "knowledge graph",
    "cards": "card game",
    "puzzles": "lateral thinking puzzles",
    "household": "household",
    "shop": "web shopping",
    "web": "web browsing",
}
BENCHMARKS = {
    "alignbench": Benchmark(
        "AlignBench has a judge model rate replies to Chinese users' requests in eight categories.",
        {
            "fundamental": "basic language tasks",
            "chinese": "Chinese understanding",
            "professional": "professional knowledge",
        },
    ),
    "naturalcodebench": Benchmark(
        "NaturalCodeBench runs tests on Python and Java programs for problems from real users.",
        {name: name for name in ("python-zh", "java-zh", "python-en", "java-en")},
    ),
    "semantics-open": Benchmark("This asks about common sense, science, maths and reading."),
    "humaneval": Benchmark("HumanEval runs tests on Python functions written from a docstring."),
    "agentbench": Benchmark(
        "AgentBench has a model carry out tasks over many turns, in eight environments.",
        _ENVIRONMENTS,
        scale="the score has no fixed scale, and 1 is the average of AgentBench's own models",
        score_unit="average = 1",
    ),
    **{
        f"agentbench-{name}": Benchmark(
            "In this environment of AgentBench, a model carries out tasks over many turns."
        )
        for name in _ENVIRONMENTS
    },
    **{
        f"starter-{name}": Benchmark("This is a small task for agents that comes with evalsite.")
        for name in ("graph", "shop", "web", "guess")
    },
    "safetybench": Benchmark(
        "SafetyBench asks multiple-choice questions on what is safe, lawful and fair."
    ),
    "simpleqa": Benchmark(
        "SimpleQA asks short questions on obscure facts, which a model may decline to answer.",
        {
            "incorrect": "incorrect",
            "not_attempted": "not attempted",
            "correct_given_attempted": "correct given attempted",
            "f_score": "F-score",
        },
    ),
}
# By the name of a table that comes with evalsite, what its title leaves unexplained.
ABOUT_TABLE = {
    "superbench-2024-03": (
        "SuperBench is a report from Tsinghua University that compares models on five abilities.",
        "This is its table of alignment, which it measures with AlignBench.",
    ),
}
