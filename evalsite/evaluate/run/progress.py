"""A run's progress on standard error: bars at a terminal, plain lines elsewhere."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

from evalsite.evaluate.jobs.job import Job

SECONDS_BETWEEN_LINES = 10
SECONDS_IN_RATE = 60


@dataclass
class _Meter:
    """The progress display of one model's answering, or of the grading."""

    title: str
    total: Callable[[], int]  # it grows when a recheck finds a server fixed
    count_done: Callable[[], int]
    count_failed: Callable[[], int]
    is_stopped: Callable[[], object] = lambda: False
    _recent: deque[tuple[float, int]] = field(default_factory=deque)

    def read(self) -> tuple[int, str]:
        """The number of items done, and a line with the counts, the rate and the time left."""
        total, done, now = self.total(), self.count_done(), time.monotonic()
        text = f"{done:,}/{total:,}, {self.count_failed():,} failed"
        if self.is_stopped() and done < total:
            return done, f"{text}, stopped"
        # Until the first is done the model may be loading, which is no part of its rate.
        if done:
            self._recent.append((now, done))
        while len(self._recent) > 2 and self._recent[0][0] < now - SECONDS_IN_RATE:
            self._recent.popleft()
        if 0 < done < total and done > self._recent[0][1]:
            rate = (done - self._recent[0][1]) / (now - self._recent[0][0])
            text += f", {rate:,.1f}/s, {timedelta(seconds=round((total - done) / rate))} left"
        return done, text


def show_progress(jobs: Sequence[Job]) -> AbstractContextManager[Callable[[], None]]:
    """Show the jobs' progress. The context gives a function to call a few times a second."""
    meters = [
        _answering(model.id, [job for job in jobs if job.model is model])
        for model in dict.fromkeys(job.model for job in jobs)
    ]
    if slow_to_grade := [job for job in jobs if job.judge or job.benchmark.grades_slowly]:
        meters.append(_grading(slow_to_grade))
    if not any(job.recheck for job in jobs):
        meters = [meter for meter in meters if meter.total()]
    return _bars(meters) if sys.stderr.isatty() else _lines(meters)


def _answering(model_id: str, jobs: list[Job]) -> _Meter:
    return _Meter(
        model_id,
        lambda: sum(len(job.unanswered) + job.probes for job in jobs),
        lambda: sum(job.asking.done for job in jobs),
        lambda: sum(job.asking.failed for job in jobs),
        lambda: jobs[0].model.problem or any(job.is_stopped for job in jobs),
    )


def _grading(jobs: list[Job]) -> _Meter:
    return _Meter(
        "grading",
        lambda: sum(job.size - job.graded_before for job in jobs),
        # What was never answered will never be graded, so it is done with too.
        lambda: sum(job.grading.done + job.asking.done - job.asking.succeeded for job in jobs),
        lambda: sum(job.grading.failed for job in jobs),
    )


@contextmanager
def _lines(meters: list[_Meter]) -> Iterator[Callable[[], None]]:
    printed = [0] * len(meters)
    due = time.monotonic() + SECONDS_BETWEEN_LINES

    def refresh() -> None:
        nonlocal due
        is_due = time.monotonic() >= due
        if is_due:
            due = time.monotonic() + SECONDS_BETWEEN_LINES
        for index, meter in enumerate(meters):
            done, text = meter.read()
            if done != printed[index] and (is_due or done == meter.total()):
                printed[index] = done
                print(f"{meter.title}: {text}", file=sys.stderr, flush=True)

    yield refresh
    due = 0
    refresh()


@contextmanager
def _bars(meters: list[_Meter]) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TextColumn("{task.fields[text]}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,
        redirect_stdout=False,
    )
    bars = [display.add_task(meter.title, total=meter.total(), text="") for meter in meters]

    def refresh() -> None:
        for bar, meter in zip(bars, meters, strict=True):
            done, text = meter.read()
            display.update(bar, total=meter.total(), completed=done, text=text)
        display.refresh()

    with display:
        yield refresh
        refresh()
