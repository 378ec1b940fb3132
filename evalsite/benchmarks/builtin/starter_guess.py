"""A very short game that needs nothing installed: find a number from "higher" and "lower"."""

from typing import Any

from evalsite.benchmarks.agents.dialogue import Dialogue
from evalsite.benchmarks.agents.environment import EpisodeOutcome, Starter
from evalsite.benchmarks.base import Workload
from evalsite.core.bilingual import bilingual
from evalsite.core.question import Question
from evalsite.grading import rules
from evalsite.util.text import fill
from runners import Message, Sampling

HIGHEST = 7
GUESSES = 3
HINT = "No, it is {direction} than {guess}. Guess again."


class StarterGuess(Starter):
    title = bilingual("Starter guessing game", "入门猜数游戏")
    workload = Workload(reply_tokens=5, turns=GUESSES, tokens_added_by_turn=20)
    prompt_templates = [HINT]
    measures = bilingual(
        "Whether a model can find a number from 1 to {highest:number} in {guesses:number} guesses, "
        "when it is told higher or lower. Halving the range always does.",
        "考查模型能否根据“大了”或“小了”的提示，在 {guesses} 次之内猜中 1 至 {highest} 中的一个数。"
        "用二分法必定能猜中。",
        highest=HIGHEST,
        guesses=GUESSES,
    )
    grading = bilingual(
        "The episode is won by guessing the number. A reply with no number, or with one outside "
        "the range, ends it. So does a reply that is cut off.",
        "猜中即获胜。回复不含数字或数字超出范围时，本局结束。回复被截断时同样如此。",
    )
    formula = bilingual("The score is the percentage of episodes won.", "得分为获胜局数的百分比。")

    def questions(self) -> list[Question]:
        return [
            Question(str(secret), f"Find the number {secret} in {GUESSES} guesses.", str(secret))
            for secret in range(1, HIGHEST + 1)
        ]

    def prompt(self, question: Question) -> list[Message]:
        content = (
            f"I am thinking of a whole number from 1 to {HIGHEST}. You have {GUESSES} guesses. "
            "What is your first guess? Reply with only the number."
        )
        return [{"role": "user", "content": content}]

    def sampling(self, question: Question) -> Sampling:
        return {"temperature": 0, "max_tokens": 24}

    def rules(self) -> dict[str, Any]:
        return {"version": 1, "hint": HINT, "extraction": rules.RULES_VERSION}

    async def play(self, question: Question, dialogue: Dialogue) -> EpisodeOutcome:
        for guesses_left in reversed(range(GUESSES)):
            guess = rules.grade_number(await dialogue.ask(), question.reference).extracted
            if guess is None:
                return EpisodeOutcome(0, "invalid_format")
            if guess not in map(str, range(1, HIGHEST + 1)):
                return EpisodeOutcome(0, "invalid_action", guess)
            if guess == question.reference:
                return EpisodeOutcome(1, "completed", guess)
            if guesses_left:
                direction = "higher" if int(guess) < int(question.reference) else "lower"
                dialogue.say(fill(HINT, direction=direction, guess=guess))
        return EpisodeOutcome(0, "round_limit", guess)
