"""AgentBench's household: chores in the text rooms of ALFWorld."""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from evalsite.benchmarks.agents import agentbench
from evalsite.benchmarks.agents.agentbench import AgentBenchPart, SplitEntry
from evalsite.benchmarks.agents.dialogue import ContextLimit, Dialogue, alternating
from evalsite.benchmarks.agents.environment import Ending, EpisodeOutcome
from evalsite.benchmarks.agents.household.engine import Engine, HouseholdGame, find_python
from evalsite.benchmarks.base import Workload
from evalsite.core.bilingual import bilingual, bilingual_list
from evalsite.core.description import Mean, Source
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.grading.extraction import clean
from evalsite.util.text import fill
from runners import Message

STEPS = 35
REPEATS = 3
RULES = f"""\
You are in a house that is described in text, and you have a chore to do there. You will be told \
what is in the room and what your task is. Each turn you give one command, and learn the result.

Write the command on a line of its own:
ACTION: the command

When it helps to plan, put a thought before it:
THOUGHT: your reasoning
ACTION: the command

Every reply needs an ACTION line. Take the command from the AVAILABLE ACTIONS at the end of the \
latest message; earlier messages do not show theirs. "Nothing happens." means that the command was \
not possible. The game ends by itself once the task is done, and you have {STEPS} turns."""
AGREEMENT = "Understood. I will give one of the available commands each turn."
EXAMPLE = "First, an example in another room.\n{room}"
TASK = "The example is over. This is your own room and task.\n{room}"
ACTIONS = "\n\nAVAILABLE ACTIONS:\n{commands}"
SUBSTITUTION = 'That is not an available action, so it was taken as "{command}".\n'
NO_EFFECT = "Nothing happens."

_PINS = Path(__file__).parents[1] / "agents" / "household" / "games.json"
_GAME_PATH = "data/alfworld/json_2.1.1/valid_unseen/{id}/game.tw-pddl"
_GAME_HOST = (
    "https://raw.githubusercontent.com/LeapLabTHU/ExpeL/5d92a27c5b071362e77b9701ec0d1ed9e12dc51f"
)
_LISTS = {
    "test": agentbench.download(
        "data/alfworld/standard.json",
        "4c576333113019a65fef8e0648031a54dd5f75165686e7f3d4e3cfe98e0781df",
    ),
    "dev": agentbench.download(
        "data/alfworld/dev.json",
        "20b8f28be96aa2c011edd5a43653c5ee8089d51442e42cc8f361ce9866cc6ce0",
    ),
}
_EXAMPLES = agentbench.download(
    "src/server/tasks/alfworld/prompts/alfworld_multiturn_plan_first.json",
    "1ed562e55f0f7b6ca3588b2fefb7f5d1d233ba981d456fb79afbc081e1ac38b7",
)
# For each type of task in the lists: our category, and the key of its example.
_TYPES = {
    "pick_and_place": ("place", "put"),
    "pick_clean_then_place": ("clean", "clean"),
    "pick_heat_then_place": ("heat", "heat"),
    "pick_cool_then_place": ("cool", "cool"),
    "look_at_obj": ("examine", "examine"),
    "pick_two_obj": ("place-two", "puttwo"),
}
_GOAL = re.compile(r'Your task is to: ([^"]+)')
_ARRIVAL = re.compile(r"\AYou arrive at loc \d+\. ")
_ALFWORLD = Source(
    title=bilingual("ALFWorld 2.1.1 games", "ALFWorld 2.1.1 游戏"),
    credit=bilingual(
        "Shridhar et al. 2021; the copy kept in LeapLabTHU/ExpeL",
        "Shridhar 等（2021）；取自 LeapLabTHU/ExpeL 中的副本",
    ),
    licence="MIT",
    url="https://github.com/alfworld/alfworld",
)
_REPLACED = bilingual("Mean commands replaced", "平均替换指令数")

LEAST_BLEU = 0.01
_LONGEST_COMMAND = 500
_ORDERS = (1, 2, 3, 4)
_SMOOTHING = 5
# Capitals come first, since a thought can say "my next action: ...".
_MARKS = (re.compile(r"ACTION:(.*)"), re.compile(r"(?im)^[ \t]*action:(.*)"))

# Categories and measures.
TRANSLATIONS = {
    "place": "放置",
    "place-two": ("place two", "放置两件"),
    "clean": "清洁",
    "heat": "加热",
    "cool": "冷却",
    "examine": "查看",
    "substitutions": "替换指令数",
}


class Household(AgentBenchPart[SplitEntry]):
    title = agentbench.title(bilingual("household", "家居任务"))
    question_count = 50
    needs = "the extra `household`"
    divisor = 13.0
    workload = Workload(reply_tokens=40, turns=25, tokens_added_by_turn=80)
    prompt_templates = [RULES, AGREEMENT, EXAMPLE, TASK + ACTIONS, SUBSTITUTION]
    metrics = [Mean(name="substitutions", title=_REPLACED, measure="substitutions", is_detail=True)]
    measures = bilingual(
        "Whether a model can do a household chore in a room that is described in text: find an "
        "object, perhaps clean, heat or cool it, and put it somewhere or look at it under a lamp. "
        "It sees one example, and each turn the commands that are possible.",
        "考查模型能否在文字描述的房间里完成一项家务：找到某件物品，按需清洁、加热或冷却，"
        "再放到指定位置或拿到灯下查看。模型会看到一个示例，以及每轮可用的指令。",
    )
    sources = [_ALFWORLD]
    grading = bilingual(
        "ALFWorld's engine says whether the goal is reached within {steps:number} turns. "
        "A command that is not possible is replaced by the possible one with the highest BLEU, "
        "if that is above {bleu:number}; otherwise nothing happens. A reply without a "
        "command ends the episode. So does the same reply {repeats:number} times in a row, "
        "from turn {turn:number} on.",
        "由 ALFWorld 引擎判定是否在 {steps} 轮之内达成目标。指令不可用时，"
        "取 BLEU 值最高的可用指令代替，但该值须高于 {bleu}；否则不执行任何操作。回复不含指令时，"
        "本次交互结束。从第 {turn} 轮起，连续 {repeats} 次给出相同的回复也会结束交互。",
        steps=STEPS,
        bleu=LEAST_BLEU,
        repeats=REPEATS,
        turn=REPEATS + 1,
    )
    formula = bilingual("The score is the percentage of games won.", "得分为成功局数的百分比。")
    departures = bilingual_list(
        "The original replaces commands silently, and a single shared word can be enough. "
        "Here the rule is the same, but the observation names the replacement, "
        "and replacements are counted.",
        "原版替换指令时不作提示，有时仅一个词相同就会替换。"
        "本站沿用这一规则，但会在反馈中写明换成了哪条指令，并统计替换次数。",
        "Markdown emphasis, quotation marks and a full stop around a command are ignored, "
        'and so is the case of "ACTION:" at the start of a line. In the original, '
        '"go to shelf 3." goes to shelf 1.',
        "指令前后的 Markdown 强调标记、引号和句点均予忽略，行首的“ACTION:”也不区分大小写。"
        "在原版中，“go to shelf 3.”会走到 1 号架子。",
        "A reply without a command is an invalid format. The original files it as an invalid "
        "action.",
        "不含指令的回复计为格式无效。原版将其归为动作无效。",
        "A winning command wins even if it is a repetition. The original tests for repetition "
        "first.",
        "指令只要达成目标就算成功，即使它是重复的。原版会先检查是否重复。",
        "The original's example ends with a command that does not exist. Here it ends with the "
        "winning one, and the rules say why it shows no lists of commands.",
        "原版的示例以一条并不存在的指令结尾。本站的示例止于达成目标的那条指令，"
        "规则中也说明了示例为何不列出可用指令。",
        "The games come from a third party's copy, which has not been compared with ALFWorld's own "
        "archive.",
        "游戏文件来自第三方副本，尚未与 ALFWorld 的官方存档核对。",
    )
    software = {"alfworld": "0.4", "games": "2.1.1"}

    def downloads(self) -> list[Download]:
        return [_LISTS[self.entry.split], _EXAMPLES, *self._games.values()]

    def check_ready(self) -> None:
        find_python()

    def questions(self) -> list[Question]:
        listed = json.loads(_LISTS[self.entry.split].read())
        return [self._question(path, kind) for kind, paths in listed.items() for path in paths]

    def prompt(self, question: Question) -> list[Message]:
        # The example stops at its winning command, before one that the game does not have.
        room, *turns = (turn.strip() for turn in self._examples[question.details["example"]][:-2])
        return alternating([RULES, AGREEMENT, fill(EXAMPLE, room=room), *turns])

    def rules(self) -> dict[str, Any]:
        return {
            "version": 1,
            "steps": STEPS,
            "repeats": REPEATS,
            "least_bleu": LEAST_BLEU,
            "texts": [TASK, ACTIONS, SUBSTITUTION, NO_EFFECT],
        }

    async def play(self, question: Question, dialogue: Dialogue) -> EpisodeOutcome:
        async with self._engine.game(self._games[question.id].read().decode()) as game:
            episode = _Episode(game, dialogue)
            try:
                ending = await episode.play()
            except ContextLimit:
                ending = "context_limit"
        return EpisodeOutcome(
            int(game.view.is_won),
            ending,
            answer=episode.command,
            note="\n".join(episode.substitutions) or None,
            measures={"substitutions": len(episode.substitutions)},
        )

    async def close(self) -> None:
        if engine := vars(self).pop("_engine", None):
            await engine.close()

    @cached_property
    def _engine(self) -> Engine:
        return Engine()

    @cached_property
    def _games(self) -> dict[str, Download]:
        games = {}
        for game_id, checksum in json.loads(_PINS.read_bytes())[self.entry.split].items():
            path = fill(_GAME_PATH, id=game_id)
            games[game_id] = Download(f"alfworld-games/{path}", f"{_GAME_HOST}/{path}", checksum)
        return games

    @cached_property
    def _examples(self) -> dict[str, list[str]]:
        return dict(json.loads(_EXAMPLES.read()))

    def _question(self, path: str, kind: str) -> Question:
        game_id = "/".join(path.split("/")[-3:-1])
        file = self._games[game_id]
        game = json.loads(file.read())
        category, example = _TYPES[kind]
        condition = game["pddl_problem"].partition("(:goal")[2].rsplit(")", 2)[0]
        return Question(
            game_id,
            _GOAL.findall(game["grammar"])[0].capitalize(),
            " ".join(condition.split()).replace(" )", ")"),
            category,
            details={"game": file.checksum, "example": example},
        )


class _Episode:
    """One game as the model plays it, with the commands that were replaced by admissible ones."""

    def __init__(self, game: HouseholdGame, dialogue: Dialogue) -> None:
        self._game = game
        self._dialogue = dialogue
        self.command: str | None = None
        self.substitutions: list[str] = []

    async def play(self) -> Ending:
        _banner, *room = self._game.view.text.split("\n\n")
        observation = fill(TASK, room="\n".join(room))
        replies: list[str] = []
        while len(replies) < STEPS:
            replies.append(await self._ask(observation, is_task=not replies))
            if not (command := read_command(replies[-1])):
                return "invalid_format"
            observation = await self._do(command)
            is_stuck = len(replies) > REPEATS and len(set(replies[-REPEATS:])) == 1
            if self._game.view.is_won or is_stuck:
                self._dialogue.say(observation)
                return "completed" if self._game.view.is_won else "invalid_action"
        self._dialogue.say(observation)
        return "round_limit"

    async def _ask(self, observation: str, *, is_task: bool) -> str:
        actions = fill(ACTIONS, commands="\n".join(self._game.view.commands))
        self._dialogue.say(observation + actions, is_task=is_task)
        reply = await self._dialogue.ask()
        # Only the newest observation keeps its list of commands.
        self._dialogue.history[-2] = {"role": "user", "content": observation}
        return reply

    async def _do(self, said: str) -> str:
        self.command = command = nearest(said, self._game.view.commands)
        if not await self._game.do(command):
            return NO_EFFECT
        observation = _ARRIVAL.sub("", self._game.view.text)
        if command == said:
            return observation
        self.substitutions.append(
            bilingual(
                'Turn {turn:number}: "{said:quote}" was taken as "{command:quote}".',
                "第 {turn} 轮：“{said}”被当作“{command}”执行。",
                "episode",
                turn=self._dialogue.turns,
                said=said,
                command=command,
            )
        )
        return fill(SUBSTITUTION, command=command) + observation


def read_command(reply: str) -> str | None:
    """The command on a reply's ACTION line, in lower case, or None if there is none."""
    text = clean(reply)
    for mark in _MARKS:
        if found := mark.search(text):
            words = found[1][:_LONGEST_COMMAND].lower().split()
            return " ".join(words).strip("\"'. ") or None
    return None


def nearest(command: str, admissible: Sequence[str]) -> str:
    """The allowed command most like `command` by BLEU, if above `LEAST_BLEU`. Else `command`."""
    if command in admissible:
        return command
    best = max(admissible, key=lambda each: bleu(each, command), default="")
    return best if bleu(best, command) > LEAST_BLEU else command


def bleu(reference: str, candidate: str) -> float:
    """BLEU over words, with smoothing method 4 of Chen and Cherry (2014), as NLTK computes it."""
    wanted, said = reference.split(), candidate.split()
    if set(wanted).isdisjoint(said):
        return 0
    logarithms = []
    misses = 0
    for order in _ORDERS:
        matches: float = (_runs(wanted, order) & _runs(said, order)).total()
        if not matches:
            misses += 1
            matches = math.log(len(said)) / (_SMOOTHING * 2**misses)
        if matches:
            logarithms.append(math.log(matches / max(1, len(said) - order + 1)))
    brevity = min(0, 1 - len(wanted) / len(said))
    return math.exp(brevity + math.fsum(logarithms) / len(_ORDERS))


def _runs(words: list[str], length: int) -> Counter[tuple[str, ...]]:
    return Counter(tuple(words[start : start + length]) for start in range(len(words) - length + 1))
