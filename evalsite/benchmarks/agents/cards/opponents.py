"""The two scripted opponents, and a game against one of them from a seed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from random import Random
from typing import TypeVar

from evalsite.benchmarks.agents.cards.engine import KINDS, Action, Game, Guess

NORMAL_ATTACK_CHANCE = 0.3
# The full game has nine kinds, and the greedy opponent does not know that only four play.
ABSENT_KINDS = ("barracuda", "mobula", "octopus", "whiteshark", "hammerhead")

ItemT = TypeVar("ItemT")


class Opponent(ABC):
    """It draws only with `Random.random`, whose sequence Python keeps between versions."""

    def __init__(self, seed: str) -> None:
        self._draw = Random(seed).random

    def deal(self) -> Game:
        first, second = (sorted(KINDS, key=lambda _: self._draw()) for _ in range(2))
        return Game(first, second)

    def take_turn(self, game: Game) -> None:
        if game.enemy.hidden():
            game.guess(self.guess(game))
        if game.winner is None:
            game.act(self.action(game))

    @abstractmethod
    def guess(self, game: Game) -> Guess: ...

    @abstractmethod
    def action(self, game: Game) -> Action: ...

    def _pick(self, items: Sequence[ItemT]) -> ItemT:
        return items[int(self._draw() * len(items))]


class RandomOpponent(Opponent):
    def guess(self, game: Game) -> Guess:
        return Guess(self._pick(list(KINDS)), game.enemy.living()[0].position)

    def action(self, game: Game) -> Action:
        fish, *allies = game.mover.living()
        if self._draw() >= NORMAL_ATTACK_CHANCE:
            if fish.skill == "Area":
                return Action(fish.position, "Area")
            if allies:
                return Action(fish.position, "Infight", allies[0].position)
        return Action(fish.position, "normal", game.enemy.living()[0].position)


class GreedyOpponent(Opponent):
    def guess(self, game: Game) -> Guess:
        positions = [fish.position for fish in game.enemy.hidden()]
        for position in positions:
            for kind, abilities in KINDS.items():
                if all((position, ability) in game.enemy.clues for ability in abilities):
                    return Guess(kind, position)
        revealed = {fish.kind for fish in game.enemy.fish if fish.is_revealed}
        kinds = [kind for kind in (*KINDS, *ABSENT_KINDS) if kind not in revealed]
        return Guess(self._pick(kinds), self._pick(positions))

    def action(self, game: Game) -> Action:
        own, enemies = game.mover.living(), game.enemy.living()
        strongest = max(own, key=lambda fish: fish.attack)
        weakest = min(enemies, key=lambda fish: fish.hp)
        if strongest.normal_damage >= weakest.hp:
            return Action(strongest.position, "normal", weakest.position)
        with_area = [fish for fish in own if fish.skill == "Area"]
        if with_area and len(enemies) > 1:
            return Action(min(with_area, key=lambda fish: fish.kind != "spray").position, "Area")
        last = game.enemy.last_action
        target = last.fish if last and game.enemy.fish[last.fish].is_alive else enemies[0].position
        return Action(strongest.position, "normal", target)


OPPONENTS: dict[str, type[Opponent]] = {"random": RandomOpponent, "greedy": GreedyOpponent}
