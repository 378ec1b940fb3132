"""Web shopping: find and buy the product that a customer describes, in WebShop's text pages."""

import asyncio
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from evalsite.benchmarks.agents.agentbench import AGENTBENCH, DEPARTURES
from evalsite.benchmarks.agents.dialogue import Dialogue, alternating
from evalsite.benchmarks.agents.environment import EpisodeOutcome, Starter
from evalsite.benchmarks.agents.folders import FolderEntry, UsersDownload, World, WorldEnvironment
from evalsite.benchmarks.agents.shop import catalogue
from evalsite.benchmarks.agents.shop.catalogue import Goal, Product
from evalsite.benchmarks.agents.shop.pages import OBSERVATION, Visit, read_action
from evalsite.benchmarks.agents.shop.reward import COLOURS, NOT_NOUNS, reward
from evalsite.benchmarks.base import EntryT, Workload
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.description import Mean, Methodology, Metric, Source
from evalsite.core.grade import as_harness_error
from evalsite.core.hashing import digest
from evalsite.core.question import Question
from runners import Message

ROUNDS = 10
SEARCHES_AT_ONCE = 4
STARTER = Path(__file__).with_name("starter")
FILES = ("items_shuffle.json", "items_ins_v2.json", "items_human_ins.json")
SMALL_FILES = ("items_shuffle_1000.json", "items_ins_v2_1000.json", "items_human_ins.json")
OFFICIAL_CHECKSUMS = [
    "2ef591d65df3af89e972ab72468eb82cbf124d876552d9f3678667edd620a6c8",
    "1d36af476bdb8f82a5da62bd8acdabe54cd8de2fa84010d37da5c4890feb447e",
    "cf78667548a71786e1d9049c24b802e48e1084ad4bb021cae56ce1f6d96954a3",
]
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

WEBSHOP = Source(
    title="WebShop",
    credit="Yao et al. 2022, Princeton; instructions by crowd workers",
    licence="MIT; the products were collected from Amazon",
    url="https://arxiv.org/abs/2207.01206",
)


class _Shopping(WorldEnvironment[EntryT]):
    workload = Workload(reply_tokens=70, turns=6, tokens_added_by_turn=500)

    @cached_property
    def _searching(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(SEARCHES_AT_ONCE)

    def questions(self) -> list[Question]:
        goals = self.in_split(list(enumerate(catalogue.read_goals(self.world.converted()))))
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
            "files": self.world.checksums,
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
                return await asyncio.to_thread(catalogue.search, self.world.copy, query)

    def metrics(self) -> list[Metric]:
        title = "Reward when it bought"
        return [Mean(name="when_bought", title=title, measure="bought", factor=100, is_detail=True)]

    def methodology(self) -> Methodology:
        return Methodology(
            measures="Whether a model can search a shop's text pages, choose options and buy what "
            f"a customer describes, within {ROUNDS} turns.",
            grading="A purchase earns the share that it meets of the wanted attributes, the wanted "
            "options and the price cap. That is multiplied by 1, 0.5, 0.1 or 0, by how near its "
            "title and category are to those of the product meant. No purchase earns 0.",
            formula="The score is the mean reward, from 0 to 100.",
            prompt_templates=[RULES, OBSERVATION],
        )


class Shop(UsersDownload, _Shopping[FolderEntry]):
    title = "AgentBench web shopping"
    divisor = 30.7
    split_sizes = (200, 80)
    how_to_get = (
        f"Get {', '.join(FILES)} (5.7 GB) from the addresses in setup.sh at "
        "https://github.com/princeton-nlp/WebShop, or try starter-shop, which needs nothing."
    )

    def find_world(self) -> World:
        folder = self.folder()
        is_small = (folder / SMALL_FILES[0]).exists() and not (folder / FILES[0]).exists()
        files = [self.file(name) for name in (SMALL_FILES if is_small else FILES)]
        return World(catalogue.INDEX_FORM, files, catalogue.build_index)

    def is_official(self) -> bool:
        return self.world.checksums == OFFICIAL_CHECKSUMS

    def methodology(self) -> Methodology:
        departures = [
            "Search is BM25 in SQLite's FTS5, not in Lucene, so results come in another order. It "
            f"reads a query's first {catalogue.QUERY_WORDS} words.",
            "The original finds a title's nouns with spaCy's large model. Here every word counts "
            "as a noun but for a short list of function words and adjectives.",
            "The original draws ranged prices and price caps anew in each run. Here they are "
            "seeded.",
            "No search prefix bypasses the ranker, and a label may contain square brackets.",
            "A conversation that outgrows the context is counted as that, not as invalid format.",
        ]
        stated = {"sources": [AGENTBENCH, WEBSHOP], "departures": departures + DEPARTURES}
        return super().methodology().model_copy(update=stated)


class StarterShop(Starter, _Shopping[BenchmarkEntry]):
    title = "Starter shop"

    def find_world(self) -> World:
        files = [STARTER / name for name in FILES]
        return World(catalogue.INDEX_FORM, files, catalogue.build_index)


def _purchase(asin: str, title: str, *options: str) -> str:
    return f"{asin} ({title})" + (f" with {'; '.join(options)}" if options else "")


@cache
def _example() -> list[Message]:
    """The rules and an episode, played on the real pages so that the two cannot drift apart."""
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
