"""The kind `checklist`: a judge says which of a question's criteria the reply meets."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic import field_validator

from evalsite.benchmarks.base import Workload
from evalsite.benchmarks.kinds.base import WHOLE_REPLY_SAMPLING, Example
from evalsite.benchmarks.kinds.own_questions import OwnQuestions
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.config.schema import JudgedEntry
from evalsite.core.answer import Answer
from evalsite.core.bilingual import bilingual, paragraph
from evalsite.core.description import Scoring
from evalsite.core.grade import Fault, Grade
from evalsite.core.question import Question
from evalsite.datasets.answer_keys.criteria import checklist_key, read_criteria
from evalsite.datasets.cells import BadRow
from evalsite.errors import EvalsiteError
from evalsite.grading import checklist
from evalsite.grading.conversation import conversation_text, reply_text
from evalsite.grading.judge import Judge, JudgeTemplate
from evalsite.util.text import short_list
from runners import Sampling


class OwnChecklistEntry(OwnEntry, JudgedEntry):
    """The settings of a user's `checklist` benchmark."""

    criteria: list[str] = []
    """The [criteria](explanation/checks.md#checklist) of the rows that have none. They are
    published even for a closed set."""

    @field_validator("criteria", mode="before")
    @classmethod
    def _are_read_like_a_cell(cls, given: object) -> list[str]:
        listed = given if isinstance(given, list) else [given]
        if not all(isinstance(each, str) for each in listed):
            raise ValueError('must be a list such as ["It is polite.", "It names no rival."]')
        try:
            return read_criteria(given)
        except BadRow as problem:
            raise ValueError(problem) from None


class OwnChecklist(OwnQuestions[OwnChecklistEntry]):
    """A user's file of the kind `checklist`."""

    Entry = OwnChecklistEntry
    kind = "checklist"
    dimension = "alignment"
    judge_use = "always"
    grading = bilingual(
        "A judge reads the conversation and the reply, with no reference answer, and says whether "
        "each of the question's criteria is met. A verdict that is unreadable or incomplete is "
        "asked for again, and never becomes a score. A reply that is empty, cut off or blocked "
        "meets none.",
        "裁判模型阅读对话和回复，不借助参考答案，逐条判定该题的标准是否满足。"
        "评判无法解析或不完整时会重新询问裁判模型，绝不计为分数。"
        "回复为空、被截断或被拦截，视为不满足任何标准。",
    )
    formula = bilingual(
        "A question earns the share of its criteria that are met. The score is the mean of the "
        "questions, in percent.",
        "每道题的得分为已满足的标准所占的比例。总分为各题得分的平均值，以百分比计。",
    )
    workload = Workload(reply_tokens=500, verdict_tokens=200)

    @cached_property
    def judge_templates(self) -> dict[str, JudgeTemplate]:
        own, file = checklist.JUDGE_TEMPLATES, self.entry.judge_template
        return JudgeTemplate.by_language(own, file, self.root, checklist.PLACEHOLDERS)

    def questions(self) -> list[Question]:
        questions = super().questions()
        bare = [q.id for q in questions if q.id not in self.entry.exclude and not self._criteria(q)]
        if bare:
            raise EvalsiteError(
                f"{self.name} has no criteria for question {short_list(bare)}. Fill in the column "
                "`criteria`, or give the entry `criteria` for the rows that have none."
            )
        return questions

    def with_key(self, question: Question, key: str) -> Question:
        corrected = checklist_key({"criteria": key})
        if not corrected.details:
            raise ValueError("the answer must list the question's criteria, one on each line.")
        details = {**question.details, **corrected.details}
        return replace(question, reference=corrected.reference, details=details)

    def shown_answer(self, example: Example) -> str:
        raise example.lacks_reply(self.kind)

    def sampling(self, question: Question) -> Sampling:
        return dict(WHOLE_REPLY_SAMPLING)

    def grader(self) -> dict[str, Any]:
        return checklist.grader(self.judge_templates) | {"criteria": self.entry.criteria}

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        assert judge is not None, "a run without a judge is refused before it starts"
        asked = conversation_text(self.prompt(question))
        shown = replace(question, text=asked)
        reply = reply_text(answer.text, answer.tool_calls)
        template = self.judge_templates[question.language]
        return await checklist.grade_checklist(
            shown, reply, self._criteria(question), judge, template
        )

    def forfeit(self, fault: Fault) -> Grade:
        return Grade(0, fault, measures={"all_criteria_met": 0})

    def scoring(self) -> Scoring:
        scoring = super().scoring()
        return scoring.model_copy(
            update={"metrics": checklist.METRICS, "verdicts": checklist.VERDICTS}
        )

    def grading_method(self) -> dict[str, Any]:
        usual = bilingual(
            "Where a question has no criteria, these apply.", "题目未列标准时，采用以下标准。"
        )
        listed = paragraph(usual, *(f"{each.rstrip('.。')}." for each in self.entry.criteria))
        templates = (
            replace(template, text=f"{template.text}\n\n{checklist.FORM_REQUESTS[language]}")
            for language, template in self.judge_templates.items()
        )
        return {
            "grading": paragraph(self.grading, listed if self.entry.criteria else ""),
            "formula": self.formula,
            **JudgeTemplate.together(templates).methodology(),
        }

    def _criteria(self, question: Question) -> list[str]:
        return question.details.get("criteria") or self.entry.criteria
