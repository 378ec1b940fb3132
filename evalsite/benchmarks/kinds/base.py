"""The base of every kind of question: a prompt template, a data file and a description."""

from collections.abc import Mapping
from string import ascii_uppercase
from typing import Any, ClassVar, NamedTuple

from evalsite.benchmarks.base import EntryT
from evalsite.benchmarks.preset import Preset
from evalsite.core.bilingual import bilingual, paragraph
from evalsite.core.description import Scoring
from evalsite.core.question import Question
from evalsite.datasets.dialogues import dialogue_of
from evalsite.datasets.downloads import Download
from evalsite.datasets.question_files import columns_of, questions_in
from evalsite.errors import EvalsiteError
from evalsite.grading import rules
from evalsite.tabular import read_table
from evalsite.util.text import fill
from runners import Message, Sampling

# For the kinds that grade a whole reply, which may run long and scores lowest if it is truncated.
WHOLE_REPLY_SAMPLING: Sampling = {"temperature": 0, "max_tokens": 4096}
WRONG_WITHOUT_ANSWER = bilingual(
    "A reply with no answer, or with several, counts as wrong, as does one that is empty, "
    "cut off or blocked.",
    "回复没有给出答案或给出多个答案，均计为错误；回复为空、被截断或被拦截时也是如此。",
)
_ANSWER_LINES = {"en": "Answer: {}", "zh": "答案：{}"}


def fill_prompt(template: str, question: Question, **more: str) -> str:
    """Fill a template's `{question}`, `{options}` (as lines "(A) ...") and `more` placeholders."""
    lettered = zip(ascii_uppercase, question.options, strict=False)
    options = "\n".join(f"({letter}) {option}" for letter, option in lettered)
    return fill(template, question=question.text, options=options, **more)


def shots_label(count: int) -> str:
    """The label of a benchmark that shows this many few-shot examples."""
    if not count:
        return bilingual("0-shot", "零样本")
    return bilingual("{count:number}-shot", "{count} 个示例", count=count)


class Example(NamedTuple):
    """A few-shot example, with where it is written, for error messages."""

    place: str
    question: Question
    reply: str  # empty if the answer alone is to be shown

    def lacks_reply(self, kind: str, advice: str = "") -> EvalsiteError:
        """The error for an example whose answer key cannot be shown as a reply."""
        message = f"{self.place}: this example of the kind {kind!r} needs a `reply`. Give it one."
        return EvalsiteError(paragraph(message, advice))


class Kind(Preset[EntryT]):
    """A way of asking and grading questions. A built-in can be a subclass that only sets fields."""

    kind: ClassVar[str]
    """The name of this kind in evalsite.toml."""
    templates: ClassVar[Mapping[str, str]] = {"en": "{question}", "zh": "{question}"}
    """The prompt for each language, with `{question}` and, for choices, `{options}`."""
    data: ClassVar[Download | None] = None
    """The pinned file of questions. Unless `questions` is overridden, it is read like a user's."""
    columns: ClassVar[Mapping[str, str]] = {}
    """The file's column names by evalsite's, where they differ: `{"question": "body"}`."""

    def downloads(self) -> list[Download]:
        return [self.data] if self.data else []

    def questions(self) -> list[Question]:
        assert self.data, "a built-in sets `data`, or overrides `questions`"
        self.data.read()  # downloads the file if need be, and checks its hash
        path = self.data.find()
        assert path
        rows = read_table(path, columns_of(self.kind), chosen=self.columns, name=self.data.path)
        return questions_in([rows], self.kind, first_index=None)

    def template(self, language: str) -> str:
        """The prompt template for a language, or the first one if that language has none."""
        return self.templates.get(language) or next(iter(self.templates.values()))

    @property
    def prompt_templates(self) -> list[str]:
        return list(dict.fromkeys(map(self.template, self.templates)))

    def prompt(self, question: Question) -> list[Message]:
        return dialogue_of(question, fill_prompt(self.template(question.language), question))

    def question_for_judge(self, question: Question) -> Question:
        """The question as a judge reads it: with its system prompt and dialogue in its text."""
        return question

    def shown_answer(self, example: Example) -> str:
        """The reply to show for a few-shot example without one: its key in the asked format."""
        return example.question.reference


class RuleGraded(Kind[EntryT]):
    """A kind whose short final answer is extracted by rules and compared with the key."""

    dimension = "semantics"
    ends_at_further_question = True
    formula = bilingual(
        "The score is the percentage of questions answered correctly.",
        "得分为答对题目的百分比。",
    )

    def shown_answer(self, example: Example) -> str:
        return _ANSWER_LINES[example.question.language].format(example.question.reference)

    def grader(self) -> dict[str, Any]:
        return {"kind": self.kind, "rules": rules.RULES_VERSION}

    def scoring(self) -> Scoring:
        return Scoring(tree=self.tree, vote="by_key")

    def grading_method(self) -> dict[str, Any]:
        return {"grading": paragraph(self.grading, WRONG_WITHOUT_ANSWER), "formula": self.formula}
