"""What a player of Aquawar is told, and how its replies are read as moves."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from evalsite.benchmarks.agents.cards.engine import KINDS, Aquawar, Fish, FishAction, Guess, Side
from evalsite.core.bilingual import bilingual
from evalsite.grading.extraction import clean
from evalsite.util.text import fill

RULES = """\
You are playing Aquawar, a battle between two teams of four fish. Each team has a spray, a flame, \
an eel and a sunfish, shuffled into positions 0 to 3. A fish starts with 400 HP and 200 attack, \
and its kind is hidden from the other team.

The teams take turns. A turn is a guess and then an action.
Guess: name the kind of one living, hidden enemy. If you are right, it is revealed and every \
enemy loses 50 HP. A wrong guess costs nothing.
Action: one of your living fish makes a normal attack, which hits one living enemy for half the \
fish's attack, or uses its active skill.

spray: skill Area, passive Counter
flame: skill Infight, passive Counter
eel: skill Area, passive Deflect
sunfish: skill Infight, passive Deflect

Area hits every living enemy: the spray for 70, the eel for 35% of its attack.
Infight deals 75 damage to another living fish of its own team, and the user gains 140 attack.
Counter: when a hit leaves a teammate below 120 HP, this fish deals 30 damage to the attacker.
Deflect: when this fish is hit while a teammate lives, it takes 70% of the damage and its living \
teammates share 30%. It also gains 40 attack for every 200 damage that it has taken.
Only normal attacks and Area are hits. Other damage sets off no passive. Fish at 0 HP die once \
the guess or action is over.

You win when no enemy is left, even if that action kills your last fish. After 63 turns in all, \
the team with more living fish wins, then the one with more HP in total, then the one with the \
healthiest fish, then the one that moved second."""

OPENINGS = {
    "guess": """\
In this conversation you make the guesses. Reply with one JSON object, such as:
{"guess_type": "eel", "target_position": 2}
After five unusable replies in a row, the guess is skipped.""",
    "action": """\
In this conversation you choose the actions. Reply with one JSON object, such as:
{"pick_fish": "flame", "action": "normal", "target_position": 1}
"pick_fish" is the kind of one of your living fish. "action" is "normal", or "active" for its \
skill. "target_position" is an enemy's position for a normal attack, and a teammate's for \
Infight. Area needs none. After five unusable replies in a row, you lose.""",
}
TEXTS = {
    "guess_view": "Turn {turn}: make your guess.\nYour last guess: {guess}\n{moves}\n"
    "Revealed enemies: {revealed}\nLiving hidden enemies: {hidden}",
    "action_view": "Turn {turn}: choose your action.\nYour last guess: {guess}\n{moves}\n"
    "Your fish:\n{own}\nEnemy fish:\n{enemies}",
    "moves": "Your last action: {own}\nEnemy passives that it set off: {theirs}\n"
    "The enemy's last action: {enemy}\nYour passives that it set off: {ours}",
    "none": "none",
    "right": "{kind} at {position}, right",
    "wrong": "{kind} at {position}, wrong",
    "at": "{name} at {position}",
    "normal": "the fish at {fish} made a normal attack on the fish at {target}",
    "Area": "the fish at {fish} used Area",
    "Infight": "the fish at {fish} used Infight on its teammate at {target}",
    "own_fish": "{position}: {kind}, {health}, {attack} attack, {visibility}",
    "enemy_fish": "{position}: {kind}, {health}",
    "hp": "{hp} HP",
    "dead": "dead",
    "hidden": "hidden",
    "revealed": "revealed",
    "retry": "That reply cannot be used. {problem} Tries left: {left}.",
    "no_json": "It holds no JSON object.",
    "bad_kind": '"{key}" must be one of: {allowed}.',
    "bad_action": '"action" must be "normal" or "active".',
    "bad_enemy": '"target_position" must be that of a living enemy: {allowed}.',
    "bad_ally": 'For Infight, "target_position" must be that of a living teammate: {allowed}.',
    "no_ally": "Infight needs a living teammate. Make a normal attack.",
    "won": bilingual(
        "You have won. The enemy lost {damage} of its HP.",
        "模型获胜，对手损失了 {damage} 的生命值。",
        "episode",
    ),
    "lost": bilingual(
        "You have lost. The enemy lost {damage} of its HP.",
        "模型落败，对手损失了 {damage} 的生命值。",
        "episode",
    ),
    "forfeited": "Five replies in a row could not be used, so you lose.",
}

# These bound the work that a hostile reply can cause.
MOST_OBJECTS_TRIED = 50
LONGEST_OBJECT = 4000

_OBJECT_START = re.compile(r"""\{\s*+["']""")


def text(name: str, /, **values: object) -> str:
    return fill(TEXTS[name], **{key: str(value) for key, value in values.items()})


def opening(request: str, view: str) -> str:
    return f"{RULES}\n\n{OPENINGS[request]}\n\n{view}"


def view(request: str, game: Aquawar, last_guess: str) -> str:
    """The state of the game, as the player is shown it before a "guess" or an "action"."""
    revealed = [(fish.position, fish.kind) for fish in game.enemy.fish if fish.is_revealed]
    return text(
        f"{request}_view",
        turn=game.turns + 1,
        guess=last_guess,
        moves=_moves(game),
        revealed=_by_position(revealed),
        hidden=", ".join(str(fish.position) for fish in game.enemy.hidden()),
        own="\n".join(map(_own_fish, game.mover.fish)),
        enemies="\n".join(map(_enemy_fish, game.enemy.fish)),
    )


def guess_result(guess: Guess, is_right: bool) -> str:
    return text("right" if is_right else "wrong", **guess._asdict())


def _own_fish(fish: Fish) -> str:
    visibility = text("revealed" if fish.is_revealed else "hidden")
    return text("own_fish", **vars(fish), health=_health(fish), visibility=visibility)


def _enemy_fish(fish: Fish) -> str:
    kind = fish.kind if fish.is_revealed else text("hidden")
    return text("enemy_fish", position=fish.position, kind=kind, health=_health(fish))


def _health(fish: Fish) -> str:
    return text("hp" if fish.is_alive else "dead", hp=fish.hp)


def _moves(game: Aquawar) -> str:
    return text(
        "moves",
        own=_last_action(game.mover),
        theirs=_by_position([*game.mover.set_off.items()]),
        enemy=_last_action(game.enemy),
        ours=_by_position([*game.enemy.set_off.items()]),
    )


def _last_action(side: Side) -> str:
    action = side.last_action
    return text(action.move, **action._asdict()) if action else text("none")


def _by_position(names: list[tuple[int, str]]) -> str:
    listed = (text("at", name=name, position=position) for position, name in sorted(names))
    return ", ".join(listed) or text("none")


class BadMove(Exception):
    """An illegal move. The message tells the player what to fix, and never repeats the reply."""


def first_object(reply: str) -> dict[str, Any] | None:
    """The first non-empty JSON object in a reply, or None. Single quotes are accepted."""
    reply, decoder = clean(reply), json.JSONDecoder(strict=False)
    for start in islice(_OBJECT_START.finditer(reply), MOST_OBJECTS_TRIED):
        window = reply[start.start() : start.start() + LONGEST_OBJECT]
        for candidate in (window, window.replace("'", '"')):
            with suppress(ValueError, RecursionError):
                found = decoder.raw_decode(candidate)[0]
                return {_word(key): value for key, value in found.items()}
    return None


def read_guess(game: Aquawar, fields: Mapping[str, Any]) -> Guess:
    kind = _kind(fields, "guess_type", list(KINDS))
    return Guess(kind, _target(fields, game.enemy.living(), "bad_enemy"))


def read_action(game: Aquawar, fields: Mapping[str, Any]) -> FishAction:
    living = {fish.kind: fish for fish in game.mover.living()}
    fish = living[_kind(fields, "pick_fish", list(living))]
    move = _word(fields.get("action"))
    if move == "normal":
        target = _target(fields, game.enemy.living(), "bad_enemy")
        return FishAction(fish.position, "normal", target)
    if move != "active":
        raise BadMove(text("bad_action"))
    if fish.skill == "Area":
        return FishAction(fish.position, "Area")
    if not (allies := game.mover.living(but=fish)):
        raise BadMove(text("no_ally"))
    return FishAction(fish.position, "Infight", _target(fields, allies, "bad_ally"))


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
