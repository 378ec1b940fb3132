"""A few model-written web pages and tasks that need no download."""

from pathlib import Path

from evalsite.benchmarks.agents.dialogue import alternating
from evalsite.benchmarks.agents.environment import Starter
from evalsite.benchmarks.agents.web.environment import STARTER, Browsing, pose
from evalsite.benchmarks.agents.web.steps import Step
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.bilingual import bilingual
from runners import Message


class StarterWeb(Starter, Browsing[BenchmarkEntry]):
    title = bilingual("Starter web pages", "入门网页浏览")

    def source_files(self) -> list[Path]:
        return [STARTER / name for name in ("ranks.json", "tasks.json")]

    def read_examples(self) -> list[Message]:
        step = Step(
            id="example",
            task_id="example",
            task="Find the opening hours of the pool in Elmstead",
            earlier=["[link]  Pools -> CLICK"],
            recorded="[textbox]  Town -> TYPE: Elmstead",
            action="TYPE Elmstead",
            page='<html><a backend_node_id="1"><text>Prices</text></a><form role="search">'
            '<input backend_node_id="2" type="text" placeholder="Town"/>'
            '<button backend_node_id="3"><text>Find a pool</text></button></form></html>',
        )
        turns = []
        for candidates, reply in [
            (["1", "2", "3"], "The town goes in first.\nAnswer: C.\nAction: TYPE\nValue: Elmstead"),
            (["1", "3"], "The town must be typed first, and its field is not listed.\nAnswer: A."),
        ]:
            turns += [pose(step, candidates)[0], f"Thought: {reply}"]
        return alternating(turns)
