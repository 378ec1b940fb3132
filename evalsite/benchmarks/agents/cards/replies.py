"""From a player's reply to a legal move of Aquawar."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from evalsite.benchmarks.agents.cards.engine import KINDS, Action, Fish, Game, Guess
from evalsite.benchmarks.agents.cards.texts import text
from evalsite.grading.extraction import clean

# These bound the work that a hostile reply can cause.
MOST_OBJECTS_TRIED = 50
LONGEST_OBJECT = 4000

_OBJECT_START = re.compile(r"""\{\s*+["']""")


class BadMove(Exception):
    """Its message tells the player what to mend, and never repeats the reply."""


def first_object(reply: str) -> dict[str, Any] | None:
    """The first JSON object that has a key. Single quotes will do."""
    reply, decoder = clean(reply), json.JSONDecoder(strict=False)
    for start in islice(_OBJECT_START.finditer(reply), MOST_OBJECTS_TRIED):
        window = reply[start.start() : start.start() + LONGEST_OBJECT]
        for candidate in (window, window.replace("'", '"')):
            with suppress(ValueError, RecursionError):
                found = decoder.raw_decode(candidate)[0]
                return {_word(key): value for key, value in found.items()}
    return None


def read_guess(game: Game, fields: Mapping[str, Any]) -> Guess:
    kind = _kind(fields, "guess_type", list(KINDS))
    return Guess(kind, _target(fields, game.enemy.living(), "bad_enemy"))


def read_action(game: Game, fields: Mapping[str, Any]) -> Action:
    living = {fish.kind: fish for fish in game.mover.living()}
    fish = living[_kind(fields, "pick_fish", list(living))]
    move = _word(fields.get("action"))
    if move == "normal":
        return Action(fish.position, "normal", _target(fields, game.enemy.living(), "bad_enemy"))
    if move != "active":
        raise BadMove(text("bad_action"))
    if fish.skill == "Area":
        return Action(fish.position, "Area")
    if not (allies := game.mover.living(but=fish)):
        raise BadMove(text("no_ally"))
    return Action(fish.position, "Infight", _target(fields, allies, "bad_ally"))


def _kind(fields: Mapping[str, Any], key: str, allowed: Sequence[str]) -> str:
    if (kind := _word(fields.get(key))) not in allowed:
        raise BadMove(text("bad_kind", key=key, allowed=", ".join(allowed)))
    return kind


def _target(fields: Mapping[str, Any], allowed: Sequence[Fish], problem: str) -> int:
    positions = [str(fish.position) for fish in allowed]
    if (position := _word(fields.get("target_position"))) not in positions:
        raise BadMove(text(problem, allowed=", ".join(positions)))
    return int(position)


def _word(value: object) -> str:
    return str(value).strip().lower() if isinstance(value, str | int) else ""
