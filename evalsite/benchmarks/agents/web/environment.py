"""Web browsing: choose the next element and action on a recorded page, as in Mind2Web."""

import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from evalsite.benchmarks.agents.agentbench import AGENTBENCH, DEPARTURES, agentbench_file
from evalsite.benchmarks.agents.dialogue import ContextLimit, Dialogue, alternating
from evalsite.benchmarks.agents.environment import Ending, EpisodeOutcome, Starter
from evalsite.benchmarks.agents.folders import FolderEntry, UsersDownload, World, WorldEnvironment
from evalsite.benchmarks.agents.web.ranks import TOP
from evalsite.benchmarks.agents.web.rounds import PER_ROUND, QUESTION, action_f1, pose, read_pick
from evalsite.benchmarks.agents.web.steps import (
    STEPS_FORM,
    Step,
    read_lots,
    read_steps,
    write_steps,
)
from evalsite.benchmarks.base import EntryT, Workload
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.description import Mean, Methodology, Metric, Source
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.util.text import excerpt
from runners import Message

STARTER = Path(__file__).with_name("starter")
RANKS_FILE = "scores_all_data.pkl"
TASKS_FOLDER = "test_domain"
OFFICIAL_RANKS = "884c97cd9ae0544485d21ea39e0d46422aee0291969a7324e56df3a84466dbd7"
OFFICIAL_TASKS = 912
EXAMPLES = agentbench_file(
    "data/mind2web/prompt/llm_prompt_cot.json",
    "c2ae04794d0d6841d4e727c9bacc081b53db9d9a73a8cc4241d9885bf47826c4",
)
MIND2WEB = Source(
    title="Mind2Web",
    credit="Deng et al. 2023, Ohio State University; tasks and actions by crowd workers",
    licence="CC BY 4.0; the authors ask that the test data not be republished",
    url="https://arxiv.org/abs/2306.06070",
)
_METRICS = {
    "element_accuracy": "Element accuracy",
    "action_f1": "Action F1",
    "reachable": "Steps that can be won",
}


class _Browsing(WorldEnvironment[EntryT]):
    withheld: ClassVar[bool] = False
    workload = Workload(reply_tokens=60, turns=3, tokens_added_by_turn=0)

    @abstractmethod
    def read_examples(self) -> list[Message]: ...

    @cached_property
    def _examples(self) -> list[Message]:
        return self.read_examples()

    @cached_property
    def _lots(self) -> list[str]:
        return read_lots(self.world.converted())

    def questions(self) -> list[Question]:
        return [
            Question(
                id=step.id,
                text=f"{step.task}\n\nThe last actions: {'; '.join(step.earlier) or 'none'}",
                reference=step.recorded,
                cluster=step.task_id,
                withheld=self.withheld,
                details=vars(step),
            )
            for step in read_steps(self.world.converted(), self.in_split(self._lots))
        ]

    async def screen(self, questions: Sequence[Question]) -> Mapping[str, str]:
        return {q.id: q.details["flaw"] for q in questions if q.details["flaw"]}

    def prompt(self, question: Question) -> list[Message]:
        step = Step(**question.details)
        return self._conversation(pose(step, step.candidates[:PER_ROUND]).text)

    def rules(self) -> dict[str, Any]:
        return {"version": 1, "per_round": PER_ROUND, "question": QUESTION}

    async def play(self, question: Question, dialogue: Dialogue) -> EpisodeOutcome:
        step = Step(**question.details)
        if not step.positives:
            note = f"The right element is not among the {TOP} best ranked, so nothing was asked."
            return _failed(step, "completed", note)
        try:
            return await self._narrow_down(step, dialogue)
        except ContextLimit:
            return _failed(step, "context_limit")

    async def _narrow_down(self, step: Step, dialogue: Dialogue) -> EpisodeOutcome:
        queue = list(step.candidates)
        chosen = shown = action = ""
        while queue and queue != [chosen]:
            text, choices = pose(step, queue[:PER_ROUND])
            del queue[:PER_ROUND]
            if dialogue.turns:
                dialogue.say(text)
            pick = read_pick(await dialogue.ask_with(self._conversation(text)))
            if pick is None:
                return _failed(step, "invalid_format")
            if pick.position > len(choices):
                return _failed(step, "invalid_action", "The letter stands for no choice.")
            if pick.position:
                chosen, shown = list(choices.items())[pick.position - 1]
                action = pick.action
                queue.append(chosen)
        if not queue:
            return _failed(step, "invalid_action", "Every candidate was turned down.")
        is_right, f1 = chosen in step.positives, action_f1(action, step.action)
        return EpisodeOutcome(
            float(is_right and f1 == 1),
            "completed",
            answer=f"{shown} -> {excerpt(action, 200)}",
            note=f"The element is {'right' if is_right else 'wrong'}. The action's F1 is {f1:.2f}.",
            measures={"element_accuracy": int(is_right), "action_f1": f1, "reachable": 1},
        )

    def _conversation(self, text: str) -> list[Message]:
        return [*self._examples, {"role": "user", "content": text}]

    def metrics(self) -> list[Metric]:
        return [
            Mean(name=name, title=title, measure=name, factor=100, is_detail=True)
            for name, title in _METRICS.items()
        ]

    def methodology(self) -> Methodology:
        return Methodology(
            measures="Whether a model can choose the next element and action of a task on a stored "
            "web page. Each step is one question, and shows the right earlier actions.",
            grading=f"The {TOP} best-ranked elements are offered {PER_ROUND} at a time, and a "
            "chosen one is offered again until one is left. The step succeeds if that element is "
            "right and the action has exactly the right words. A step whose right element is not "
            f"among the {TOP} fails for every model.",
            formula="The score is the percentage of steps that succeed. In the interval, the steps "
            "of a task count as one draw.",
            prompt_templates=[QUESTION],
        )


class Web(UsersDownload, _Browsing[FolderEntry]):
    title = "AgentBench web browsing"
    divisor = 11.6
    transcripts = "none"
    withheld = True
    split_sizes = (177, 31)
    how_to_get = (
        f"Get test.zip and {RANKS_FILE} from https://huggingface.co/datasets/osunlp/Mind2Web, and "
        f"unpack {TASKS_FOLDER}/ beside the ranks, with the password in the README at "
        "https://github.com/OSU-NLP-Group/Mind2Web. Or try starter-web, which needs nothing."
    )

    def downloads(self) -> list[Download]:
        return [EXAMPLES]

    def find_world(self) -> World:
        ranks = self.file(RANKS_FILE)
        if not (tasks := sorted((self.folder() / TASKS_FOLDER).glob("[!.]*.json"))):
            raise self.lacking(f"{self.folder() / TASKS_FOLDER} has no JSON file")
        return World(STEPS_FORM, [ranks, *tasks], write_steps)

    def is_official(self) -> bool:
        return self.world.checksums[0] == OFFICIAL_RANKS and len(self._lots) == OFFICIAL_TASKS

    def read_examples(self) -> list[Message]:
        # The file's last turn is an empty place for the question.
        return [
            {"role": "user" if turn["role"] == "user" else "assistant", "content": turn["content"]}
            for turn in json.loads(EXAMPLES.read())[:-1]
        ]

    def methodology(self) -> Methodology:
        departures = [
            "AgentBench's choice of tasks is only in its Docker image, and its code asks just the "
            f"first 100 steps. Here it is every step of {self.split_sizes[0]} tasks, as many as "
            "its paper lists, drawn with a seed from Mind2Web's cross-domain test set.",
            "The original takes an unreadable reply, or a letter that stands for no choice, as "
            "none of the candidates. Here it ends the step as invalid.",
            "The original never asks about a candidate that is left over alone. Here it is asked.",
            "The original's order of candidates depends on scheduling. Here each step has a seed.",
        ]
        stated = {"sources": [AGENTBENCH, MIND2WEB], "departures": departures + DEPARTURES}
        return super().methodology().model_copy(update=stated)


class StarterWeb(Starter, _Browsing[BenchmarkEntry]):
    title = "Starter web pages"

    def find_world(self) -> World:
        files = [STARTER / name for name in ("ranks.json", "tasks.json")]
        return World(STEPS_FORM, files, write_steps)

    def read_examples(self) -> list[Message]:
        step = Step(
            id="example",
            task_id="example",
            task="Find the opening hours of the pool in Elmstead",
            earlier=["[link]  Pools -> CLICK"],
            recorded="[textbox]  Town -> TYPE: Elmstead",
            action="TYPE Elmstead",
            page='<html><a backend_node_id="1"><text>Prices</text></a><form role="search">'
            '<input backend_node_id="2" type="text" placeholder="Town"/>'
            '<button backend_node_id="3"><text>Find a pool</text></button></form></html>',
        )
        turns = []
        for candidates, reply in [
            (["1", "2", "3"], "The town goes in first.\nAnswer: C.\nAction: TYPE\nValue: Elmstead"),
            (["1", "3"], "The town must be typed first, and its field is not listed.\nAnswer: A."),
        ]:
            turns += [pose(step, candidates).text, f"Thought: {reply}"]
        return alternating(turns)


def _failed(step: Step, ending: Ending, note: str | None = None) -> EpisodeOutcome:
    measures = dict.fromkeys(_METRICS, 0) | {"reachable": int(bool(step.positives))}
    return EpisodeOutcome(0, ending, note=note, measures=measures)
