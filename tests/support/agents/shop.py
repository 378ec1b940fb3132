"""Scripted shoppers."""

import json
import re

from evalsite.benchmarks.agents.shop.environment import STARTER as WORLD


def _turn(call):
    """How many actions have been taken: every page of a visit repeats its instruction."""
    pages = [message["content"] for message in call.body["messages"][::2]]
    instruction = _instruction(call)
    return sum(instruction in page for page in pages) - 1


def doing(*actions):
    """Takes these actions in turn, then stays with the last."""
    return lambda call: f"Action:\n{actions[min(_turn(call), len(actions) - 1)]}"


def solver(folder=WORLD):
    """Knows which product each instruction means, and finds it through search and the pages."""
    products = json.loads(next(folder.glob("items_shuffle*.json")).read_text())
    titles = {product["asin"]: product["name"] for product in products}
    plans = {
        wish["instruction"].strip("."): doing(
            f"search[{titles[asin]}]",
            *(f"click[{label}]" for label in [asin, *wish["instruction_options"], "Buy Now"]),
        )
        for asin, wishes in json.loads((folder / "items_human_ins.json").read_text()).items()
        for wish in wishes
    }
    return lambda call: plans[_instruction(call).rpartition(", for under")[0]](call)


def _instruction(call):
    return re.search(r"Instruction: \[SEP\] (.*?) \[SEP\]", call.prompt)[1]
