"""The knowledge graph environment, which AgentBench's Freebase tasks and the starter share."""

import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from evalsite.benchmarks.agents.dialogue import Dialogue
from evalsite.benchmarks.agents.environment import Environment, EpisodeOutcome, percentage
from evalsite.benchmarks.agents.knowledge_graph import texts as wording
from evalsite.benchmarks.agents.knowledge_graph.stores import Graph, TooCostly
from evalsite.benchmarks.agents.knowledge_graph.texts import Call, read_reply, spoken_part
from evalsite.benchmarks.agents.knowledge_graph.tools import LIMITS, BadCall, Ontology, Tools
from evalsite.benchmarks.base import EntryT, Workload
from evalsite.core.bilingual import bilingual, paragraph
from evalsite.core.grade import HarnessError
from evalsite.core.question import Question
from evalsite.util.text import excerpt
from runners import Message

STARTER = Path(__file__).with_name("starter")
_NOT_FREEBASE = "The graph lacks the questions' entities. Check that it is Freebase."

TRANSLATIONS = {"non_empty": "答案非空"}


class GraphEnvironment(Environment[EntryT]):
    """Questions that the model answers by querying a graph, in AgentBench's file formats."""

    workload = Workload(reply_tokens=70, turns=9)
    task: ClassVar[str]  # the sentence that opens `measures`
    grading = bilingual(
        "The members of the set that the model names are compared with the key. "
        "A bad call or format earns a correction, and uses up a turn.",
        "将模型所指定集合的成员与标准答案比对。调用或格式有误时，模型会收到纠正提示，并消耗一轮。",
    )
    formula = bilingual(
        "The score is the mean F1 of the answers, in percent. No answer counts as 0.",
        "得分为各答案 F1 值的平均值，以百分比表示。未给出答案计 0 分。",
    )
    prompt_templates = [wording.RULES, *wording.EXAMPLE, wording.TASK]
    metrics = [
        percentage("exact_match", bilingual("Exact match", "完全匹配")),
        percentage("non_empty", bilingual("Non-empty answer", "答案非空")),
    ]
    default_measures = {"exact_match": 0, "non_empty": 0}
    software = {"queries": "SPARQL 1.1"}

    @abstractmethod
    def read(self, file: str) -> bytes:
        """The content of the data file "questions.json", "vocab.json" or "roles"."""

    @abstractmethod
    def find_graph(self) -> Graph | None: ...

    @cached_property
    def _ontology(self) -> Ontology:
        return Ontology.parse(self.read("vocab.json"), self.read("roles"))

    @cached_property
    def _graph(self) -> Graph:
        if graph := self.find_graph():
            return graph
        raise HarnessError(
            f"It needs your own copy of Freebase. Under [benchmarks.{self.name}], set `endpoint` "
            "to the address of its SPARQL server, or `graph` to an RDF file or a store folder. "
            "starter-graph needs neither."
        )

    def check_ready(self) -> None:
        self._graph.check()

    def questions(self) -> list[Question]:
        tasks = json.loads(self.read("questions.json"))
        return [_question(number, task) for number, task in enumerate(tasks)]

    async def screen(self, questions: Sequence[Question]) -> Mapping[str, str]:
        absent = [each.id for each in questions if not await self._tools(each).finds_entities()]
        if len(absent) == len(questions):
            raise HarnessError(_NOT_FREEBASE)
        no_entity = bilingual(
            "The graph lacks an entity that it starts from.", "图谱中缺少该题的起始实体。"
        )
        reasons = dict.fromkeys(absent, no_entity)
        for question in questions:
            details = question.details
            if set(details["answer"]) <= set(details["entities"].values()):
                reasons[question.id] = bilingual(
                    "Its key is its own entity, which no answer can hold.",
                    "标准答案就是起始实体，任何答案都不可能包含它。",
                )
            elif flaw := self._tools(question).flaw_of(details["actions"]):
                reasons[question.id] = paragraph(
                    bilingual("Its own solution breaks the rules.", "任务自带的解法违反规则。"),
                    flaw,
                )
        return reasons

    def _tools(self, question: Question) -> Tools:
        return Tools(self._graph, self._ontology, question.details["entities"])

    def prompt(self, question: Question) -> list[Message]:
        return wording.opening(question.text)

    def rules(self) -> dict[str, Any]:
        graph = self.find_graph()
        return {
            "version": 1,
            "rounds": wording.ROUNDS,
            "observations": wording.OBSERVATIONS,
            "limits": LIMITS,
            "ontology": self._ontology.fingerprint,
            "graph": graph and graph.declared(),
        }

    async def play(self, question: Question, dialogue: Dialogue) -> EpisodeOutcome:
        tools = self._tools(question)
        # This also finds a graph that is down, before the model is paid for.
        if not await tools.finds_entities():
            raise HarnessError(_NOT_FREEBASE)
        for _ in range(wording.ROUNDS):
            reply = spoken_part(await dialogue.ask())
            if (spoken := spoken_part(dialogue.last_reply)).strip():
                dialogue.history[-1] = {"role": "assistant", "content": spoken}
            move = read_reply(reply, question.details["entities"])
            try:
                if move is None:
                    raise BadCall("no_action")
                if not isinstance(move, Call):
                    return await _verdict(tools, move, set(question.details["answer"]))
                dialogue.say(await tools.call(move))
            except BadCall as refusal:
                dialogue.say(str(refusal))
        return EpisodeOutcome(0, "round_limit")

    async def close(self) -> None:
        if graph := vars(self).pop("_graph", None):
            await graph.close()

    @property
    def measures(self) -> str:
        hidden = bilingual(
            "It sees the types of the sets that it builds, but never their members.",
            "模型能看到自己所构建集合的类型，但看不到其中的成员。",
        )
        return paragraph(self.task, hidden)


async def _verdict(tools: Tools, variable: str, key: set[str]) -> EpisodeOutcome:
    try:
        found = await tools.members(variable)
    except TooCostly as error:
        note = bilingual(
            "The answer was not evaluated: {cause:note}.",
            "未能对答案求值：{cause}。",
            "episode",
            cause=error,
        )
        return EpisodeOutcome(0, "invalid_action", variable, note)
    right = len(found & key)
    return EpisodeOutcome(
        2 * right / (len(found) + len(key)),
        "completed",
        excerpt(", ".join(sorted(found)), 500),
        _count_note(variable, len(found), right, len(key)),
        {"exact_match": float(found == key), "non_empty": float(bool(found))},
    )


def _count_note(variable: str, found: int, right: int, wanted: int) -> str:
    counts = {"variable": variable, "right": right, "wanted": wanted}
    if found == 1:
        return bilingual(
            "{variable} has 1 member, and {right:number} of the key's {wanted:number}.",
            "{variable} 有 1 个成员，命中参考答案 {wanted} 个成员中的 {right} 个。",
            "episode",
            **counts,
        )
    return bilingual(
        "{variable} has {found:,} members, and {right:number} of the key's {wanted:number}.",
        "{variable} 有 {found} 个成员，命中参考答案 {wanted} 个成员中的 {right} 个。",
        "episode",
        found=found,
        **counts,
    )


def _question(number: int, task: dict[str, Any]) -> Question:
    answers = task["answer"]
    shown = [
        f"{name} ({answer['answer_argument']})"
        if (name := answer.get("entity_name"))
        else answer["answer_argument"]
        for answer in answers
    ]
    return Question(
        str(number),
        f"{task['question']}\nEntities: [{', '.join(task['entities'])}]",
        ", ".join(shown),
        tags={"source": task["source"]},
        details={
            "entities": task["entities"],
            "actions": task["actions"],
            "answer": [answer["answer_argument"] for answer in answers],
        },
    )
