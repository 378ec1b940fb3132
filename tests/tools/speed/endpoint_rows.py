"""The rows in which every harness asks the same loopback endpoint."""

import math
import sys
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from tests.tools.speed.harnesses import HARNESSES
from tests.tools.speed.processes import Failed
from tests.tools.speed.sums import CONCURRENCY, true_score, write_sums
from tests.tools.speed.table import Line, verdict

WARM_UP_QUESTIONS, QUICK_QUESTIONS = 5, 70
# A peer that costs this many times the leanest is not run again: no noise is that large.
OUT_OF_REACH = 2.5
LATENCY, MOST_OVER_IDEAL = 0.2, 1.05
MOST_MEGABYTES = 150


class Figures(NamedTuple):
    cpu: float
    wall: float
    span: float
    megabytes: float


class EndpointRows:
    header = ("Work", "Harness", "CPU s", "Wall s", "First to last s", "Peak MB")

    def __init__(self, endpoint, scratch, peers, quick, rounds):
        self.endpoint, self.scratch, self.peers, self.quick = endpoint, scratch, peers, quick
        self.rounds = rounds
        self.details = []
        self._warm = set()

    def small(self):
        work, figures = self._compare(2000, self.peers)
        yield _cpu_line(work, figures, parts=4)

    def latency(self):
        work, figures = self._compare(2048, self.peers, LATENCY)
        ideal = math.ceil(self._count(2048) / CONCURRENCY) * LATENCY
        span = figures["evalsite"].span
        yield Line(
            work,
            f"first to last request at most {MOST_OVER_IDEAL} of the ideal",
            f"{span:.2f} s",
            f"ideal {ideal:.2f} s",
            f"{span / ideal:.3f}",
            verdict(span <= ideal * MOST_OVER_IDEAL),
        )

    def large(self):
        # Inspect is the costliest by far at 2,000, and would take minutes here.
        work, figures = self._compare(20000, [peer for peer in self.peers if peer != "inspect"])
        yield _cpu_line(work, figures, parts=6)
        peak = figures["evalsite"].megabytes
        target = f"under {MOST_MEGABYTES} MB"
        yield Line(work, target, f"{peak:.0f} MB", result=verdict(peak < MOST_MEGABYTES))

    def _count(self, full):
        return QUICK_QUESTIONS if self.quick else full

    def _compare(self, full_count, peers, latency=0):
        count = self._count(full_count)
        pace = f"{latency * 1000:.0f} ms latency" if latency else "instant endpoint"
        work, figures = f"{count:,} questions, {pace}", {}
        runs = {name: [] for name in ("evalsite", "floor", *peers)}
        for _ in range(self.rounds):
            leanest = min((run.cpu for peer in peers for run in runs[peer]), default=math.inf)
            for name, done in runs.items():
                if name not in self._warm and not self.quick:
                    self._run(name, WARM_UP_QUESTIONS, 0)
                    self._warm.add(name)
                if not done or done[0].cpu < OUT_OF_REACH * leanest:
                    done.append(self._run(name, count, latency))
        for name, done in runs.items():
            *times, peaks = zip(*done, strict=True)
            figures[name] = Figures(*map(min, times), max(peaks))
            *seconds, megabytes = figures[name]
            cells = [work, name, *(f"{each:.2f}" for each in seconds), f"{megabytes:.0f}"]
            print(*cells, sep=" | ", file=sys.stderr)
            self.details.append(cells)
        return work, figures

    def _run(self, name, count, latency):
        folder = Path(mkdtemp(prefix=f"{name}-{count}-", dir=self.scratch))
        write_sums(folder / "sums.jsonl", count)
        self.endpoint.restart(latency)
        try:
            usage, score = HARNESSES[name](folder, self.endpoint.url)
            seen = self.endpoint.restart()
            check_work(count, score, seen)
        except Failed as error:
            raise Failed(f"{name}: {error}") from None
        return Figures(usage.cpu, usage.wall, seen["span"], usage.megabytes)


def check_work(count, score, seen):
    if not seen["requests"] == seen["questions"] == count:
        raise Failed(f"{seen['requests']} requests held {seen['questions']} of {count} questions")
    if seen["most_at_once"] > CONCURRENCY:
        raise Failed(f"it sent {seen['most_at_once']} requests at once, not {CONCURRENCY}")
    # One answer weighs 1/count, so this allows for rounding alone.
    if score is None or abs(score - true_score(count)) > 0.5 / count:
        raise Failed(f"it scored {score}, and the true score is {true_score(count)}")


def _cpu_line(work, figures, parts):
    ours = figures["evalsite"].cpu
    line = Line(work, f"at most 1/{parts} of the leanest peer's CPU", f"{ours:.2f} s")
    peers = [
        (each.cpu, name) for name, each in figures.items() if name not in ("evalsite", "floor")
    ]
    if not peers:
        return line
    theirs, name = min(peers)
    return line._replace(
        beside=f"{name} {theirs:.2f} s",
        ratio=f"1/{theirs / ours:.1f}",
        result=verdict(ours * parts <= theirs),
    )
