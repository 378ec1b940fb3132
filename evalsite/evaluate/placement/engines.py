"""Which engines are loaded when. It only decides; `schedule` acts on it, and a dry run shows it."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalsite.errors import EvalsiteError
from evalsite.evaluate.plan.placement import Gpus, Seat
from evalsite.evaluate.run.job import Job
from evalsite.evaluate.run.model import Model

MOST_OF_THE_ACCELERATOR = 0.96


@dataclass(eq=False)
class Turn:
    """A model answering, or judging, while some engines are loaded."""

    model: Model
    jobs: list[Job]
    engines: list[Model]
    is_judging: bool = False


class Placement:
    def __init__(self, jobs: Sequence[Job], pool: str | None) -> None:
        self.waiting = _answering_turns(jobs) + _judging_turns(jobs)
        self.running: list[Turn] = []
        self.seats: dict[Model, Seat] = {}
        engines = list(dict.fromkeys(model for turn in self.waiting for model in turn.engines))
        self._gpus = Gpus(pool, engines)
        # A player and its host share devices only where they cannot have their own.
        self._crowded = {t for t in self.waiting if self._seats_for(t, shared=False) is None}
        for turn in self._crowded:
            _check_room_for_all(turn)

    def begin_what_fits(self) -> list[Turn]:
        begun = []
        for turn in list(self.waiting):
            if not self._is_due(turn):
                continue
            seats = self._seats_for(turn, shared=turn in self._crowded)
            if seats is not None:
                self.seats |= seats
                self.waiting.remove(turn)
                self.running.append(turn)
                begun.append(turn)
        return begun

    def idle_engines(self, *, wanted_too: bool) -> list[Model]:
        """Those that no running turn uses. `wanted` ones are needed by a turn that is due."""
        turns = self.running + ([] if wanted_too else list(filter(self._is_due, self.waiting)))
        kept = {model for turn in turns for model in turn.engines}
        return [model for model in self.seats if model not in kept]

    def _is_due(self, turn: Turn) -> bool:
        """A judge loads once, so it waits for the candidates that might need its devices."""
        if not turn.is_judging:
            return True
        reach = self._gpus.within_reach(turn.model)
        return all(
            reach.isdisjoint(self._gpus.within_reach(model))
            for other in self.waiting
            if not other.is_judging
            for model in other.engines
        )

    def _seats_for(self, turn: Turn, *, shared: bool) -> dict[Model, Seat] | None:
        seats = dict(self.seats)
        for model in sorted(turn.engines, key=lambda model: not model.runner.pinned_gpus()):
            if model in seats:
                continue
            rivals = (seat for m, seat in seats.items() if not (shared and m in turn.engines))
            seat = self._gpus.seat(model, {gpu for rival in rivals for gpu in rival.claim})
            if seat is None:
                return None
            seats[model] = seat
        return seats


def _answering_turns(jobs: Sequence[Job]) -> list[Turn]:
    turns = []
    for model in dict.fromkeys(job.model for job in jobs):
        own = [job for job in jobs if job.model is model]
        if model.runner.local:
            turns.append(Turn(model, own, _engines_of(own)))
        else:
            hosted = [job for job in own if _engines_of([job])]
            turns.append(Turn(model, [job for job in own if not _engines_of([job])], []))
            turns += [Turn(model, hosted, _engines_of(hosted))] if hosted else []
    # The largest first, so that the small fill the gaps. A judge last, so that it stays loaded.
    judges = {job.judge for job in jobs}
    turns.sort(key=lambda turn: (turn.model in judges, -turn.model.runner.gpus_needed()))
    return turns


def _engines_of(jobs: Sequence[Job]) -> list[Model]:
    asked = (
        model
        for job in jobs
        if job.may_ask
        for model in (job.model, job.judge if job.benchmark.judge_is_host else None)
    )
    return list(dict.fromkeys(model for model in asked if model and model.runner.local))


def _judging_turns(jobs: Sequence[Job]) -> list[Turn]:
    judged: dict[Model, list[Job]] = {}
    for job in jobs:
        if job.judge and job.waits_for_local_judge:
            judged.setdefault(job.judge, []).append(job)
    return [Turn(judge, its, [judge], is_judging=True) for judge, its in judged.items()]


def _check_room_for_all(turn: Turn) -> None:
    shares = [model.runner.accelerator_share() for model in turn.engines]
    if sum(map(bool, shares)) > 1 and sum(shares) > MOST_OF_THE_ACCELERATOR:
        host = next(model for model in turn.engines if model is not turn.model)
        job = next(job for job in turn.jobs if job.judge is host and job.benchmark.judge_is_host)
        raise EvalsiteError(
            f"{job}: the player and the host {host.id} must be loaded together, and would not fit. "
            "Give them GPUs of their own with --gpus, or each vLLM engine a share of the memory, "
            "such as `engine = { gpu_memory_utilization = 0.45 }`, or use a host behind an API."
        )
