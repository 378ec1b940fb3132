"""`method = "likelihood"`: multiple choice by the probability that a model gives each option."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase as LETTERS
from typing import Any

from evalsite.benchmarks.kinds.base import Kind
from evalsite.benchmarks.kinds.own_questions import OwnQuestions
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.core.answer import Answer
from evalsite.core.bilingual import bilingual, paragraph
from evalsite.core.description import Mean, Scoring
from evalsite.core.grade import Fault, Grade
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from evalsite.grading.judge import Judge
from evalsite.util.text import fill
from runners import Message

PER_CHARACTER = Mean(
    name="per_character",
    title=bilingual("Per character", "按字符归一"),
    measure="per_character",
    factor=100,
    by_category=True,
)
# As in lm-eval, in any language.
_BEFORE_OPTION, _AFTER_EXAMPLE = " ", "\n\n"

_NO_REPLY = bilingual(
    "The model writes no reply. It reads the prompt as plain text, without a chat template.",
    "模型不生成回复。提示词以纯文本输入，不套用对话模板。",
)
_BY_TEXT = bilingual(
    "Each option is put after the prompt and a space, and the log-probabilities of its tokens are "
    "summed. The model does not see the other options.",
    "将每个选项接在提示词和一个空格之后，对其各 token 的对数概率求和。模型看不到其他选项。",
)
_BY_LETTER = bilingual(
    "The prompt lists the options, and the log-probability of each one's letter is taken, after "
    "the prompt and a space.",
    "提示词列出各选项，并计算每个选项的字母接在提示词和一个空格之后的对数概率。",
)
_CHOICE = bilingual(
    "The likeliest option is the model's choice, and of equal ones the first. A question that "
    "exceeds the context window counts as wrong.",
    "概率最高的选项即为模型的选择，并列时取靠前者。超出上下文窗口的题目计为错误。",
)
_FORMULA = bilingual(
    "The score is the percentage of questions whose likeliest option is right, as in lm-eval's "
    "acc.",
    "得分为概率最高的选项恰为正确答案的题目所占的百分比，与 lm-eval 的 acc 相同。",
)
_PER_CHARACTER_FORMULA = bilingual(
    "The score per character first divides each log-probability by the option's length in "
    "characters, as in lm-eval's acc_norm.",
    "按字符归一的得分先将对数概率除以选项的字符数，与 lm-eval 的 acc_norm 相同。",
)


class LikelihoodKind(Kind[OwnEntry]):
    """Scores the options' texts, or their letters if the template lists the options."""

    kind = "choice"
    dimension = "semantics"
    templates = {"en": "Question: {question}\nAnswer:", "zh": "问题：{question}\n答案："}

    @property
    def scores_letters(self) -> bool:
        return "{options}" in (self.entry.template or "")

    def continuations_to_score(self, question: Question) -> list[str]:
        choices = LETTERS[: len(question.options)] if self.scores_letters else question.options
        return [_BEFORE_OPTION + choice for choice in choices]

    def grader(self) -> dict[str, Any]:
        return {"likelihood": 1}

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        chosen = _likeliest(answer.logprobs)
        grade = Grade(float(chosen == question.reference), extracted=chosen, rule="likeliest")
        if self.scores_letters:
            return grade
        pairs = zip(answer.logprobs, question.options, strict=True)
        is_right = (
            _likeliest([logprob / len(text) for logprob, text in pairs]) == question.reference
        )
        return replace(grade, measures={PER_CHARACTER.measure: float(is_right)})

    def forfeit(self, fault: Fault) -> Grade:
        return Grade(0, fault, measures={} if self.scores_letters else {PER_CHARACTER.measure: 0})

    def scoring(self) -> Scoring:
        return Scoring(metrics=[] if self.scores_letters else [PER_CHARACTER])

    def labels(self) -> list[str]:
        return [bilingual("by likelihood", "按似然评分")]

    def grading_method(self) -> dict[str, Any]:
        by_letter = self.scores_letters
        return {
            "grading": paragraph(_NO_REPLY, _BY_LETTER if by_letter else _BY_TEXT, _CHOICE),
            "formula": paragraph(_FORMULA, "" if by_letter else _PER_CHARACTER_FORMULA),
        }


class OwnLikelihood(OwnQuestions[OwnEntry], LikelihoodKind):
    """A user's file of the kind `choice`, with `method = "likelihood"`."""

    def questions(self) -> list[Question]:
        questions = super().questions()
        for question in questions:
            is_plain = question.details.keys().isdisjoint({"messages", "tools"})
            if not is_plain or self.entry.kind_of(question) != self.kind:
                raise EvalsiteError(
                    f'{self.name} has method = "likelihood", which scores options after plain '
                    f"text, but question {question.id} has a dialogue, tools or another kind. "
                    "Move such rows to a file of their own, or remove `method`."
                )
        return questions

    def prompt(self, question: Question) -> list[Message]:
        system = question.details.get("system") or self.entry.system
        examples = (self._solved(example.question) for example in self._examples.before(question))
        parts = [*([system] if system else []), *examples, self._posed(question)]
        return [{"role": "user", "content": _AFTER_EXAMPLE.join(parts)}]

    def _posed(self, question: Question) -> str:
        lettered = zip(LETTERS, question.options, strict=False)
        options = "\n".join(f"{letter}. {option}" for letter, option in lettered)
        return fill(self.template(question.language), question=question.text, options=options)

    def _solved(self, example: Question) -> str:
        right = self.continuations_to_score(example)[LETTERS.index(example.reference)]
        return self._posed(example) + right


def _likeliest(logprobs: Sequence[float]) -> str:
    """The letter of the option with the highest log-probability, or of the first of equals."""
    return LETTERS[logprobs.index(max(logprobs))]
