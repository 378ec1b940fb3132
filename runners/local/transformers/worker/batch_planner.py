"""Chooses which unfinished replies share a padded batch, and when to form a new batch."""

from collections.abc import Sequence, Sized
from typing import Generic, TypeVar

# Rows times padded length. It bounds the memory that a batch of long prompts takes.
TOKEN_BUDGET = 2**16
# Lengths count as similar within a factor of two, after adding this.
LENGTH_SLACK = 64
# What a step costs however few rows it has, in prompt tokens that could be read instead.
CPU_STEP_COST = 16
GPU_STEP_COST = 512

RowT = TypeVar("RowT", bound=Sized)


class BatchPlanner(Generic[RowT]):
    """Groups rows of similar length into batches. A row is a prompt and its reply so far."""

    def __init__(self, batch_size: int, *, on_cpu: bool) -> None:
        self._step_cost = CPU_STEP_COST if on_cpu else GPU_STEP_COST
        self._batch_size = batch_size
        self._token_budget = TOKEN_BUDGET
        self._lost = 0.0

    def begin(self, unfinished: Sequence[RowT]) -> list[RowT]:
        """Choose the next batch. It includes the oldest row, so that none waits for ever."""
        self._lost = 0.0
        return self._pick(unfinished)

    def should_regroup(self, active: Sequence[RowT], unfinished: Sequence[RowT]) -> bool:
        """Whether to form a new batch. Call it after each step, with the `active` rows."""
        if len(active) == min(self._batch_size, len(unfinished)):
            return False
        # A new batch admits waiting rows, but reads the active ones again. That pays once the empty
        # places have cost as much as the reading will.
        empty_share = 1 - len(active) / len(self._pick(unfinished))
        self._lost += self._step_cost * max(0, empty_share)
        return self._lost > sum(map(len, active))

    def halve(self, batch: Sequence[RowT]) -> None:
        """Limit later batches to half this one's tokens, after it ran out of memory."""
        # Tokens rather than rows, so that short rows keep large batches.
        self._token_budget = min(self._token_budget, len(batch) * max(map(len, batch)) // 2)

    def _pick(self, unfinished: Sequence[RowT]) -> list[RowT]:
        oldest, *others = unfinished
        batch = [oldest]
        shortest = longest = len(oldest)
        for row in sorted(others, key=lambda row: abs(len(row) - len(oldest))):
            if len(batch) == self._batch_size:
                break
            low, high = min(shortest, len(row)), max(longest, len(row))
            is_similar = high + LENGTH_SLACK <= 2 * (low + LENGTH_SLACK)
            if is_similar and (len(batch) + 1) * high <= self._token_budget:
                batch.append(row)
                shortest, longest = low, high
        return batch
