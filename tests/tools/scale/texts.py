"""Made-up replies with the arithmetic, Markdown, maths and code of real ones.

The shares and rates are those of the recorded GSM8K, Gaokao, MATH and IFEval replies, by length.
"""

import json
from itertools import accumulate
from string import ascii_lowercase

FORMULAS = [
    "x = {}",
    "{}",
    r"\frac{{{}}}{{{}}}",
    r"{} \times {} = {}",
    "{}x + {} = {}x - {}",
    r"\frac{{{}}}{{{}}} \cdot \sqrt{{{}}} = {}",
    r"x^2 + {}y_1 \leq {} \text{{ units}}",
]


class Texts:
    """Its words are as frequent as a language's, so that they compress as real text does."""

    def __init__(self, chance):
        words = ["".join(chance.choices(ascii_lowercase, k=2 + n % 7)) for n in range(8000)]
        weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
        self._text = " ".join(chance.choices(words, cum_weights=weights, k=2_000_000))
        self._chance = chance
        self._shares = {
            self._paragraph: 36,
            self._markdown: 32,
            self._arithmetic: 17,
            self._maths: 11,
            self._code: 4,
        }

    def prose(self, length):
        start = self._chance.randrange(len(self._text) - 2 * length)
        end = start + self._chance.randrange(length // 2, length * 3 // 2)
        return self._text[start:end].strip().capitalize()

    def question(self, length):
        has_formula = self._chance.random() < 0.11
        return self.prose(length) + (f" ${self._formula()}$" if has_formula else "")

    def reply(self, length):
        (part,) = self._chance.choices(list(self._shares), list(self._shares.values()))
        text, length = "", self._chance.randrange(length // 2, length * 3 // 2)
        while len(text) < length - 150:
            text += part()
        return text

    def _numbers(self):
        return [self._chance.randrange(1, 200) for _ in range(4)]

    def _formula(self):
        return self._chance.choice(FORMULAS).format(*self._numbers())

    def _paragraph(self):
        return f"{self.prose(170)}.\n\n"

    def _arithmetic(self):
        a, b, *_ = self._numbers()
        return f"{self.prose(50)} {a}*${b} = $<<{a}*{b}={a * b}>>{a * b}\n"

    def _markdown(self):
        say = self.prose
        heading = f"### {say(20)}\n\n" if self._chance.random() < 0.12 else ""
        stressed = f" *{say(20)}*" if self._chance.random() < 0.4 else ""
        item = f"- {say(70)}\n" if self._chance.random() < 0.6 else ""
        return f"{heading}{say(220)}{stressed}.\n\n1. **{say(16)}:** {say(80)}\n{item}\n"

    def _maths(self):
        say, formula = self.prose, self._formula
        step = f"1. **{say(20)}:** " if self._chance.random() < 0.5 else ""
        inline = rf"{say(70)} \({formula()}\) {say(40)} \({formula()}\)"
        return f"{step}{inline} {say(40)}:\n   \\[\n   {formula()}\n   \\]\n\n"

    def _code(self):
        if self._chance.random() < 0.8:
            record = {self.prose(10): self.prose(40) for _ in range(6)}
            return f"```json\n{json.dumps(record, indent=2)}\n```\n"
        lines = (f"    x = f(x, {n})  # {self.prose(30)}\n" for n in self._numbers())
        return f"{self._paragraph()}```python\ndef f(x, y):\n{''.join(lines)}    return x\n```\n"
