"""An open stand-in for SuperBench's semantics dimension: 7,203 questions from public sets."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from evalsite.benchmarks.base import Benchmark
from evalsite.benchmarks.builtin.semantics_open import SOURCES, download
from evalsite.benchmarks.semantics.sources import PARTS
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.answer import Answer
from evalsite.core.description import Group, Methodology, Scoring
from evalsite.core.grade import Grade
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.errors import EvalsiteError
from evalsite.grading import math, rules
from evalsite.grading.judge import Judge
from evalsite.util.text import fill
from runners import Message

GROUPS = ("commonsense", "science", "maths", "reading")
LANGUAGES = ("en", "zh")

_ENGLISH = 'Reason step by step. Then end with a line that holds only "Answer:" and'
_CHINESE = "请一步一步推理，最后一行只写“答案：”和"
TEMPLATES = {
    ("en", "choice"): f"{{question}}\n\n{{options}}\n\n{_ENGLISH} the letter of the right option.",
    ("en", "yes_no"): f"{{question}}\n\n{_ENGLISH} yes or no.",
    ("en", "number"): f"{{question}}\n\n{_ENGLISH} the number.",
    ("en", "math"): f"{{question}}\n\n{_ENGLISH} the exact result in LaTeX.",
    ("zh", "choice"): f"{{question}}\n\n{{options}}\n\n{_CHINESE}唯一正确选项的字母。",
    ("zh", "number"): f"{{question}}\n\n{_CHINESE}数字。",
}


class SemanticsOpen(Benchmark[BenchmarkEntry]):
    title = "Semantics (open)"
    dimension = "semantics"
    ends_at_further_question = True

    def downloads(self) -> list[Download]:
        return [download(part.file) for part in PARTS]

    def questions(self) -> list[Question]:
        return [question for part in PARTS for question in part.questions()]

    def with_key(self, question: Question, key: str) -> Question:
        if question.details["kind"] == "number":
            rules.check_number_key(key)
        if question.details["kind"] == "yes_no" and key.lower() not in ("yes", "no"):
            raise ValueError("the answer must be yes or no.")
        return super().with_key(question, key)

    async def screen(self, questions: Sequence[Question]) -> Mapping[str, str]:
        """Refuses a corrected key that cannot be graded. The sources' own keys all can."""
        corrected = [
            question
            for question in questions
            if question.id in self.entry.corrections and question.details["kind"] == "math"
        ]
        for id, fault in (await math.faulty_keys(corrected)).items():
            raise EvalsiteError(
                f"{self.name}, the correction of question {id}: the answer {fault}."
            )
        return {}

    def prompt(self, question: Question) -> list[Message]:
        options = zip(ascii_uppercase, question.options, strict=False)
        content = fill(
            TEMPLATES[question.language, question.details["kind"]],
            question=question.text,
            options="\n".join(f"({letter}) {option}" for letter, option in options),
        )
        return [{"role": "user", "content": content}]

    def grader(self) -> dict[str, Any]:
        return {"rules": rules.RULES_VERSION, **math.versions()}

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        reply, key = answer.text, question.reference
        match question.details["kind"]:
            case "choice":
                return rules.grade_choice(reply, key, question.options, question.text)
            case "yes_no":
                return rules.grade_yes_no(reply, key, question.text)
            case "number":
                return rules.grade_number(reply, key, question.text)
        return await math.grade_expression(reply, key, question.text)

    async def close(self) -> None:
        await math.pool.close()

    def scoring(self) -> Scoring:
        groups: list[str | Group] = [
            Group(name=group, members=[f"{group}-{language}" for language in LANGUAGES])
            for group in GROUPS
        ]
        return Scoring(tree=Group(name="total", members=groups))

    def methodology(self) -> Methodology:
        return Methodology(
            measures="Common-sense knowledge, science knowledge, maths and reading comprehension, "
            "in English and Chinese. Each question is asked once in its own language, with no "
            "examples, and the model is told to reason step by step. The sets are old and public, "
            "so a model may have been trained on them. No page shows a question of BIG-Bench Hard "
            "or CHARM, whose publishers ask that they stay out of training data.",
            sources=SOURCES,
            grading="Rules read the answer that the reply states last. A choice, or a yes or no, "
            "must be the reference's. A number is right if it is off by less than 0.001, and by "
            f"less than 1% of a reference that is not zero. {math.METHOD} A reply with no "
            "answer, or with several, counts as wrong, as does one that is empty, cut off or "
            "blocked.",
            formula="A category, such as maths in Chinese, scores the percentage of its questions "
            "answered correctly. Common sense, science, maths and reading are each the mean of "
            "their two languages. The total is the mean of these four.",
            departures=[
                "This is not SuperBench's ExtremeGLUE, which was never released, and its scores "
                "must not be compared with those. It shares the four abilities and the way of "
                "asking, but has other questions and prompts. Its tolerance for numbers is "
                "SuperBench's, narrowed for references below 0.1.",
                "SuperBench kept only the questions that models found hardest. Here none is left "
                "out for being easy.",
                "The two languages weigh the same, although English has more questions.",
                "Of the Gaokao sets, 42 questions with several right options and 26 Chinese "
                "questions with no passage are left out.",
                "Three MATH questions ask for all solutions, but AGIEval's key has only the last. "
                "Here the key has all that the worked solution gives.",
                "The sources' other faults are kept: a few questions occur twice, four of them "
                "with two different keys, and four have only a heading for a passage.",
                "The prompts are evalsite's, so a score on one source is not that source's "
                "official score.",
            ],
            prompt_templates=list(TEMPLATES.values()),
        )
