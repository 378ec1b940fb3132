"""Prompts for a real model. They differ in length, and so do the replies that they draw."""

import random
from itertools import product

OPENINGS = [
    "",
    "Answer in one word. ",
    "Answer in one short sentence. ",
    "I am writing a report for school. ",
    "Explain this to a child of six, with an example from everyday life. ",
    "My neighbour and I have argued about this all week, and we would like you to settle it. ",
]
QUESTIONS = [
    "What colour is a {}?",
    "How heavy is a {}?",
    "Where would I find a {}?",
    "What is a {} made of?",
    "Is a {} bigger than a {}?",
    "Which is older, the {} or the {}?",
    "What do a {} and a {} have in common?",
    "Can you tell a story about a {} and a {}?",
]
THINGS = [
    *("violin", "glacier", "bicycle", "lemon", "lighthouse", "camel", "telescope", "pyramid"),
    *("volcano", "kettle", "submarine", "walnut", "penguin", "bridge", "candle", "comet"),
    *("windmill", "tiger", "piano", "cactus", "compass", "whale", "castle", "ladder"),
]


def some_prompts(count):
    pairs = [(one, other) for one, other in product(THINGS, THINGS) if one != other]
    chosen, dice = {}, random.Random(0)
    assert count < len(OPENINGS) * len(pairs) * 4, "there are too few different prompts"
    while len(chosen) < count:
        chosen[dice.choice(OPENINGS) + dice.choice(QUESTIONS).format(*dice.choice(pairs))] = None
    return list(chosen)
