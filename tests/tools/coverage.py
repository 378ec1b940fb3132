"""How often intervals cover the truth and equal models seem to differ, in seeded simulation.

Run: python -m tests.tools.coverage [TRIALS]
"""

import math
import sys
import time

import numpy as np

from evalsite.stats import ranks
from evalsite.stats.paired import Pairs
from tests.support.simulation import DESIGNS, METRICS, Part, Simulated, share

LEAST, MOST = 0.92, 0.98


def main(trials):
    boards = trials // 4
    most_false = 0.05 + 2 * math.sqrt(0.05 * 0.95 / boards)
    misses = []
    print("| Design | Score | Difference | False difference | False lead |")
    for name, simulated in DESIGNS.items():
        covered = [share(f, trials) for f in (simulated.score_covers, simulated.difference_covers)]
        false = [share(simulated.shows_a_false_difference, boards)]
        if len(simulated.parts) == 1:
            false.append(share(simulated.shows_a_false_lead, boards))
        print_row(name, covered + false)
        if min(covered) < LEAST or max(covered) > MOST or max(false) > most_false:
            misses.append(name)
    print("\n| Metric | Covered |")
    for name, covers in METRICS.items():
        print_row(name, [covered := share(covers, trials)])
        if not LEAST <= covered <= MOST:
            misses.append(name)
    print(f"\n150 models on 20,000 questions: {seconds_to_compare():.1f} CPU seconds")
    return f"Out of bounds: {'; '.join(misses)}" if misses else 0


def print_row(name, shares):
    print("|", " | ".join([name, *(f"{100 * each:.1f}" for each in shares)]), "|", flush=True)


def seconds_to_compare():
    simulated = Simulated([Part(5000)] * 4)
    values = simulated.draw(np.random.default_rng(0), np.linspace(0.1, 0.9, 150))
    start = time.process_time()
    pairs = Pairs(simulated.design, values)
    ranks.wins(pairs), ranks.detectable_gaps(pairs), pairs.high
    return time.process_time() - start


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 3400))
