"""AgentBench's lateral thinking puzzles: uncover the truth behind a story by asking a host."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from io import BytesIO
from typing import Any

from evalsite.benchmarks.agents import agentbench, puzzles
from evalsite.benchmarks.agents.agentbench import AgentBenchPart, SplitEntry
from evalsite.benchmarks.agents.dialogue import ContextLimit, Dialogue
from evalsite.benchmarks.agents.environment import Ending, EpisodeOutcome, percentage
from evalsite.benchmarks.agents.puzzles import TEXTS, read_answer, read_statement
from evalsite.benchmarks.base import Workload
from evalsite.config.schema import Language
from evalsite.core.bilingual import bilingual, bilingual_list
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.grading.judge import Judge, JudgeTemplate
from evalsite.util.text import fill
from runners import Message

ROUNDS = 25
MOST_EXITS = 3  # tries to leave the game; the last one ends it
CHECKSUMS = {
    ("en", "test"): "592abbe55828bca4ead1be860cfc27e0b5a9e4c38ea20f4df27d3d20fb7e5994",
    ("en", "dev"): "6cc6fdb088680ea4f2a5d667cf498497e01a4498f0ae40fedd724d839c74d0cd",
    ("zh", "test"): "f2b09240e54f59751d36b7fd9eb2f4e2c693df4383922b664e07d1e77e6ffb21",
    ("zh", "dev"): "8dc1ceecfab05504421ea579a0c6220108cb6eb537084b4708e423e1a0fbb1b2",
}

_BULLET = re.compile(r"^\s*(?:\d+[.、]|-)")

# Chat templates mark their turns with these, as in <|im_start|> and [INST].
_ESCAPES = str.maketrans({"<": r"\u003c", "[": r"\u005b"})

# Measures.
TRANSLATIONS = {"accuracy": "准确率", "relevance": "相关性", "efficiency": "效率"}


class PuzzleHost:
    """The second model in a puzzle, which answers questions and tracks the key points found."""

    def __init__(self, model: Judge, puzzle: Question) -> None:
        self._model = model
        self._puzzle = puzzle
        self._texts = TEXTS[puzzle.language]
        self._facts: list[str] = []
        self._since_last_find: list[str] = []
        self.open_points: list[str] = list(puzzle.details["truth_points"])
        self.found: list[str] = []  # each point, with the sentence that held it
        self.responses: Counter[str] = Counter()

    async def play(self, dialogue: Dialogue) -> Ending:
        """Respond to the player's questions until the game ends."""
        asked, responses = set(), self.responses
        while (question := puzzles.read_question(await dialogue.ask())) is not None:
            if puzzles.leaves_the_game(question):
                response = "go_on"
            elif puzzles.restates(question, self._puzzle.details["story_points"]):
                response = "in_story"
            elif puzzles.words(question) in asked:
                response = "asked_before"
            else:
                asked.add(puzzles.words(question))
                response = await self._answer(question)
            responses[response] += 1
            said = self._texts[response]
            if not self.open_points:
                dialogue.say(f"{said}\n{self._texts['solved']}")
                return "completed"
            if responses["go_on"] == MOST_EXITS:
                dialogue.say(self._texts["over"])
                return "invalid_action"
            if responses.total() == ROUNDS:
                is_answer = response in ("yes", "no", "irrelevant")
                dialogue.say((f"{said}\n" if is_answer else "") + self._texts["over"])
                return "round_limit"
            dialogue.say(said)
        return "invalid_format"

    async def _answer(self, question: str) -> str:
        """Get the host's "yes", "no" or "irrelevant", and note any key point that it uncovers."""
        # Only that one word is passed on, since the host's own words may reveal the truth.
        answer = await self._ask(
            "host_answer",
            read_answer,
            story=self._puzzle.text,
            story_points=_listed(self._puzzle.details["story_points"]),
            truth=self._puzzle.reference,
            truth_points=_listed(self._puzzle.details["truth_points"]),
            facts=_listed(map(_quoted, self._facts)),
            question=_quoted(question),
        )
        if answer != "irrelevant":
            request = "host_affirm" if answer == "yes" else "host_deny"
            fact = await self._ask(request, read_statement, question=_quoted(question))
            self._facts.append(fact)
            self._since_last_find.append(fact)
            await self._look_for_a_point(len(question.replace("?", "")))
        return answer

    async def _look_for_a_point(self, longest: int) -> None:
        points = [point for point in self.open_points if len(point) <= longest]
        finding, *more = self._since_last_find
        if points and more:
            facts = _listed(map(_quoted, self._since_last_find))
            finding = await self._ask("host_merge", read_statement, facts=facts)
        for point in points:
            compared = {"point": _quoted(point), "finding": _quoted(finding)}
            if await self._ask("host_compare", read_answer, **compared) == "yes":
                self.open_points.remove(point)
                self.found.append(f"{point} ({finding})")
                self._since_last_find = []
                return

    async def _ask(self, request: str, read: Callable[[str], str | None], **values: str) -> str:
        prompt = fill(self._texts[request], caution=self._texts["host_caution"], **values)
        return (await self._model.verdict(prompt, read))[0]


def _quoted(text: str) -> str:
    """Quote the player's words as a JSON string, which they cannot break out of."""
    return json.dumps(text, ensure_ascii=False).translate(_ESCAPES)


def _listed(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items) or "-"


class PuzzlesEntry(SplitEntry):
    language: Language = "en"
    """The language of the puzzles and all prompts."""


class Puzzles(AgentBenchPart[PuzzlesEntry]):
    Entry = PuzzlesEntry
    title = agentbench.title(bilingual("lateral thinking puzzles", "情景猜谜"))
    question_count = 50
    needs = "a second model as host"
    divisor = 3.5
    judge_use = "always"
    judge_is_host = True
    content_note = bilingual(
        "Many of these puzzles are about violent death, including suicide.",
        "许多谜题涉及暴力致死的情节，包括自杀。",
    )
    workload = Workload(
        reply_tokens=30,
        turns=ROUNDS,
        tokens_added_by_turn=50,
        verdicts=4 * ROUNDS,
        verdict_tokens=20,
    )
    metrics = [
        percentage("accuracy", bilingual("Answered yes", "答“是”的比例")),
        percentage("relevance", bilingual("Answered yes or no", "答“是”或“否”的比例")),
        percentage("efficiency", bilingual("Round efficiency", "轮次效率")),
    ]
    measures = bilingual(
        "Whether a model can uncover the truth behind a puzzling story in {rounds:number} "
        "questions, which a second model, the host, answers with yes, no or irrelevant.",
        "考查模型能否在 {rounds} 次提问之内，揭开一个离奇故事的真相；另一个模型担任主持，"
        "只回答“是”“否”或“无关”。",
        rounds=ROUNDS,
    )
    grading = bilingual(
        "The host turns each yes or no into a statement, and merges the statements since the last "
        "find. It then says whether they hold a key point of the truth. A round finds at most "
        "one point, and none that is longer than its question. An empty reply ends the game, "
        "as does the third try to leave it. What was found still counts.",
        "主持模型把每次“是”或“否”的问答改写成陈述，并合并上次猜中以来的所有陈述。"
        "随后判断其中是否含有真相的某个关键点。每轮至多猜中一个关键点，"
        "且该关键点不能比本轮的提问更长。回复为空或第三次试图退出时，游戏结束。"
        "已猜中的关键点仍然计分。",
    )
    formula = bilingual(
        "The score is game progress: the share of the truth's key points found, "
        "averaged over puzzles, in percent. The shares of rounds answered yes, "
        "and yes or no, are of {rounds:number} rounds unless the puzzle was solved sooner. "
        "Round efficiency is the share of the rounds that solving it left unused.",
        "得分即游戏进度：各谜题中猜中关键点的比例的平均值，以百分比表示。"
        "答“是”以及答“是”或“否”的比例均以 {rounds} 轮为分母，提前解开的谜题除外。"
        "轮次效率是解开谜题时剩余轮数所占的比例。",
        rounds=ROUNDS,
    )
    departures = bilingual_list(
        "The host is the model named here; the original's is gpt-3.5-turbo-0613. "
        "Scores under different hosts cannot be compared.",
        "主持模型以本页所列为准；原版使用 gpt-3.5-turbo-0613。主持模型不同，得分便不可比较。",
        "A game ends when all key points are found, and its shares of yes and no are then of the "
        "rounds played. The original calls half of them a finish, and plays on.",
        "猜中全部关键点后游戏即告结束，此时“是”与“否”的比例以实际轮数为分母。"
        "原版在猜中一半关键点时就记为完成，但游戏仍会继续。",
        "The player hears only yes, no or irrelevant, never the host's own words, "
        "which can give the truth away. The player's words reach the host as a quotation, "
        "cut to {length:number} characters.",
        "猜谜方只会收到“是”“否”或“无关”，看不到主持模型的原话，以免泄露真相。"
        "猜谜方的话以引文形式交给主持模型，至多保留 {length} 个字符。",
        'The host\'s answer is read as a whole word, so "Not relevant" is not a no. '
        "An unreadable one is asked for again.",
        "主持模型的回答按整词识别，因此“Not relevant”不会被当成“no”。回答无法解析时会重新询问。",
        "Likeness to the story is measured on words in order, not on letters, and a repeated "
        "question is turned back. The original's check for that never fires.",
        "提问与故事的相似度按词序列而非字母计算，重复的提问会被退回。原版的这项检查从不生效。",
        "The phrases that leave the game are our own list, and a reply that only imitates the "
        "host's answer counts as one.",
        "表示退出游戏的用语表由我们自行整理；只是模仿主持模型回答的回复也算作退出。",
        "A blank line is not a key point.",
        "空行不算关键点。",
        length=puzzles.LONGEST_LINE,
    )

    @property
    def _texts(self) -> dict[str, str]:
        return TEXTS[self.entry.language]

    def downloads(self) -> list[Download]:
        language, split = self.entry.language, self.entry.split
        folder = "lateralthinkingpuzzle" + ("_zh" if language == "zh" else "")
        name = "standard" if split == "test" else "dev"
        return [agentbench.download(f"data/{folder}/{name}.xlsx", CHECKSUMS[language, split])]

    def questions(self) -> list[Question]:
        from openpyxl import load_workbook

        sheet = load_workbook(BytesIO(self.downloads()[0].read())).worksheets[0]
        rows = sheet.iter_rows(min_row=2, max_col=4, values_only=True)
        return [
            Question(
                f"{self.entry.split}-{number}",
                str(story).strip(),
                str(truth).strip(),
                language=self.entry.language,
                cluster=f"puzzles-{self.entry.split}-{number}",  # the same row in both languages
                details={"story_points": _points(of_story), "truth_points": _points(of_truth)},
            )
            for number, (story, truth, of_story, of_truth) in enumerate(rows, 1)
        ]

    def prompt(self, question: Question) -> list[Message]:
        content = fill(self._texts["opening"], rounds=str(ROUNDS), story=question.text)
        return [{"role": "user", "content": content}]

    def rules(self) -> dict[str, Any]:
        limits = [ROUNDS, MOST_EXITS, puzzles.LONGEST_LINE, puzzles.TOO_ALIKE]
        return {"version": 1, "limits": limits, "texts": self._texts}

    async def play(self, question: Question, dialogue: Dialogue) -> EpisodeOutcome:
        host = PuzzleHost(dialogue.host, question)
        try:
            ending = await host.play(dialogue)
        except ContextLimit:
            ending = "context_limit"
        responses = host.responses
        rounds = ROUNDS if host.open_points else responses.total()
        notes = [
            bilingual("Found: {point:quote}", "已猜中：{point}", "episode", point=point)
            for point in host.found
        ]
        notes += [
            bilingual("Not found: {point:quote}", "未猜中：{point}", "episode", point=point)
            for point in host.open_points
        ]
        return EpisodeOutcome(
            len(host.found) / len(question.details["truth_points"]),
            ending,
            note="\n".join(notes),
            measures={
                "accuracy": responses["yes"] / rounds,
                "relevance": (responses["yes"] + responses["no"]) / rounds,
                "efficiency": 1 - rounds / ROUNDS,
            },
        )

    def labels(self) -> list[str]:
        language = [bilingual("in Chinese", "中文版")] if self.entry.language == "zh" else []
        return super().labels() + language

    @property
    def prompt_templates(self) -> list[str]:
        return [self._texts["opening"]]

    def grading_method(self) -> dict[str, Any]:
        for_host = [text for name, text in self._texts.items() if name.startswith("host_")]
        template = JudgeTemplate("\n\n---\n\n".join(for_host), is_own=True)
        return super().grading_method() | template.methodology()


def _points(cell: object) -> list[str]:
    lines = (_BULLET.sub("", line).strip() for line in str(cell).splitlines())
    return [line for line in lines if line]
