"""The table of built-in benchmarks, from their classes."""

from evalsite.benchmarks.registry import benchmark_class, built_ins_by_dimension
from tests.manual.markdown import table
from tests.support.needs import REPOSITORY


def benchmark_parts():
    header = ["Name", "Title", "Dimension", "Questions", "Needs"]
    return {"benchmarks": table(header, map(_row, built_ins_by_dimension()))}


def _row(name):
    cls = benchmark_class(name)
    count = f"{cls.question_count:,}" if cls.question_count else ""
    return _linked(name, cls.dimension), cls.title or "", cls.dimension or "", count, cls.needs


def _linked(name, dimension):
    """The name, linked to the benchmark's own page or else to its dimension's."""
    pages = [f"{name}.md", f"{name.replace('agentbench-', 'agents/')}.md"]
    for page in [*pages, f"{dimension}.md", f"{dimension}s.md"]:
        if (REPOSITORY / "docs/benchmarks" / page).is_file():
            return f"[`{name}`]({page})"
    return f"`{name}`"
