"""AgentBench's digital card game: Aquawar against two scripted opponents."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any, Generic, TypeVar

from evalsite.benchmarks.agents import agentbench
from evalsite.benchmarks.agents.agentbench import AgentBenchPart, SplitEntry
from evalsite.benchmarks.agents.cards import texts
from evalsite.benchmarks.agents.cards.engine import MOST_TURNS, OPPONENTS, Aquawar, Opponent
from evalsite.benchmarks.agents.cards.texts import BadMove, first_object, read_action, read_guess
from evalsite.benchmarks.agents.dialogue import ContextLimit, Dialogue, trimmed
from evalsite.benchmarks.agents.environment import Ending, EpisodeOutcome, percentage
from evalsite.benchmarks.base import Workload
from evalsite.core.bilingual import bilingual, bilingual_list
from evalsite.core.question import Question
from runners import Message

GAMES = {"test": 5, "dev": 3}  # for each opponent and seat
SEATS = ("first", "second")
TRIES = 5
WIN_WEIGHT, DAMAGE_WEIGHT = 0.7, 0.3

MoveT = TypeVar("MoveT")

# Categories, tags and measures.
TRANSLATIONS = {
    "random": "随机策略",
    "greedy": "贪心策略",
    "seat": "出手顺序",
    "first": "先手",
    "second": "后手",
    "win": "获胜",
    "damage": "伤害",
}


class Cards(AgentBenchPart[SplitEntry]):
    title = agentbench.title(bilingual("card game", "卡牌对战"))
    question_count = 20
    divisor = 12.0
    workload = Workload(reply_tokens=100, turns=25)
    prompt_templates = [texts.RULES, *texts.OPENINGS.values()]
    metrics = [
        percentage("win", bilingual("Win rate", "胜率"), name="win_rate"),
        percentage("damage", bilingual("Damage share", "伤害占比")),
    ]
    measures = bilingual(
        "Whether a model can follow the rules of a turn-based battle game, Aquawar, "
        "work out hidden identities from clues, and beat two scripted opponents from both seats.",
        "考查模型能否遵守回合制对战游戏 Aquawar 的规则，根据线索推断隐藏身份，"
        "并分别以先手和后手战胜两个脚本对手。",
    )
    grading = bilingual(
        "The engine decides each game, after {most_turns:number} turns at the latest. "
        "{tries:number} unusable replies in a row skip a guess; for an action they lose the game, "
        "as does a conversation that outgrows the context. The damage done until then counts.",
        "每局的胜负由游戏引擎判定，至多进行 {most_turns} 回合。连续 {tries} 次回复无效时，"
        "若在猜测阶段则跳过猜测，若在行动阶段则判负；对话超出上下文长度同样判负。"
        "此前造成的伤害仍然计分。",
        most_turns=MOST_TURNS,
        tries=TRIES,
    )
    formula = bilingual(
        "A game's reward is {win:number} for a win, plus {damage:number} times the share of its HP "
        "that the enemy has lost. The score is the mean reward, in percent.",
        "每局的奖励为：获胜得 {win}，另加敌方损失生命值比例的 {damage} 倍。"
        "得分为平均奖励，以百分比表示。",
        win=WIN_WEIGHT,
        damage=DAMAGE_WEIGHT,
    )
    departures = bilingual_list(
        "The engine and both opponents are our own, written from the original's rules. "
        "Each game has a seed, so every model meets the same line-ups and the same dice.",
        "游戏引擎和两个对手均由我们依照原版规则编写。每局使用固定种子，"
        "因此所有模型遇到的阵容和随机结果都相同。",
        "Both line-ups are shuffled. In the original they never change, which makes guessing "
        "trivial.",
        "双方的阵容顺序均会打乱。原版的阵容从不变化，猜测因而毫无难度。",
        "The rules state Deflect as it is played, 70% to the fish that is hit. "
        "They are given once in each conversation, not again with every request.",
        "规则对 Deflect 的描述与实际结算一致：被击中的鱼承受 70% 的伤害。"
        "规则在每段对话中只给出一次，不随每次请求重复。",
        "The skills of the eel and the sunfish can be used. The original refuses them, "
        "because it mixes up which fish target allies.",
        "电鳗和翻车鱼的技能可以正常使用。原版弄错了哪些鱼以友方为目标，因而拒绝这两个技能。",
        "A reply that cannot be used is answered with the reason. A fish is picked by kind only; "
        "the original also reads positions there, off by one.",
        "回复无效时，会向模型说明原因。选鱼时只能按种类指定；原版还接受位置编号，但会错开一位。",
        "The greedy opponent names a fish once it has seen both its skill and its passive, "
        "as the original's was meant to.",
        "贪心对手在见过一条鱼的主动和被动技能之后便会指认它，这也是原版的本意。",
    )

    def questions(self) -> list[Question]:
        numbers = range(1, GAMES[self.entry.split] + 1)
        return [self._question(*game) for game in product(OPPONENTS, SEATS, numbers)]

    def _question(self, opponent: str, seat: str, number: int) -> Question:
        seed = f"{self.entry.split}-{opponent}-{seat}-{number}"
        enemy = OPPONENTS[opponent](seed).deal().sides[1 - SEATS.index(seat)]
        return Question(
            seed,
            f"Win a game of Aquawar against the {opponent} opponent, moving {seat}.",
            f"The enemy's hidden line-up is {', '.join(fish.kind for fish in enemy.fish)}.",
            category=opponent,
            tags={"seat": seat},
        )

    def prompt(self, question: Question) -> list[Message]:
        view = texts.view("guess", _start(question)[0], texts.text("none"))
        return [{"role": "user", "content": texts.opening("guess", view)}]

    def rules(self) -> dict[str, Any]:
        return {"version": 1, "tries": TRIES, "openings": texts.OPENINGS, "texts": texts.TEXTS}

    async def play(self, question: Question, dialogue: Dialogue) -> EpisodeOutcome:
        game, opponent = _start(question)
        seat = game.seat
        try:
            ending = await _play_out(game, opponent, dialogue)
        except ContextLimit:
            ending = "context_limit"
        win, damage = float(game.winner == seat), game.sides[1 - seat].share_lost()
        result = texts.text("won" if win else "lost", damage=f"{damage:.0%}")
        if game.winner is not None:
            dialogue.say(result)
        elif ending != "context_limit":
            dialogue.say(texts.text("forfeited"))
        return EpisodeOutcome(
            WIN_WEIGHT * win + DAMAGE_WEIGHT * damage,
            ending,
            note=result,
            measures={"win": win, "damage": damage},
        )


class _MoveConversation(Generic[MoveT]):
    """The conversation in which the model makes either its guesses or its actions.

    The transcript shows both conversations, interleaved as they happened.
    """

    def __init__(
        self, dialogue: Dialogue, request: str, read: Callable[[Aquawar, Mapping[str, Any]], MoveT]
    ) -> None:
        self._dialogue = dialogue
        self._request = request
        self._read = read
        self._history: list[Message] = []
        self.held_json = False  # in any try at the last move

    async def move(self, game: Aquawar, last_guess: str) -> MoveT | None:
        view = texts.view(self._request, game, last_guess)
        said = view if self._history else texts.opening(self._request, view)
        self.held_json = False
        for tries_left in reversed(range(TRIES)):
            fields = first_object(await self._ask(said))
            problem = texts.text("no_json")
            if fields is not None:
                self.held_json = True
                try:
                    return self._read(game, fields)
                except BadMove as bad:
                    problem = str(bad)
            said = texts.text("retry", problem=problem, left=tries_left)
            # A long reply can push the view out of the history, so each retry has it again.
            said += f"\n\n{view}"
        return None

    async def _ask(self, said: str) -> str:
        if self._dialogue.turns:  # the very first message is the prompt
            self._dialogue.say(said)
        self._history.append({"role": "user", "content": said})
        reply = await self._dialogue.ask_with(trimmed(self._history, 0))
        self._history.append({"role": "assistant", "content": self._dialogue.last_reply})
        return reply


def _start(question: Question) -> tuple[Aquawar, Opponent]:
    opponent = OPPONENTS[question.category](question.id)
    game = opponent.deal()
    if question.tags["seat"] == "second":
        opponent.take_turn(game)
    return game, opponent


async def _play_out(game: Aquawar, opponent: Opponent, dialogue: Dialogue) -> Ending:
    guesses = _MoveConversation(dialogue, "guess", read_guess)
    actions = _MoveConversation(dialogue, "action", read_action)
    last_guess = texts.text("none")
    while game.winner is None:
        hidden = [fish.position for fish in game.enemy.hidden()]
        guess = await guesses.move(game, last_guess) if hidden else None
        last_guess = texts.text("none")
        if guess and guess.position in hidden:
            last_guess = texts.guess_result(guess, game.guess(guess))
        if game.winner is None:
            action = await actions.move(game, last_guess)
            if action is None:
                return "invalid_action" if actions.held_json else "invalid_format"
            game.act(action)
        if game.winner is None:
            opponent.take_turn(game)
    return "round_limit" if all(side.living() for side in game.sides) else "completed"
