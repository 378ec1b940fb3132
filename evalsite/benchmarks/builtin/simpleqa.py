"""SimpleQA (Wei et al. 2024): 4,326 short questions with one indisputable answer."""

import ast
import csv
import io
from typing import Literal

from evalsite.benchmarks.kinds.factual import FactualEntry, FactualKind
from evalsite.core.bilingual import bilingual
from evalsite.core.description import Source
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download

ALIASES = ["simple_qa"]
SOURCE = Source(
    title="SimpleQA",
    credit="Wei et al. 2024, OpenAI",
    licence="MIT",
    url="https://arxiv.org/abs/2411.04368",
)
TEMPLATES = {"instruction": "Answer the question:\n\n{question}", "bare": "{question}"}

_TEMPERATURE = bilingual(
    "Replies are sampled at temperature 0, where OpenAI's code uses 0.5.",
    "本站的采样温度为 0，OpenAI 的代码则为 0.5。",
)
_INSTRUCTION = bilingual(
    "One line of instruction comes before the question, as in EvalScope. OpenAI's code sends the "
    "bare question.",
    "与 EvalScope 相同，题目前加有一句说明。OpenAI 的代码只发送题目本身。",
)
_UNCLEAR_VERDICT = bilingual(
    "OpenAI's code reads an unclear verdict as not attempted. Here it is no grade.",
    "OpenAI 的代码把含义不明的评判当作未作答。本站不将其计为评分。",
)

# Categories, tags, and a column of published scores.
TRANSLATIONS = {
    "Art": "艺术",
    "Geography": "地理",
    "History": "历史",
    "Music": "音乐",
    "Politics": "政治",
    "Science and technology": "科技",
    "Sports": "体育",
    "TV shows": "电视节目",
    "Video games": "电子游戏",
    "answer_type": "答案类型",
    "Date": "日期",
    "Number": "数字",
    "Person": "人物",
    "Place": "地点",
    "f_score": "F 值",
}


class SimpleQAEntry(FactualEntry):
    prompt: Literal["instruction", "bare"] = "instruction"
    """`"instruction"` puts EvalScope's line before the question. `"bare"` is OpenAI's form."""


class SimpleQA(FactualKind[SimpleQAEntry]):
    Entry = SimpleQAEntry
    title = "SimpleQA"
    question_count = 4326
    needs = "a judge, or else rules grade it"
    summary = bilingual(
        "SimpleQA asks short questions on obscure facts, which a model may decline to answer.",
        "SimpleQA 用简短的问题考查冷门事实，模型可以选择不作答。",
    )
    column_titles = {
        "incorrect": "incorrect",
        "not_attempted": "not attempted",
        "correct_given_attempted": "correct given attempted",
        "f_score": "F-score",
    }
    data = Download(
        "simpleqa/simple_qa_test_set.csv",
        "https://openaipublic.blob.core.windows.net/simple-evals/simple_qa_test_set.csv",
        "feee3f7e7db3617e94e8fcf1977b756ec420ef8568f4e0fcbbe0e92e9d5fc032",
        mirrors=(
            "https://raw.githubusercontent.com/tavily-ai/tavily-SimpleQA/14b8f57c99e14391870d46d89329ce0d08affe47/datasets/simple_qa_test_set.csv",
        ),
    )
    measures = bilingual(
        "Whether a model knows short, obscure facts, and whether it holds back when it does not. "
        "Each question is asked once, with no examples and no tools. The authors estimate that "
        "about 3% of the questions are faulty.",
        "考查模型是否知道简短而冷僻的事实，以及不知道时能否不妄加作答。"
        "每道题目提问一次，不给示例，也不提供工具。据原作者估计，约 3% 的题目本身有误。",
    )
    sources = [SOURCE]

    def questions(self) -> list[Question]:
        rows = csv.DictReader(io.StringIO(self.data.read().decode(), newline=""))
        return [_question(number, row) for number, row in enumerate(rows)]

    @property
    def departures(self) -> list[str]:
        instruction = [_INSTRUCTION] if self.entry.prompt == "instruction" else []
        return [_TEMPERATURE, *instruction, *([_UNCLEAR_VERDICT] if self.judged else [])]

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
