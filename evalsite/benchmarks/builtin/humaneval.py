"""HumanEval (Chen et al. 2021): 164 Python functions to complete from their docstrings."""

import gzip
import json
from collections.abc import Mapping

from evalsite.benchmarks.kinds.code import CodeKind
from evalsite.core.bilingual import bilingual, bilingual_list
from evalsite.core.description import Source
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.grading.code.python.toolchains import PlainPython
from evalsite.grading.code.toolchain import Problem, Toolchain
from evalsite.util.text import fill
from runners import Message

SOURCE = Source(
    title="HumanEval",
    credit="Chen et al. 2021, OpenAI",
    licence="MIT",
    url="https://arxiv.org/abs/2107.03374",
)
TEMPLATE = (
    "Complete this Python function. Reply with the whole function in one code block.\n\n"
    "```python\n{question}\n```"
)


class HumanEval(CodeKind):
    title = "HumanEval"
    question_count = 164
    needs = "the sandbox"
    summary = bilingual(
        "HumanEval runs tests on Python functions written from a docstring.",
        "HumanEval 让模型根据文档字符串编写 Python 函数，并用测试用例检验。",
    )
    measures = bilingual(
        "Whether a model can write a short Python function from its signature and docstring. "
        "The problems are old and public, so a model may have been trained on them.",
        "考查模型能否根据函数签名和文档字符串写出简短的 Python 函数。"
        "这些题目公开已久，模型可能在训练中见过。",
    )
    data = Download(
        "human-eval/data/HumanEval.jsonl.gz",
        "https://raw.githubusercontent.com/openai/human-eval/"
        "6d43fb980f9fee3c892a914eda09951f772ad10d/data/HumanEval.jsonl.gz",
        "b796127e635a67f93fb35c04f4cb03cf06f38c8072ee7cee8833d7bee06979ef",
    )
    sources = [SOURCE]
    templates = {"en": TEMPLATE}
    departures = bilingual_list(
        "The original has a base model continue the function. Here a chat model is asked for it, "
        "and may give the whole function or only its body.",
        "原版让基座模型续写函数。本站向对话模型提问，模型可以给出完整函数，也可以只给出函数体。",
        "The original's time limit is 3 seconds.",
        "原版的时限为 3 秒。",
    )

    def questions(self) -> list[Question]:
        return [
            Question(
                id=row["task_id"],
                text=row["prompt"],
                reference=row["prompt"] + row["canonical_solution"],
                details={"tests": row["test"], "entry_point": row["entry_point"]},
            )
            for row in map(json.loads, gzip.decompress(self.data.read()).splitlines())
        ]

    def prompt(self, question: Question) -> list[Message]:
        return [{"role": "user", "content": fill(TEMPLATE, question=question.text.strip("\n"))}]

    def toolchains(self) -> Mapping[str, Toolchain]:
        return {"python": PlainPython()}

    def problem(self, question: Question) -> tuple[str, Problem]:
        return "python", Problem(given=question.text, **question.details)
