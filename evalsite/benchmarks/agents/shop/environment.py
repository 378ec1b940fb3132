"""Web shopping: find and buy the product that a customer describes, in WebShop's text pages."""

import asyncio
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from evalsite.benchmarks.agents.dialogue import Dialogue, alternating
from evalsite.benchmarks.agents.environment import EpisodeOutcome, percentage
from evalsite.benchmarks.agents.folders import DataEnvironment
from evalsite.benchmarks.agents.shop import catalogue
from evalsite.benchmarks.agents.shop.catalogue import Goal, Product
from evalsite.benchmarks.agents.shop.pages import OBSERVATION, Visit, read_action
from evalsite.benchmarks.agents.shop.reward import COLOURS, NOT_NOUNS, reward
from evalsite.benchmarks.base import EntryT, Workload
from evalsite.core.bilingual import bilingual
from evalsite.core.grade import as_harness_error
from evalsite.core.hashing import digest
from evalsite.core.question import Question
from runners import Message

ROUNDS = 10
SEARCHES_AT_ONCE = 4
STARTER = Path(__file__).with_name("starter")
FILES = ("items_shuffle.json", "items_ins_v2.json", "items_human_ins.json")
RULES = f"""\
You are buying one product for a customer in an online shop. Each turn you see the page as text, \
with the customer's instruction, and what you can do on it. There are two actions:

search[words] looks for products, where the page has a search bar. Choose the words with care.
click[label] follows one of the page's clickables. Any other label does nothing.

Choose the options that the customer wants, such as size and colour, before you click Buy Now. \
You have {ROUNDS} turns. Reply with one action each turn, in this form:

Thought:
why you take this step

Action:
click[label]"""

TRANSLATIONS = {"bought": "下单奖励"}


class Shopping(DataEnvironment[EntryT]):
    """The shop environment, which AgentBench's WebShop tasks and the starter share."""

    form = catalogue.INDEX_FORM
    convert = staticmethod(catalogue.build_index)
    workload = Workload(reply_tokens=70, turns=6, tokens_added_by_turn=500)
    prompt_templates = [RULES, OBSERVATION]
    metrics = [
        percentage("bought", bilingual("Reward when it bought", "下单时的平均奖励"), "when_bought")
    ]
    measures = bilingual(
        "Whether a model can search a shop's text pages, choose options and buy what a customer "
        "describes, within {rounds:number} turns.",
        "考查模型能否在 {rounds} 轮之内，在网店的纯文本页面中搜索商品、选择规格，"
        "买到顾客描述的东西。",
        rounds=ROUNDS,
    )
    grading = bilingual(
        "A purchase earns the share that it meets of the wanted attributes, the wanted options and "
        "the price cap. That is multiplied by 1, 0.5, 0.1 or 0, by how near its title and category "
        "are to those of the product meant. No purchase earns 0.",
        "下单的奖励是所购商品在属性、规格和价格上限各项要求中满足的比例。"
        "再按其标题和品类与目标商品的接近程度，乘以 1、0.5、0.1 或 0。未下单计 0 分。",
    )
    formula = bilingual(
        "The score is the mean reward, from 0 to 100.", "得分为平均奖励，范围 0 至 100。"
    )

    @cached_property
    def _searching(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(SEARCHES_AT_ONCE)

    def questions(self) -> list[Question]:
        goals = self.in_split(list(enumerate(catalogue.read_goals(self.converted()))))
        return [
            Question(
                id=str(number),
                text=goal.instruction,
                reference=_purchase(goal.asin, goal.title, *goal.options),
                details=vars(goal),
            )
            for number, goal in goals
        ]

    def prompt(self, question: Question) -> list[Message]:
        return [*_example(), {"role": "user", "content": Visit(question.text).observation()}]

    def rules(self) -> dict[str, Any]:
        return {
            "version": 1,
            "index": catalogue.INDEX_FORM,
            "files": self.checksums,
            "rounds": ROUNDS,
            "search": [catalogue.RESULTS, catalogue.QUERY_CHARACTERS, catalogue.QUERY_WORDS],
            "observation": OBSERVATION,
            "words": digest([COLOURS, sorted(NOT_NOUNS)]),
        }

    async def play(self, question: Question, dialogue: Dialogue) -> EpisodeOutcome:
        visit = Visit(question.text)
        for _ in range(ROUNDS):
            action = read_action(await dialogue.ask())
            if action is None:
                return EpisodeOutcome(0, "invalid_format")
            if action.verb == "search":
                visit.show_results(await self._search(action.argument))
            else:
                visit.click(action.argument)
            if product := visit.bought:
                purchase = _purchase(product.asin, product.title, *visit.chosen.values())
                dialogue.say(f"You have bought {purchase}.")
                score, reasons = reward(Goal(**question.details), product, visit.chosen.values())
                return EpisodeOutcome(score, "completed", purchase, reasons, {"bought": score})
            dialogue.say(visit.observation())
        return EpisodeOutcome(0, "round_limit")

    async def _search(self, query: str) -> list[Product]:
        with as_harness_error():
            async with self._searching:
                return await asyncio.to_thread(catalogue.search, self.cache_file, query)


def _purchase(asin: str, title: str, *options: str) -> str:
    return f"{asin} ({title})" + (f" with {'; '.join(options)}" if options else "")


@cache
def _example() -> list[Message]:
    """The prompt's rules and few-shot episode, played on the real pages so that they stay true."""
    sizes = {"size": ["1 litre", "2 litres"]}
    results = [
        Product("EX00000001", "Fernhollow Plastic Watering Can for Seedlings", [8.5]),
        Product("EX00000002", "Fernhollow Rustproof Steel Watering Can", [24.0], options=sizes),
        Product("EX00000003", "Rustproof Steel Garden Trowel", [11.25]),
    ]
    visit = Visit("i need a rustproof watering can that holds 2 litres, for under 40 dollars")
    turns = [RULES, "Understood."]
    for thought, verb, argument in [
        ("I will search for the product and its main quality.", "search", "rustproof watering can"),
        ("The second result is a rustproof can, and cheap enough.", "click", "EX00000002"),
        ("The customer wants the larger size.", "click", "2 litres"),
        ("The size is chosen, so I can buy it.", "click", "Buy Now"),
    ]:
        turns += [visit.observation(), f"Thought:\n{thought}\n\nAction:\n{verb}[{argument}]"]
        if verb == "search":
            visit.show_results(results)
        else:
            visit.click(argument)
    return alternating(turns)
