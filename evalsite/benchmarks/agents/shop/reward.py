"""WebShop's reward: how well a purchase meets the customer's goal."""

import re
from collections.abc import Collection
from typing import NamedTuple

from evalsite.benchmarks.agents.shop.catalogue import STOP_WORDS, Goal, Product
from evalsite.core.bilingual import bilingual

LEAST_SIMILARITY = 86

_LETTERS = re.compile(r"\b[^\W\d_]{2,}\b")
# The words that WebShop's reward takes for colours. The first that a text contains counts.
COLOURS = _LETTERS.findall(
    """alabaster apricot aqua ash asphalt azure banana beige black blue blush bordeaux bronze brown
    burgundy camel camo caramel champagne charcoal cheetah chestnut chocolate christmas coffee
    cognac copper coral cranberry cream crystal dark denim eggplant elephant espresso fuchsia gold
    granite grape graphite grass gray green grey heather indigo ivory ivy khaki lavender lemon
    leopard light lilac lime magenta maroon mauve merlot midnight mint mocha multicolor mushroom
    mustard natural navy nude olive orange peach pewter pink plum purple rainbow red rose royal rust
    sand sapphire seashell silver skull slate steel stone stonewash sunflower tan taupe teal tiger
    turquoise violet walnut wheat white wine yellow"""
)
# Stands in for a part-of-speech tagger. Nearly every other word of a product's title is a noun.
NOT_NOUNS = STOP_WORDS | frozenset(
    _LETTERS.findall(
        """about after all any before both each every from has have includes including its more most
        my non off one only our out over per plus than three two under up very without you your
        adjustable best big casual compatible durable easy extra free heavy high large little long
        low new portable short small soft"""
    )
)


class Reward(NamedTuple):
    score: float
    reasons: str


def reward(goal: Goal, product: Product, chosen: Collection[str]) -> Reward:
    """Score a purchase from 0 to 1, with reasons. `chosen` has the options that were picked."""
    texts = [product.title.lower(), " ".join(product.bullets).lower(), product.description.lower()]
    attributes = sum(
        _is_among(wanted, product.attributes) or any(wanted in text for text in texts)
        for wanted in goal.attributes
    )
    values = list(map(_colour_or_whole, chosen))
    options = sum(_is_among(_colour_or_whole(wanted), values) for wanted in goal.options)
    is_affordable = goal.cap is None or product.price <= goal.cap
    share = (attributes + options + is_affordable) / (len(goal.attributes) + len(goal.options) + 1)
    factor = _type_factor(goal, product)
    within, over = bilingual("within", "未超过", "cause"), bilingual("over", "超过", "cause")
    note = bilingual(
        "Attributes: {attributes:number} of {wanted_attributes:number}. Options: "
        "{options:number} of {wanted_options:number}. Price: {price:note} the cap. Type "
        "factor: {factor:g}.",
        "属性：{wanted_attributes} 项中符合 {attributes} 项。规格："
        "{wanted_options} 项中符合 {options} 项。价格：{price}上限。品类系数：{factor}。",
        "episode",
        attributes=attributes,
        wanted_attributes=len(goal.attributes),
        options=options,
        wanted_options=len(goal.options),
        price=within if is_affordable else over,
        factor=factor,
    )
    return Reward(factor * share, note)


def _type_factor(goal: Goal, product: Product) -> float:
    wanted = _nouns(goal.title)
    shared = len(set(wanted) & set(_nouns(product.title))) / len(wanted) if wanted else 0.2
    if shared < 0.1:
        return 0.1 if shared else 0
    is_near = goal.query == product.query or len({*goal.categories} & {*product.categories}) >= 2
    return 1 if shared > 0.2 or is_near else 0.5


def _nouns(title: str) -> list[str]:
    return [word for word in _LETTERS.findall(title.lower()) if word not in NOT_NOUNS]


def _is_among(wanted: str, texts: Collection[str]) -> bool:
    from rapidfuzz.fuzz import token_set_ratio
    from rapidfuzz.utils import default_process

    ratios = (token_set_ratio(wanted, text, processor=default_process) for text in texts)
    return any(round(ratio) >= LEAST_SIMILARITY for ratio in ratios)


def _colour_or_whole(option: str) -> str:
    return next((colour for colour in COLOURS if colour in option), option)
