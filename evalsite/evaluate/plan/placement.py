"""Which GPUs each local model may have."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from evalsite.errors import EvalsiteError
from evalsite.evaluate.run.job import Job
from evalsite.evaluate.run.model import Model
from evalsite.util.text import counted
from runners.local.devices import VISIBLE, gpu_count, read_gpus

MOST_OF_THE_ACCELERATOR = 0.96


# Stands for an accelerator that we know nothing of, and for being the one unpinned engine.
_THE_MACHINE = -1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Seat:
    gpus: tuple[int, ...] | None  # None leaves the choice to the engine
    claim: frozenset[int]  # what no other engine may use meanwhile


class Gpus:
    """With a pool, engines run side by side in it. Without, unpinned ones take turns."""

    def __init__(self, pool: str | None, models: Sequence[Model]) -> None:
        self._pinned = {gpu for model in models for gpu in model.runner.pinned_gpus()}
        self._is_pool = pool is not None
        count = gpu_count() if self._is_pool or self._pinned else None
        self._all = _read_pool(pool, count) if pool is not None else tuple(range(count or 0))
        for model in models:
            self._check(model, count)

    def within_reach(self, model: Model) -> frozenset[int]:
        """All that it might claim."""
        if pinned := model.runner.pinned_gpus():
            return frozenset(pinned)
        if self._is_pool:
            return frozenset(self._choices(model))
        return frozenset([_THE_MACHINE, *(self._apart(model) or [*self._all, *self._pinned])])

    def seat(self, model: Model, taken: Collection[int]) -> Seat | None:
        """None if it must wait."""
        pinned, needed = model.runner.pinned_gpus(), model.runner.gpus_needed()
        if pinned or not self._is_pool:
            claim = self.within_reach(model)
            gpus = pinned or self._apart(model)[:needed] or None
            return Seat(gpus, claim) if claim.isdisjoint(taken) else None
        choices = self._choices(model)
        # Neighbours first: they have the fastest links, and leave whole blocks to others.
        blocks = [choices[start : start + needed] for start in range(0, len(choices), needed)]
        blocks.append(tuple(gpu for gpu in choices if gpu not in taken)[:needed])
        for block in blocks:
            if len(block) == needed and set(block).isdisjoint(taken):
                return Seat(block, frozenset(block))
        return None

    def _apart(self, model: Model) -> tuple[int, ...]:
        """Those to which nothing is pinned, if they are enough for it."""
        free = tuple(gpu for gpu in self._all if gpu not in self._pinned)
        return free if len(free) >= model.runner.gpus_needed() else ()

    def _choices(self, model: Model) -> tuple[int, ...]:
        return self._apart(model) or self._all

    def _check(self, model: Model, count: int | None) -> None:
        pinned, needed = model.runner.pinned_gpus(), model.runner.gpus_needed()
        _check_present(pinned, count, f"{model.id}: `gpus`", "Change or remove that key, counting")
        if self._is_pool and (outside := sorted(set(pinned) - set(self._all))):
            log.warning("%s is pinned to GPU %d, which --gpus does not name.", model.id, outside[0])
        if pinned and len(pinned) != needed:
            raise EvalsiteError(
                f"{model.id}: `gpus` names {counted(len(pinned), 'GPU')}, but its engine uses "
                f"{needed}. With vLLM, the parallel sizes in `engine` must multiply to their "
                "number; transformers uses one."
            )
        if self._is_pool and not pinned and needed > len(self._all):
            raise EvalsiteError(
                f"{model.id} needs {needed} GPUs, and --gpus names {len(self._all)}. "
                "Name more, or lower the parallel sizes in its `engine`."
            )


def named_gpus(pool: str) -> tuple[int, ...] | None:
    """None for all that there are."""
    try:
        return None if pool.strip().lower() == "all" else read_gpus(pool)
    except ValueError as error:
        raise EvalsiteError(f"--gpus {error}.") from None


def _read_pool(pool: str, count: int | None) -> tuple[int, ...]:
    gpus = named_gpus(pool)
    if gpus is None:
        if not count:
            raise EvalsiteError(
                f"--gpus all found no GPU, by {VISIBLE} or nvidia-smi. "
                "Name them, as in --gpus 0-7, or leave the flag out."
            )
        return tuple(range(count))
    _check_present(gpus, count, "--gpus", "Count")
    if len(gpus) == 1 and (number := gpus[0]) > 1:
        log.info("Using only GPU %d. For %d GPUs, write --gpus 0-%d.", number, number, number - 1)
    return gpus


def _check_present(gpus: Sequence[int], count: int | None, where: str, remedy: str) -> None:
    if count is not None and gpus and max(gpus) >= count:
        raise EvalsiteError(
            f"{where} names GPU {max(gpus)}, but only {counted(count, 'GPU')} can be used here. "
            f"{remedy} from 0, and within {VISIBLE} if that is set."
        )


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
