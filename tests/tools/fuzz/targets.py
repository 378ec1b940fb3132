"""What a group's module provides: `TARGETS`, and `WORDS` for the fuzzer to insert."""

import traceback
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple

# Parts an input's fields, such as a question, a key and a reply. Only the last is pumped.
FIELD = "¦"


class Target(NamedTuple):
    check: Callable  # raises if the parser does, or if its result is one that it must not give
    seeds: Sequence[str | bytes]

    @property
    def is_binary(self):
        return isinstance(self.seeds[0], bytes)


def load(group):
    return import_module(f"tests.tools.fuzz.{group}")


def unpack(targets, data):
    """An input's first byte picks the target."""
    target = targets[data[0] % len(targets)]
    return target, data[1:] if target.is_binary else data[1:].decode(errors="ignore")


def packed_seeds(targets):
    for number, target in enumerate(targets):
        for seed in target.seeds:
            yield bytes([number]) + (seed if target.is_binary else seed.encode())


def fields(text, count):
    return ([""] * count + text.split(FIELD, count - 1))[-count:]


def place_of(error):
    """The last line of the product that an error passed, or else the oracle that it broke."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((f for f in reversed(frames) if "/evalsite/" in f.filename), frames[-1])
    return f"{frame.filename.rpartition('/evalsite/')[2]}:{frame.lineno}"
