"""Decides when local models are loaded, and on which GPUs. `run.schedule` does the loading."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from evalsite.errors import EvalsiteError
from evalsite.evaluate.jobs.job import Job
from evalsite.evaluate.jobs.model import Model
from evalsite.util.grouping import grouped
from evalsite.util.text import counted
from runners.local.devices import VISIBLE, gpu_count, read_gpus

MOST_OF_THE_ACCELERATOR = 0.96
# A pseudo-GPU that every unpinned engine occupies, so that they take turns on unknown hardware.
_THE_MACHINE = -1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GpuAssignment:
    """The GPUs that one loaded model has."""

    gpus: tuple[int, ...] | None  # None leaves the choice to the engine
    occupied: frozenset[int]  # what no other engine may use meanwhile


class GpuPool:
    """Allocates GPUs to local models. Without --gpus, those that pin no GPUs run one at a time."""

    def __init__(self, pool: str | None, models: Sequence[Model]) -> None:
        self._pinned = {gpu for model in models for gpu in model.runner.pinned_gpus()}
        self._is_pool = pool is not None
        count = gpu_count() if self._is_pool or self._pinned else None
        self._all = _read_pool(pool, count) if pool is not None else tuple(range(count or 0))
        for model in models:
            self._check(model, count)

    def possible_gpus(self, model: Model) -> frozenset[int]:
        """Every GPU that this model might occupy."""
        if pinned := model.runner.pinned_gpus():
            return frozenset(pinned)
        if self._is_pool:
            return frozenset(self._choices(model))
        return frozenset([_THE_MACHINE, *(self._unpinned(model) or [*self._all, *self._pinned])])

    def assign(self, model: Model, taken: Collection[int]) -> GpuAssignment | None:
        """Choose GPUs for a model among those not `taken`, or return None if it must wait."""
        pinned, needed = model.runner.pinned_gpus(), model.runner.gpus_needed()
        if pinned or not self._is_pool:
            occupied = self.possible_gpus(model)
            gpus = pinned or self._unpinned(model)[:needed] or None
            return GpuAssignment(gpus, occupied) if occupied.isdisjoint(taken) else None
        choices = self._choices(model)
        # Neighbours first: they have the fastest links, and leave whole blocks to others.
        blocks = [choices[start : start + needed] for start in range(0, len(choices), needed)]
        blocks.append(tuple(gpu for gpu in choices if gpu not in taken)[:needed])
        for block in blocks:
            if len(block) == needed and set(block).isdisjoint(taken):
                return GpuAssignment(block, frozenset(block))
        return None

    def _unpinned(self, model: Model) -> tuple[int, ...]:
        free = tuple(gpu for gpu in self._all if gpu not in self._pinned)
        return free if len(free) >= model.runner.gpus_needed() else ()

    def _choices(self, model: Model) -> tuple[int, ...]:
        return self._unpinned(model) or self._all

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
    """The GPU numbers in the value of --gpus, or None for "all"."""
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
class Phase:
    """A part of a run in which one model answers or judges, with the engines that it needs."""

    model: Model
    jobs: list[Job]
    engines: list[Model]
    is_judging: bool = False


class Placement:
    """The phases of a run that wait or are running, and the GPUs of the loaded models."""

    def __init__(self, jobs: Sequence[Job], pool: str | None) -> None:
        self.waiting = _answering_phases(jobs) + _judging_phases(jobs)
        self.running: list[Phase] = []
        self.assignments: dict[Model, GpuAssignment] = {}
        engines = list(dict.fromkeys(model for phase in self.waiting for model in phase.engines))
        self._gpus = GpuPool(pool, engines)
        # A player and its host share devices only where they cannot have their own.
        self._crowded = {t for t in self.waiting if self._assign(t, shared=False) is None}
        for phase in self._crowded:
            _check_memory_suffices(phase)

    def begin_what_fits(self) -> list[Phase]:
        """Mark as running each waiting phase for which GPUs are free, and return those phases."""
        begun = []
        for phase in list(self.waiting):
            if not self._is_due(phase):
                continue
            assignments = self._assign(phase, shared=phase in self._crowded)
            if assignments is not None:
                self.assignments |= assignments
                self.waiting.remove(phase)
                self.running.append(phase)
                begun.append(phase)
        return begun

    def idle_engines(self, *, wanted_too: bool) -> list[Model]:
        """Loaded models that no phase is using, nor (unless `wanted_too`) is about to use."""
        phases = self.running + ([] if wanted_too else list(filter(self._is_due, self.waiting)))
        kept = {model for phase in phases for model in phase.engines}
        return [model for model in self.assignments if model not in kept]

    def _is_due(self, phase: Phase) -> bool:
        """Whether a phase may begin as soon as GPUs are free."""
        if not phase.is_judging:
            return True
        # A judge waits for candidates that might need its GPUs, so that it is loaded only once.
        reach = self._gpus.possible_gpus(phase.model)
        return all(
            reach.isdisjoint(self._gpus.possible_gpus(model))
            for other in self.waiting
            if not other.is_judging
            for model in other.engines
        )

    def _assign(self, phase: Phase, *, shared: bool) -> dict[Model, GpuAssignment] | None:
        assignments = dict(self.assignments)
        for model in sorted(phase.engines, key=lambda model: not model.runner.pinned_gpus()):
            if model in assignments:
                continue
            rivals = (a for m, a in assignments.items() if not (shared and m in phase.engines))
            taken = {gpu for rival in rivals for gpu in rival.occupied}
            assignment = self._gpus.assign(model, taken)
            if assignment is None:
                return None
            assignments[model] = assignment
        return assignments


def _answering_phases(jobs: Sequence[Job]) -> list[Phase]:
    phases = []
    for model in dict.fromkeys(job.model for job in jobs):
        own = [job for job in jobs if job.model is model]
        if model.runner.local:
            phases.append(Phase(model, own, _engines_of(own)))
        else:
            hosted = [job for job in own if _engines_of([job])]
            phases.append(Phase(model, [job for job in own if not _engines_of([job])], []))
            phases += [Phase(model, hosted, _engines_of(hosted))] if hosted else []
    # The largest first, so that the small fill the gaps. A judge last, so that it stays loaded.
    judges = {job.judge for job in jobs}
    phases.sort(key=lambda phase: (phase.model in judges, -phase.model.runner.gpus_needed()))
    return phases


def _engines_of(jobs: Sequence[Job]) -> list[Model]:
    asked = (
        model
        for job in jobs
        if job.may_ask
        for model in (job.model, job.judge if job.benchmark.judge_is_host else None)
    )
    return list(dict.fromkeys(model for model in asked if model and model.runner.local))


def _judging_phases(jobs: Sequence[Job]) -> list[Phase]:
    judged = grouped((job.judge, job) for job in jobs if job.judge and job.waits_for_local_judge)
    return [Phase(judge, theirs, [judge], is_judging=True) for judge, theirs in judged.items()]


def _check_memory_suffices(phase: Phase) -> None:
    shares = [model.runner.accelerator_share() for model in phase.engines]
    if sum(map(bool, shares)) > 1 and sum(shares) > MOST_OF_THE_ACCELERATOR:
        host = next(model for model in phase.engines if model is not phase.model)
        job = next(job for job in phase.jobs if job.judge is host and job.benchmark.judge_is_host)
        raise EvalsiteError(
            f"{job}: the player and the host {host.id} must be loaded together, and would not fit. "
            "Give them GPUs of their own with --gpus, or each vLLM engine a share of the memory, "
            "such as `engine = { gpu_memory_utilization = 0.45 }`, or use a host behind an API."
        )
