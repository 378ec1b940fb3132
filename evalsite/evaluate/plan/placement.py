"""Which GPUs each local model may have."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from evalsite.errors import EvalsiteError
from evalsite.evaluate.run.model import Model
from evalsite.util.text import counted
from runners.local.devices import VISIBLE, gpu_count, read_gpus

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
