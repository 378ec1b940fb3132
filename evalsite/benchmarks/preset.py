"""The base of evalsite's own benchmarks, which declare their description in fields."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from evalsite.benchmarks.base import Benchmark, EntryT
from evalsite.core.description import Group, Methodology, Scoring, Source


class Preset(Benchmark[EntryT]):
    """A benchmark whose methodology is assembled from its fields.

    A subclass sets the properties as plain fields too, unless they depend on the settings.
    """

    sources: ClassVar[Sequence[Source]] = ()
    """Who published the data, and under which licence."""
    grading: ClassVar[str]
    """How an answer is graded. A kind's `grading_method` may add to this and to `formula`."""
    formula: ClassVar[str]
    """How the grades add up to the score."""
    tree: ClassVar[Group | None] = None
    """How the categories are weighted. Without it, every question weighs the same."""
    software: ClassVar[Mapping[str, str]] = {}
    """The versions of the programs that grade it or host its episodes."""

    @property
    def measures(self) -> str:
        """What the benchmark measures."""
        return self.summary

    @property
    def departures(self) -> Sequence[str]:
        """How the protocol differs from the publisher's, a sentence or two for each point."""
        return ()

    @property
    @abstractmethod
    def prompt_templates(self) -> list[str]:
        """The prompt templates, as the methodology page shows them."""

    def grading_method(self) -> dict[str, Any]:
        """The fields of `Methodology` that describe the grading."""
        return {"grading": self.grading, "formula": self.formula, "environment": self.software}

    def scoring(self) -> Scoring:
        return Scoring(tree=self.tree)

    def methodology(self) -> Methodology:
        return Methodology(
            measures=self.measures,
            sources=list(self.sources),
            departures=list(self.departures),
            prompt_templates=self.prompt_templates,
            **self.grading_method(),
        )
