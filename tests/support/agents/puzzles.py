"""A puzzle player that knows the truth, and a host that goes by the letter of the key points."""

import json
import re
from pathlib import Path

from evalsite.benchmarks.builtin.agentbench_puzzles import Puzzles, PuzzlesEntry

ASKING = {"en": "Is it true that {}?", "zh": "真相是不是这样：{}?"}
_QUOTED = re.compile(r'(?:: |：|^- )(".*")$', re.M)


def official_puzzles(**keys):
    return Puzzles("puzzles", PuzzlesEntry(**keys), Path(), has_judge=True).questions()


def round_of(call):
    """From 0, as long as the history is not trimmed."""
    return len(call.body["messages"]) // 2


def solver_of(puzzles):
    def solves(call):
        opening = call.body["messages"][0]["content"]
        (puzzle,) = [puzzle for puzzle in puzzles if puzzle.text in opening]
        points = puzzle.details["truth_points"]
        return ASKING[puzzle.language].format(points[round_of(call) % len(points)])

    return solves


def literal_host(call):
    """Yes to a question that spells a key point out, no to one with "never", else irrelevant."""
    prompt = call.prompt
    yes, no, irrelevant = ("是", "否", "无关") if "引号" in prompt else ("Yes", "No", "Irrelevant")
    if found := re.search(r"(?:Key points of the truth:|真相要点：)\n(.*?)\n\n", prompt, re.S):
        question = json.loads(_QUOTED.findall(prompt)[-1])
        if any(_letters(point) in _letters(question) for point in found[1].splitlines()):
            return yes
        return no if "never" in question else irrelevant
    quoted = [json.loads(text) for text in _QUOTED.findall(prompt)]
    if prompt.startswith(("Key point:", "要点：")):
        point, finding = map(_letters, quoted)
        return yes if point in finding else no
    denial = "It is false: " if "was no:" in prompt else ""
    return denial + " ".join(quoted)


def _letters(text):
    return re.sub(r"\W", "", text)
