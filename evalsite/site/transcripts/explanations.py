"""A grade in a reader's words: its rule, ending, measures and notes.

theme/assets/transcripts/explanations.js does the same in a browser, from `Explanations.setup`.
"""

from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Context
from typing import Any, Literal, NamedTuple

from evalsite.board.compute.gradebook import Gradebook
from evalsite.board.releases.view import Transcript
from evalsite.board.types import BenchmarkTable
from evalsite.core.bilingual import Scope
from evalsite.core.description import Mean
from evalsite.site.i18n.translation import DEPTH, FORMS, templates, translate_note
from evalsite.site.i18n.words import Words
from evalsite.util.text import fill

# These values go without saying.
_USUAL = {"cut_off_turns": 0, "stated": 1}


class Measure(NamedTuple):
    title: str
    unit: Literal["number", "percent", "rating", "yes_no"] = "number"
    usual: float | None = None  # a value that is not shown


def figure(value: float, digits: int = 4) -> str:
    """Format a number with at most this many significant digits."""
    short = Context(digits, ROUND_HALF_UP).create_decimal(repr(value))
    return f"{short.normalize():z,f}"


class Explanations:
    """Explains the grades of one benchmark's answers, in one language."""

    def __init__(self, words: Words, table: BenchmarkTable, gradebook: Gradebook) -> None:
        self._words = words
        self._scale = table.scale
        # A host plays a part in an episode, and `reasons` are then the environment's.
        self.has_judge = table.judge is not None and not table.judge_is_host
        self._rules = words.section("rule")
        self._faults = words.section("fault")
        self._endings = words.section("code_ending") | words.section("episode_ending")
        self._endings |= words.section("check_ending")
        labels = sorted({mark.label for mark in gradebook.marks if mark.label})
        self._names = words.own_terms() | {
            _spaced(label): words.translate(_spaced(label)) for label in labels
        }
        self._measures = _measures(words, table, gradebook)
        self._scope: Scope | None = None  # of the notes that its grades can have
        if table.tool:
            self._scope = "imported"
        elif words.section("code_ending").keys() & labels:
            self._scope = "code"
        elif words.section("episode_ending").keys() & labels:
            self._scope = "episode"
        elif words.section("check_ending").keys() & labels:
            self._scope = "check"
        key = "by_inspect" if table.tool == "inspect" else "by_tool"
        # The sentence around another tool's rule.
        self._imported = table.tool and words(f"transcript.{key}", tool=table.tool, rule="{rule}")

    def setup(self) -> dict[str, Any]:
        """The data for explanations.js. Mappings are lists of pairs, as any text may be a key."""
        language = self._words.language
        return {
            "rules": list(self._rules.items()),
            "faults": list(self._faults.items()),
            "endings": list(self._endings.items()),
            "names": list(self._names.items()),
            "measures": [(name, each._asdict()) for name, each in self._measures.items()],
            "notes": templates(language, self._scope) if self._scope else [],
            "causes": templates(language, "cause") if self._scope else [],
            "forms": FORMS,
            "depth": DEPTH,
            "imported": self._imported,
        }

    def name(self, name: str) -> str:
        """The display name of a label, or of a plugin's rule or measure."""
        return self._names.get(_spaced(name).lower()) or self._names.get(
            _spaced(name), _spaced(name)
        )

    def why(self, answer: Transcript) -> str | None:
        """A sentence on the rule or fault behind an answer's grade. None if there is neither."""
        if rule := answer.rule:
            if rule in self._rules:
                return str(self._rules[rule])
            if self._imported:
                return fill(self._imported, rule=self._note(rule))
            return self.name(rule)
        return self._endings.get(answer.label or "") or self._faults.get(answer.status)

    def is_judged(self, answer: Transcript) -> bool:
        """Whether an answer's reasons are a judge's. Where kinds are mixed, some are a check's."""
        return self.has_judge and answer.label not in self._endings

    def reasons(self, text: str) -> str:
        """A grade's reasons with evalsite's own notes translated, and all other lines unchanged."""
        if self._imported:
            return text
        return "\n".join(map(self._note, text.split("\n")))

    def verdict(self, score: float) -> str:
        if self._scale.is_percent and not self._scale.low < score < self._scale.high:
            return self._words(
                "transcript.right" if score >= self._scale.high else "transcript.wrong"
            )
        return self._on_scale("partly" if self._scale.is_percent else "rated", score)

    def measures(self, answer: Transcript) -> list[tuple[str, str]]:
        """An answer's measures, as titles and formatted values."""
        known = (
            (self._measures.get(name) or Measure(self.name(name)), value)
            for name, value in answer.measures.items()
        )
        return [(each.title, self._value(each, v)) for each, v in known if v != each.usual]

    def _value(self, measure: Measure, value: float) -> str:
        if measure.unit == "yes_no" and value in (0, 1):
            return self._words("transcript.yes" if value else "transcript.no")
        if measure.unit == "percent":
            return f"{figure(value * 100)}%"
        return self._on_scale("rated", value) if measure.unit == "rating" else figure(value, 6)

    def _on_scale(self, key: str, score: float) -> str:
        shown, highest = figure(score * self._scale.factor), figure(self._scale.best)
        return self._words(f"transcript.{key}", score=shown, highest=highest)

    def _note(self, line: str) -> str:
        return translate_note(line, self._words.language, self._scope) if self._scope else line


def _measures(words: Words, table: BenchmarkTable, gradebook: Gradebook) -> Mapping[str, Measure]:
    is_rated = not table.scale.is_percent and not table.tool
    metrics = (metric for each in gradebook.protocols.values() for metric in each.scoring.metrics)
    found = {
        mean.measure: Measure(
            _spaced(words.translate(mean.title)),
            "percent" if mean.factor == 100 else "rating" if is_rated else "number",
        )
        for mean in metrics
        if isinstance(mean, Mean)
    }
    if is_rated or table.tool:  # where names are the maintainer's or another tool's
        return found
    for name, title in words.section("measure").items():
        found[name] = Measure(title, found.get(name, Measure(title)).unit, _USUAL.get(name))
    for name, title in words.section("yes_no_measure").items():
        found[name] = Measure(title, "yes_no", _USUAL.get(name))
    return found


def _spaced(name: str) -> str:
    return name.replace("_", " ")
