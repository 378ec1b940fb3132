"""The questions that every harness gets, and a model that is right on four in five."""

import json
import re

MAX_TOKENS = 16
CONCURRENCY = 64
FIRST_TERM = 1000
SUM = re.compile(r"What is (\d+) \+ (\d+)\?")


def write_sums(file, count):
    with file.open("w") as lines:
        for first in range(FIRST_TERM, FIRST_TERM + count):
            second = first * 37 % 89 + 10
            row = {"question": f"What is {first} + {second}?", "answer": str(first + second)}
            print(json.dumps(row), file=lines)


def reply_to(prompt):
    first, second = map(int, SUM.search(prompt).groups())
    return str(first + second + (first % 5 == 4))


def true_score(count):
    return 1 - count // 5 / count
