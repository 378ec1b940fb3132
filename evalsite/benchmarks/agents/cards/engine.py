"""The card game Aquawar and two scripted opponents. The rules are deterministic and round down."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Literal, NamedTuple, TypeVar

Skill = Literal["Area", "Infight"]
Passive = Literal["Counter", "Deflect"]

KINDS: dict[str, tuple[Skill, Passive]] = {
    "spray": ("Area", "Counter"),
    "flame": ("Infight", "Counter"),
    "eel": ("Area", "Deflect"),
    "sunfish": ("Infight", "Deflect"),
}
FULL_HP = 400
FIRST_ATTACK = 200
MOST_TURNS = 63  # of both sides together
GUESS_DAMAGE = 50
SPRAY_DAMAGE, EEL_PERCENT = 70, 35
INFIGHT_DAMAGE, INFIGHT_GAIN = 75, 140
COUNTER_BELOW, COUNTER_DAMAGE = 120, 30
DEFLECTED_PERCENT, WOUNDS_PER_GAIN, DEFLECT_GAIN = 30, 200, 40

NORMAL_ATTACK_CHANCE = 0.3
# The full game has nine kinds, and the greedy opponent does not know that only four play.
ABSENT_KINDS = ("barracuda", "mobula", "octopus", "whiteshark", "hammerhead")

ItemT = TypeVar("ItemT")


@dataclass
class Fish:
    kind: str
    position: int
    hp: int = FULL_HP
    attack: int = FIRST_ATTACK
    wounds: int = 0
    is_alive: bool = True  # until deaths are settled, even at 0 HP
    is_revealed: bool = False

    @property
    def skill(self) -> Skill:
        return KINDS[self.kind][0]

    @property
    def passive(self) -> Passive:
        return KINDS[self.kind][1]

    @property
    def normal_damage(self) -> int:
        return self.attack // 2

    def lose(self, hp: int) -> None:
        self.hp = max(0, self.hp - hp)

    def wound(self, damage: int) -> None:
        self.lose(damage)
        if self.passive == "Deflect":
            gains, self.wounds = divmod(self.wounds + damage, WOUNDS_PER_GAIN)
            self.attack += gains * DEFLECT_GAIN


class Guess(NamedTuple):
    kind: str
    position: int


class FishAction(NamedTuple):
    fish: int
    move: Skill | Literal["normal"]
    target: int | None = None  # an enemy for a normal attack, an ally for Infight


@dataclass
class Side:
    """One team of four fish, and what the other team has seen of it."""

    fish: list[Fish]
    last_action: FishAction | None = None
    # The other side's passives that the last action set off, by position.
    set_off: dict[int, Passive] = field(default_factory=dict)
    # What the other side has seen each position do.
    clues: set[tuple[int, Skill | Passive]] = field(default_factory=set)

    def living(self, but: Fish | None = None) -> list[Fish]:
        return [fish for fish in self.fish if fish.is_alive and fish is not but]

    def hidden(self) -> list[Fish]:
        return [fish for fish in self.living() if not fish.is_revealed]

    def standing(self) -> tuple[int, int, int]:
        hp = [fish.hp for fish in self.fish]
        return len(self.living()), sum(hp), max(hp)

    def share_lost(self) -> float:
        return 1 - sum(fish.hp for fish in self.fish) / (FULL_HP * len(self.fish))


class Aquawar:
    """One game of Aquawar. A turn is an optional `guess`, then `act`, with legal moves only."""

    def __init__(self, first: Sequence[str], second: Sequence[str]) -> None:
        self.sides = [
            Side([Fish(kind, position) for position, kind in enumerate(line_up)])
            for line_up in (first, second)
        ]
        self.turns = 0
        self.winner: int | None = None

    @property
    def seat(self) -> int:
        return self.turns % 2

    @property
    def mover(self) -> Side:
        return self.sides[self.seat]

    @property
    def enemy(self) -> Side:
        return self.sides[1 - self.seat]

    def guess(self, guess: Guess) -> bool:
        """Guess an enemy's kind, and return whether the guess was right."""
        named = self.enemy.fish[guess.position]
        if named.is_revealed or named.kind != guess.kind:
            return False
        named.is_revealed = True
        for fish in self.enemy.living():
            fish.lose(GUESS_DAMAGE)
        self._settle()
        return True

    def act(self, action: FishAction) -> None:
        mover, actor = self.mover, self.mover.fish[action.fish]
        mover.last_action, mover.set_off = action, {}
        if action.target is None:
            damage = SPRAY_DAMAGE if actor.kind == "spray" else actor.attack * EEL_PERCENT // 100
            for fish in self.enemy.living():
                self._hit(actor, fish, damage)
        elif action.move == "Infight":
            mover.fish[action.target].wound(INFIGHT_DAMAGE)
            actor.attack += INFIGHT_GAIN
        else:
            self._hit(actor, self.enemy.fish[action.target], actor.normal_damage)
        if action.move != "normal":
            mover.clues.add((action.fish, action.move))
        self.enemy.clues.update(mover.set_off.items())
        self._settle()
        self.turns += 1
        if self.winner is None and self.turns == MOST_TURNS:
            self.winner = 0 if self.sides[0].standing() > self.sides[1].standing() else 1

    def _hit(self, attacker: Fish, target: Fish, damage: int) -> None:
        """Deal a direct hit, the only kind of damage that sets off passive abilities."""
        allies = self.enemy.living(but=target)
        if target.passive == "Deflect" and allies:
            self.mover.set_off[target.position] = "Deflect"
            for ally in allies:
                ally.wound(damage * DEFLECTED_PERCENT // 100 // len(allies))
            damage = damage * (100 - DEFLECTED_PERCENT) // 100
        target.wound(damage)
        for ally in allies:
            if ally.passive == "Counter" and target.hp < COUNTER_BELOW:
                self.mover.set_off[ally.position] = "Counter"
                attacker.wound(COUNTER_DAMAGE)

    def _settle(self) -> None:
        for side in self.sides:
            for fish in side.fish:
                fish.is_alive = fish.hp > 0
        if not self.enemy.living():
            self.winner = self.seat
        elif not self.mover.living():
            self.winner = 1 - self.seat


class Opponent(ABC):
    """A scripted player, whose line-ups and moves follow from a seed."""

    def __init__(self, seed: str) -> None:
        # Only `Random.random` keeps its sequence between Python versions.
        self._draw = Random(seed).random

    def deal(self) -> Aquawar:
        first, second = (sorted(KINDS, key=lambda _: self._draw()) for _ in range(2))
        return Aquawar(first, second)

    def take_turn(self, game: Aquawar) -> None:
        if game.enemy.hidden():
            game.guess(self.guess(game))
        if game.winner is None:
            game.act(self.action(game))

    @abstractmethod
    def guess(self, game: Aquawar) -> Guess: ...

    @abstractmethod
    def action(self, game: Aquawar) -> FishAction: ...

    def _pick(self, items: Sequence[ItemT]) -> ItemT:
        return items[int(self._draw() * len(items))]


class RandomOpponent(Opponent):
    def guess(self, game: Aquawar) -> Guess:
        return Guess(self._pick(list(KINDS)), game.enemy.living()[0].position)

    def action(self, game: Aquawar) -> FishAction:
        fish, *allies = game.mover.living()
        if self._draw() >= NORMAL_ATTACK_CHANCE:
            if fish.skill == "Area":
                return FishAction(fish.position, "Area")
            if allies:
                return FishAction(fish.position, "Infight", allies[0].position)
        return FishAction(fish.position, "normal", game.enemy.living()[0].position)


class GreedyOpponent(Opponent):
    def guess(self, game: Aquawar) -> Guess:
        positions = [fish.position for fish in game.enemy.hidden()]
        for position in positions:
            for kind, abilities in KINDS.items():
                if all((position, ability) in game.enemy.clues for ability in abilities):
                    return Guess(kind, position)
        revealed = {fish.kind for fish in game.enemy.fish if fish.is_revealed}
        kinds = [kind for kind in (*KINDS, *ABSENT_KINDS) if kind not in revealed]
        return Guess(self._pick(kinds), self._pick(positions))

    def action(self, game: Aquawar) -> FishAction:
        own, enemies = game.mover.living(), game.enemy.living()
        strongest = max(own, key=lambda fish: fish.attack)
        weakest = min(enemies, key=lambda fish: fish.hp)
        if strongest.normal_damage >= weakest.hp:
            return FishAction(strongest.position, "normal", weakest.position)
        with_area = [fish for fish in own if fish.skill == "Area"]
        if with_area and len(enemies) > 1:
            best = min(with_area, key=lambda fish: fish.kind != "spray")
            return FishAction(best.position, "Area")
        last = game.enemy.last_action
        target = last.fish if last and game.enemy.fish[last.fish].is_alive else enemies[0].position
        return FishAction(strongest.position, "normal", target)


OPPONENTS: dict[str, type[Opponent]] = {"random": RandomOpponent, "greedy": GreedyOpponent}
