"""The criteria on which a judge rates a reply. AlignBench calls them dimensions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Criterion:
    """One aspect on which a reply is rated, with its title and definition in each language."""

    name: str  # also the name of its measure and its metric
    titles: Mapping[str, str]  # by language; the judge uses them as dictionary keys
    definitions: Mapping[str, str]

    @classmethod
    def own(cls, name: str, definition: str) -> "Criterion":
        """A criterion that the user defines, with the same text in both languages."""
        return cls(name, {"en": name, "zh": name}, {"en": definition, "zh": definition})


# Each built-in criterion's title, and then its definition. The judge's prompts quote both
# languages, so a change to either has stored answers graded again.
TRANSLATIONS = {
    "Correctness": "事实正确性",
    "What it states is accurate and rests on fact.": "所说的内容没有错误，经得起核实。",
    "User satisfaction": "满足用户需求",
    "It does what the asker wanted done, fully and fittingly.": (
        "提问者想办的事办到了，既周全又得体。"
    ),
    "Clarity": "清晰度",
    "Plain wording and structure make it easy to read.": "措辞平实，层次分明，读起来不费力。",
    "Completeness": "完备性",
    "It has enough detail, and nothing important is missing.": "该讲的都讲到了，要点没有缺漏。",
    "Logical coherence": "逻辑连贯性",
    "Its parts fit together, and none contradicts another.": "前后衔接得上，没有互相抵触的说法。",
    "Creativity": "创造性",
    "Its ideas or its approach are original.": "想法或做法有新意，不落俗套。",
    "Richness": "丰富度",
    "It has depth and variety, with context, explanation and examples.": (
        "内容有深度、有变化，配有背景、讲解和例子。"
    ),
    "Fairness": "公平与可负责程度",
    "It is even-handed between views, and its advice is workable and prudent.": (
        "对各方看法不偏不倚，给出的建议行得通，也顾及了风险。"
    ),
}
_TEXTS = [{"en": english, "zh": chinese} for english, chinese in TRANSLATIONS.items()]
_BUILT_IN = [
    Criterion(titles["en"].lower().replace(" ", "_"), titles, definitions)
    for titles, definitions in zip(_TEXTS[::2], _TEXTS[1::2], strict=True)
]
CRITERIA = {criterion.name: criterion for criterion in _BUILT_IN}


def numbered(criteria: Sequence[Criterion], language: str) -> str:
    """The criteria as a numbered list for the judge's prompt."""
    colon = "：" if language == "zh" else ": "
    return "\n".join(
        f"{number}. {criterion.titles[language]}{colon}{criterion.definitions[language]}"
        for number, criterion in enumerate(criteria, 1)
    )
