"""The kinds `json`, `contains`, `regex` and `tools`, which check a whole reply by rule."""

import asyncio
from dataclasses import replace
from typing import Any

from evalsite.benchmarks.base import EntryT, Workload
from evalsite.benchmarks.kinds.base import (
    WHOLE_REPLY_SAMPLING,
    Example,
    Kind,
    RuleGraded,
    fill_prompt,
)
from evalsite.benchmarks.kinds.own_questions import OwnQuestions
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.core.answer import Answer
from evalsite.core.bilingual import bilingual, paragraph
from evalsite.core.description import Scoring
from evalsite.core.grade import Fault, Grade
from evalsite.core.question import Question
from evalsite.datasets.answer_keys import checks
from evalsite.datasets.dialogues import dialogue_of
from evalsite.grading import text_match
from evalsite.grading.judge import Judge
from evalsite.grading.structured import STRUCTURED_VERSION, json_reply, tool_calls
from runners import Message, Sampling

_FORFEITS = bilingual(
    "A reply that is empty, cut off or blocked counts as wrong.",
    "回复为空、被截断或被拦截，均计为错误。",
)


class CheckedKind(Kind[EntryT]):
    """A kind whose whole reply is checked by rule, with no final answer to extract."""

    dimension = "alignment"
    formula = RuleGraded.formula

    def sampling(self, question: Question) -> Sampling:
        return dict(WHOLE_REPLY_SAMPLING)

    def scoring(self) -> Scoring:
        return Scoring(tree=self.tree, vote="none")

    def grading_method(self) -> dict[str, Any]:
        return {"grading": paragraph(self.grading, _FORFEITS), "formula": self.formula}


class TextMatchKind(CheckedKind[EntryT]):
    """A kind that searches the reply, so that its key is no reply to show as an example."""

    def grader(self) -> dict[str, Any]:
        return {"kind": self.kind, "text_match": text_match.TEXT_MATCH_VERSION}

    def shown_answer(self, example: Example) -> str:
        raise example.lacks_reply(self.kind)


class ContainsKind(TextMatchKind[EntryT]):
    """Grades a reply by whether it contains the key."""

    kind = "contains"
    grading = bilingual(
        "The reply must contain the reference, and not merely inside a longer word or number. "
        "Letter case, character width, spacing and emphasis are ignored.",
        "回复须包含参考答案，且不能只是更长的单词或数字的一部分。大小写、全半角、空格和强调标记不计。",
    )

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        return text_match.grade_contains(answer.text, question.reference)


class OwnContains(OwnQuestions[OwnEntry], ContainsKind[OwnEntry]):
    """A user's file of the kind `contains`."""


class RegexKind(TextMatchKind[EntryT]):
    """Grades a reply by whether the key, a regular expression, matches somewhere in it."""

    kind = "regex"
    grading = bilingual(
        "The reference is a regular expression, which must match somewhere in the reply.",
        "参考答案是一个正则表达式，须与回复中的某一处匹配。",
    )

    def with_key(self, question: Question, key: str) -> Question:
        return super().with_key(question, checks.regex_key({"answer": key}).reference)

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        # In a thread, so that a slow pattern holds up no request.
        return await asyncio.to_thread(text_match.grade_regex, answer.text, question.reference)


class OwnRegex(OwnQuestions[OwnEntry], RegexKind[OwnEntry]):
    """A user's file of the kind `regex`."""


class JsonKind(CheckedKind[EntryT]):
    """Grades the reply's JSON value against the key, or else against the question's schema."""

    kind = "json"
    templates = {"en": "{question}\n\nReply with only JSON.", "zh": "{question}\n\n只回复 JSON。"}
    grading = bilingual(
        "The reply's JSON must equal the reference or, where there is none, be valid under the "
        "question's JSON Schema. It may stand in a code block or among prose. "
        "The order of keys does not count, and 1.0 equals 1. "
        "Invalid JSON, and several different values, count as wrong.",
        "回复中的 JSON 须与参考答案相等；没有参考答案时，须符合该题的 JSON Schema。"
        "JSON 可以放在代码块或正文之中。键的顺序不计，1.0 与 1 视为相等。"
        "JSON 不合法，或给出多个不同的值，均计为错误。",
    )

    def with_key(self, question: Question, key: str) -> Question:
        cells = {"answer": key, "schema": question.details.get("schema")}
        return super().with_key(question, checks.json_key(cells).reference)

    def prompt(self, question: Question) -> list[Message]:
        # Only a user's template shows the schema, since a `const` in it may be the answer.
        template, schema = self.template(question.language), question.details.get("schema", "")
        return dialogue_of(question, fill_prompt(template, question, schema=schema))

    def shown_answer(self, example: Example) -> str:
        if not example.question.reference:
            raise example.lacks_reply(self.kind)
        return example.question.reference

    def grader(self) -> dict[str, Any]:
        return {"kind": self.kind, "structured": STRUCTURED_VERSION}

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        key, schema = question.reference, question.details.get("schema")
        return await asyncio.to_thread(json_reply.grade_json, answer.text, key, schema)

    def forfeit(self, fault: Fault) -> Grade:
        return replace(super().forfeit(fault), measures=json_reply.WITHOUT_JSON)

    def scoring(self) -> Scoring:
        return super().scoring().model_copy(update={"metrics": json_reply.METRICS})


class OwnJson(OwnQuestions[OwnEntry], JsonKind[OwnEntry]):
    """A user's file of the kind `json`."""


class ToolsKind(CheckedKind[EntryT]):
    """Grades the tool calls of one reply against the key's. No tool is run."""

    kind = "tools"
    dimension = "agent"
    workload = Workload(reply_tokens=80)
    grading = bilingual(
        "The reply must make the reference's tool calls, in any order, and no others. "
        "Where the reference has none, it must call nothing. "
        "Arguments must fit the tool's schema and equal the reference's, apart from letter case, "
        "character width, spacing and defaults. No tool is run.",
        "回复须做出参考答案中的全部工具调用，顺序不限，且不得有其他调用。"
        "参考答案中没有调用时，回复不得调用任何工具。"
        "参数须符合工具的 Schema 并与参考答案一致，大小写、全半角、空格和默认值不计。"
        "工具不会实际执行。",
    )
    formula = paragraph(
        RuleGraded.formula,
        bilingual(
            "The rate of needless calls is over the questions that need no call, and the other "
            "rates are over those that need one. They leave out replies that are empty, cut off "
            "or blocked.",
            "不必要调用的比例以无需调用的题目为基数，其余各比例以需要调用的题目为基数。"
            "为空、被截断或被拦截的回复不计入这些比例。",
        ),
    )

    def with_key(self, question: Question, key: str) -> Question:
        return super().with_key(question, checks.calls_key(key, self.tool_definitions(question)))

    def shown_answer(self, example: Example) -> str:
        raise example.lacks_reply(self.kind, "To show a call and its result, use `messages`.")

    def grader(self) -> dict[str, Any]:
        return {"kind": self.kind, "structured": STRUCTURED_VERSION}

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        tools = self.tool_definitions(question)
        return await asyncio.to_thread(tool_calls.grade_by_key, answer, question.reference, tools)

    def scoring(self) -> Scoring:
        return super().scoring().model_copy(update={"metrics": tool_calls.METRICS})


class OwnTools(OwnQuestions[OwnEntry], ToolsKind[OwnEntry]):
    """A user's file of the kind `tools`."""
