"""The kind `factual`: short questions of fact, graded as in SimpleQA."""

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Literal

from typing_extensions import TypeVar

from evalsite.benchmarks.base import Workload
from evalsite.benchmarks.kinds.base import Example, Kind
from evalsite.benchmarks.kinds.own_questions import OwnQuestions
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.config.schema import BenchmarkEntry, JudgedEntry
from evalsite.core.answer import Answer
from evalsite.core.bilingual import bilingual, paragraph
from evalsite.core.description import Scoring
from evalsite.core.grade import Fault, Grade
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from evalsite.grading import confidence, factual
from evalsite.grading.conversation import reply_text
from evalsite.grading.judge import Judge, JudgeTemplate

_CALIBRATION = bilingual(
    "The calibration error is the mean gap between stated confidence and the share "
    "that is correct, over ten equal bins of confidence weighted by their answers. "
    "Answers that state no confidence are left out of it.",
    "校准误差的算法是：将置信度等分为十档，求每档中模型自报的置信度与实际正确率之差，"
    "再按各档的作答数加权平均。未给出置信度的作答不计入其中。",
)
_FORFEITS = bilingual(
    "A reply that is empty, cut off or blocked counts as not attempted.",
    "回复为空、被截断或被拦截，均计为未作答。",
)
_BY_JUDGE = bilingual(
    "A judge compares the reply with the reference and grades it correct, incorrect or not "
    "attempted. An unreadable verdict is asked for again, and never becomes a grade.",
    "裁判模型对照参考答案，将回复评为正确、错误或未作答。评判无法解析时会重新询问裁判模型，"
    "绝不计为评分。",
)
_BY_RULES = bilingual(
    "Rules for names, dates, numbers and abstentions grade the reply correct, incorrect or not "
    "attempted. They miss paraphrases, so these scores are not comparable with judged ones.",
    "依据针对名称、日期、数字和放弃作答的规则，将回复评为正确、错误或未作答。"
    "规则无法识别同义改写，因此这些得分不能与裁判模型评出的得分比较。",
)


class FactualEntry(JudgedEntry):
    """The settings of a `factual` benchmark."""

    grader: Literal["auto", "rules"] = "auto"
    """`"auto"` is the judge if there is one. `"rules"` always uses
    [rules](explanation/factual-rules.md)."""
    confidence: bool = False
    """The model also states its confidence."""


FactualEntryT = TypeVar("FactualEntryT", bound=FactualEntry, default=FactualEntry)


class FactualKind(Kind[FactualEntryT]):
    """Grades a reply correct, incorrect or not attempted, by a judge or else by rules."""

    Entry: ClassVar[type[BenchmarkEntry]] = FactualEntry
    kind = "factual"
    templates = {"en": "Answer the question:\n\n{question}", "zh": "请回答问题：\n\n{question}"}
    dimension = "factuality"
    judge_use = "if_there_is_one"
    formula = bilingual(
        "With c correct, i incorrect and n not attempted, the score is the percent correct, "
        "c / (c + i + n). Correct given attempted is c / (c + i), and the F-score is the harmonic "
        "mean of the two, 2c / (2c + 2i + n).",
        "设正确 c 道、错误 i 道、未作答 n 道，得分即正确率 c / (c + i + n)。"
        "已答题正确率为 c / (c + i)；F 值为两者的调和平均数，即 2c / (2c + 2i + n)。",
    )
    workload = Workload(reply_tokens=60)

    @cached_property
    def judge_template(self) -> JudgeTemplate:
        return JudgeTemplate.of(factual.JUDGE_TEMPLATE, self.entry.judge_template, self.root)

    def wants_judge(self) -> bool:
        return self.entry.grader != "rules"

    def grader(self) -> dict[str, Any]:
        reader = confidence.CONFIDENCE_VERSION if self.entry.confidence else None
        return factual.grader(self.judge_template if self.judged else None) | {"confidence": reader}

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        reply = answer.text
        if judge:
            question = self.question_for_judge(question)
            reply = reply_text(reply, answer.tool_calls)
        if not self.entry.confidence:
            return await factual.grade_fact(question, reply, judge, self.judge_template)
        reply, measures = confidence.split_confidence(reply)
        if not reply:
            return self.forfeit("empty")
        grade = await factual.grade_fact(question, reply, judge, self.judge_template)
        return replace(grade, measures=measures)

    def forfeit(self, fault: Fault) -> Grade:
        measures = {"stated": 0} if self.entry.confidence else {}
        return Grade(0, fault, label="not_attempted", measures=measures)

    def scoring(self) -> Scoring:
        extra = confidence.METRICS if self.entry.confidence else []
        return Scoring(tree=self.tree, metrics=factual.METRICS + extra, verdicts=factual.VERDICTS)

    def labels(self) -> list[str]:
        by_rules = bilingual("graded by rules, not by a judge", "按规则评分，未使用裁判模型")
        return [] if self.judged else [by_rules]

    def template(self, language: str) -> str:
        return self.with_confidence(super().template(language))

    def with_confidence(self, template: str) -> str:
        """The template, followed by a request to state confidence if the entry asks for that."""
        return f"{template}\n\n{confidence.INSTRUCTION}" if self.entry.confidence else template

    def grading_method(self) -> dict[str, Any]:
        return {
            "grading": paragraph(_BY_JUDGE if self.judged else _BY_RULES, _FORFEITS),
            "formula": paragraph(self.formula, _CALIBRATION if self.entry.confidence else ""),
            **(self.judge_template.methodology() if self.judged else {}),
        }


class OwnFactualEntry(OwnEntry, FactualEntry):
    """The settings of a user's `factual` benchmark."""


class OwnFactual(OwnQuestions[OwnFactualEntry], FactualKind[OwnFactualEntry]):
    """A user's file of the kind `factual`."""

    Entry = OwnFactualEntry

    def template(self, language: str) -> str:
        own = self.entry.template
        return self.with_confidence(own) if own else super().template(language)

    def shown_answer(self, example: Example) -> str:
        if self.entry.confidence:
            raise EvalsiteError(
                f"{example.place}: with `confidence`, an example must state one too. "
                "Give it a `reply`."
            )
        return super().shown_answer(example)
