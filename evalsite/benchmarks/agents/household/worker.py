"""ALFWorld's text engine, as a process that holds several games and speaks JSON lines.

It may run under another interpreter, so it imports nothing of evalsite. Each request is
[episode, verb, argument], and gets one reply, in order.
"""

import json
import os
import shutil
import sys
from functools import lru_cache
from importlib import import_module
from queue import SimpleQueue
from threading import Thread
from typing import Any


class Games:
    def __init__(self) -> None:
        self._textworld = import_module("textworld")
        self._alfworld = import_module("alfworld.agents.environment.alfred_tw_env")
        self._playing: dict[int, Any] = {}
        # Each engine loads a copy of the planner's library for good, so engines are used again.
        self._spare: list[Any] = []
        _translate_once()

    def start(self, episode: int, game: str) -> dict[str, Any]:
        engine = self._playing[episode] = self._spare.pop() if self._spare else self._new_engine()
        engine.load(json.loads(game))
        return _view(engine.reset())

    def step(self, episode: int, command: str) -> dict[str, Any]:
        return _view(self._playing[episode].step(command)[0])

    def end(self, episode: int, _nothing: str) -> None:
        self._spare.append(self._playing.pop(episode))

    def _new_engine(self) -> Any:
        wanted = self._textworld.EnvInfos(won=True, admissible_commands=True)
        return self._alfworld.AlfredDemangler(self._textworld.envs.PddlEnv(wanted))


def _translate_once() -> None:
    """Patch the planner to cache its PDDL translation, which is most of a game's loading time."""
    planner: Any = import_module("fast_downward")
    # Loading and resetting each translate once to play and once to plan. We never plan.
    translate = lru_cache(maxsize=1)(planner.pddl2sas)
    planner.pddl2sas = lambda domain, problem, **_options: translate(domain, problem)


def _view(state: Any) -> dict[str, Any]:
    return {"text": state.feedback, "commands": state.admissible_commands, "is_won": state.won}


def _listen(requests: SimpleQueue[bytes], folder: str) -> None:
    """Queue the requests from stdin. Exit when it closes, as it does whenever evalsite ends."""
    for line in sys.stdin.buffer:
        requests.put(line)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def main(folder: str) -> None:
    # The engine writes temporary files, and makes a data folder as it is imported.
    os.environ.update(TMPDIR=folder, ALFWORLD_DATA=folder)
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # the planner's library prints
    requests: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_listen, args=[requests, folder], daemon=True).start()
    games = Games()
    verbs = {"start": games.start, "step": games.step, "end": games.end}
    while True:
        episode, verb, argument = json.loads(requests.get())
        print(json.dumps(verbs[verb](episode, argument)), file=replies, flush=True)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
        os._exit(1)  # an ordinary exit would abort on the thread that is reading
