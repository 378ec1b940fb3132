"""Fictional models whose every reply follows from a seed, and a judge for them."""

import datetime
import random
import re
from dataclasses import dataclass

from tests.support.api import completion

MAKERS = {
    "aster": ("Aster Labs", "US"),
    "bamboo": ("Bamboo Grove AI", "China"),
    "clover": ("Clover Collective", "Europe"),
    "dahlia": ("Dahlia Chat", "China"),
    "elm": ("Elm Street Institute for Imaginary Machines", "Canada"),
    "fern": ("Fernworks", "Japan"),
    "ginkgo": ("银杏智能", "China"),
}
SIZES = ["70b", "32b", "8b", "max", "mini", "3.5-pro", "235b-a22b-instruct-thinking-preview-0928"]
BILLIONS = [70.6, 32.5, 8.03, None, 0.135, None, 235]  # of parameters, by size
CONTEXTS = [200_000, 131_072, 32_768, None, 8192, 1_000_000]
LICENSES = ["Apache-2.0", "MIT", "Imaginary Community License", None]
# The first two tie, and the others trail them.
FIRST_SKILLS = [0.86, 0.82, 0.35, 0.6, 0.55]


@dataclass
class Fictional:
    number: int

    def __post_init__(self):
        family = list(MAKERS)[self.number % len(MAKERS)]
        generation, turn = divmod(self.number, len(MAKERS) * len(SIZES))
        size = SIZES[(turn + turn // len(MAKERS)) % len(SIZES)]
        self.name = f"{family}{generation + 1 if generation else ''}-{size}"
        self.maker, self.region = MAKERS[family]
        self.billions = BILLIONS[SIZES.index(size)]
        chance = random.Random(self.name)
        is_first = self.number < len(FIRST_SKILLS)
        self.skill = FIRST_SKILLS[self.number] if is_first else chance.uniform(0.15, 0.85)
        self.price = round(12 * self.skill**3 * chance.lognormvariate(0, 0.8), 2) + 0.02
        self.latency = chance.uniform(0.01, 0.08)
        self.reasons = self.number % 3 == 1 or "thinking" in size

    def entry(self):
        keys = {"organization": self.maker, "region": self.region} | self.facts()
        if self.number % 5 == 3:
            return keys | {"access": "web", "version": "chat page, spring edition"}
        keys["access"] = "weights" if self.number % 5 in (2, 4) else "api"
        if self.number % 5 != 4:
            keys["price"] = {"input": round(self.price / 4, 3), "output": round(self.price, 2)}
        if self.number == 1:
            keys["sampling"] = {"temperature": 0.6, "max_tokens": 8192}
        return keys

    def facts(self):
        """Nothing is known of a chat page, and some of the others lack a fact or two."""
        if self.number % 5 == 3:
            return {}
        days = round(700 * self.skill) + random.Random(f"{self.name} day").randint(-150, 150)
        has_weights = self.number % 5 in (2, 4)
        facts = {
            "url": self.number % 4 != 1 and f"https://example.org/models/{self.name}",
            "released": self.number % 9 != 8
            and (datetime.date(2024, 6, 1) + datetime.timedelta(days)).isoformat(),
            "parameters": self.number % 5 != 0 and self.billions and round(self.billions * 1e9),
            "context": CONTEXTS[self.number % len(CONTEXTS)],
            "license": has_weights and LICENSES[(self.number // 2 - 1) % len(LICENSES)],
        }
        return {key: value for key, value in facts.items() if value}

    def attempt(self, benchmark, row):
        """Hard questions are hard for all models, and each has its stronger benchmarks."""
        chance = random.Random(f"{self.name} {benchmark} {row['id']}")
        talent = random.Random(f"{self.name} {benchmark}").gauss(0, 0.06)
        problem = row.get("cluster") or row["id"]
        difficulty = random.Random(f"{benchmark} {problem}").random()
        margin = self.skill + talent - difficulty + chance.gauss(0, 0.15)
        return Attempt(margin > 0, margin, chance)

    def completion(self, messages, text, finish_reason="stop"):
        chance = random.Random(self.name + text)
        reasoning = "First, what is asked? I will work it out, and then check it once more."
        thought = {"reasoning_content": reasoning} if self.reasons else {}
        written = len(text) // 3 + chance.randrange(40) + self.reasons * chance.randrange(900)
        read = sum(len(message["content"]) for message in messages) // 3
        body = completion(text, finish_reason, f"{self.name}-2026-01", **thought)
        return body | {"usage": {"prompt_tokens": read, "completion_tokens": written}}

    def guesses(self, call):
        """Plays `starter-guess`: a skilled model halves the range, and a poor one counts up."""
        hints = re.findall(r"(higher|lower) than (\d)", str(call.body["messages"]))
        low = max([int(n) + 1 for way, n in hints if way == "higher"], default=1)
        high = min([int(n) - 1 for way, n in hints if way == "lower"], default=7)
        if random.Random(f"{self.name} {hints}").random() < self.skill + 0.1:
            return str((low + high) // 2)
        return "Give me a hint." if len(hints) == 2 else str(low)


@dataclass
class Attempt:
    is_right: bool
    margin: float  # of skill over difficulty
    chance: random.Random


def judge(call):
    """Looks for the reference in a factual reply, and rates an open one by its number of points."""
    reply = re.search(r"<reply-\w+>\n(.*)\n</reply-", call.prompt, re.S)[1]
    if reference := re.search(r"^Reference answer: (.*)", call.prompt, re.M):
        if reference[1] in reply:
            return "The reply gives what the reference gives.\nGrade: CORRECT"
        if "do not know" in reply:
            return "The reply declines to answer.\nGrade: NOT_ATTEMPTED"
        return "The reply conflicts with the reference.\nGrade: INCORRECT"
    points = len(re.findall(r"^\d+\. ", reply, re.M))
    listed = re.search(r"(?:The criteria:|评分维度：)\n(.*?)\n\n", call.prompt, re.S)[1]
    chance = random.Random(call.prompt)
    ratings = {
        name: min(10, max(1, points + chance.randint(-1, 1)))
        for name in re.findall(r"^\d+\. (.*?)[:：]", listed, re.M)
    }
    if "评分维度" in call.prompt:
        return (
            f"与参考答案相比，回答讲到了 **{points}** 个要点。\n\n{ratings | {'综合得分': points}}"
        )
    return f"The reply makes **{points}** of the points needed.\n\n{ratings | {'overall': points}}"
