"""SimpleQA (Wei et al. 2024): 4,326 short questions with one indisputable answer."""

import ast
import csv
import io
from typing import Literal

from evalsite.benchmarks.kinds.factual import FactualEntry, FactualKind
from evalsite.core.description import Methodology, Source
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download

ALIASES = ["simple_qa"]
DATA = Download(
    "simpleqa/simple_qa_test_set.csv",
    "https://openaipublic.blob.core.windows.net/simple-evals/simple_qa_test_set.csv",
    "feee3f7e7db3617e94e8fcf1977b756ec420ef8568f4e0fcbbe0e92e9d5fc032",
    mirrors=(
        "https://raw.githubusercontent.com/tavily-ai/tavily-SimpleQA/14b8f57c99e14391870d46d89329ce0d08affe47/datasets/simple_qa_test_set.csv",
    ),
)
SOURCE = Source(
    title="SimpleQA",
    credit="Wei et al. 2024, OpenAI",
    licence="MIT",
    url="https://arxiv.org/abs/2411.04368",
)
TEMPLATES = {"instruction": "Answer the question:\n\n{question}", "bare": "{question}"}


class SimpleQAEntry(FactualEntry):
    prompt: Literal["instruction", "bare"] = "instruction"
    """`"instruction"` puts EvalScope's line before the question. `"bare"` is OpenAI's form."""


class SimpleQA(FactualKind[SimpleQAEntry]):
    Entry = SimpleQAEntry
    title = "SimpleQA"
    question_count = 4326
    needs = "a judge, or else rules grade it"
    summary = "SimpleQA asks short questions on obscure facts, which a model may decline to answer."
    column_titles = {
        "incorrect": "incorrect",
        "not_attempted": "not attempted",
        "correct_given_attempted": "correct given attempted",
        "f_score": "F-score",
    }
    data = DATA

    def questions(self) -> list[Question]:
        rows = csv.DictReader(io.StringIO(DATA.read().decode(), newline=""))
        return [_question(number, row) for number, row in enumerate(rows)]

    def methodology(self) -> Methodology:
        departures = ["Replies are sampled at temperature 0, where OpenAI's code uses 0.5."]
        if self.entry.prompt == "instruction":
            departures.append(
                "One line of instruction comes before the question, as in EvalScope. OpenAI's "
                "code sends the bare question."
            )
        if self.judged:
            departures.append(
                "OpenAI's code reads an unclear verdict as not attempted. Here it is no grade."
            )
        return Methodology(
            measures="Whether a model knows short, obscure facts, and whether it holds back "
            "when it does not. Each question is asked once, with no examples and no tools. The "
            "authors estimate that about 3% of the questions are faulty.",
            sources=[SOURCE],
            departures=departures,
            prompt_templates=self.prompt_templates(),
            **self.grading_method(),
        )

    def template(self, language: str) -> str:
        return self.with_confidence(TEMPLATES[self.entry.prompt])


def _question(number: int, row: dict[str, str]) -> Question:
    metadata = ast.literal_eval(row["metadata"])
    # Some entries hold several addresses, or remarks beside them.
    words = (word for entry in metadata["urls"] for word in entry.split())
    return Question(
        id=str(number),
        text=row["problem"],
        reference=row["answer"],
        category=metadata["topic"],
        tags={"answer_type": metadata["answer_type"]},
        sources=tuple(dict.fromkeys(word for word in words if word.startswith("http"))),
    )
