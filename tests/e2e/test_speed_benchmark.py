"""The speed benchmark still runs, and refuses unlike work. Nothing here is timed."""

import subprocess
import sys

import pytest

from tests.tools.speed.endpoint_rows import check_work
from tests.tools.speed.engine_rows import Generation, check_generation
from tests.tools.speed.processes import REPOSITORY, Failed, measure

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.mark.slow
def test_evalsite_and_the_floor_reach_the_true_score():
    command = [sys.executable, "-m", "tests.tools.speed", "--alone", "--quick", "small"]
    report = subprocess.check_output(command, cwd=REPOSITORY, text=True)
    assert report.startswith("NO MEASUREMENT")
    assert all(f"| {cell} |" in report for cell in ("evalsite", "floor", "works"))


@pytest.mark.parametrize(
    ("score", "change", "problem"),
    [
        (0.79, {}, "scored 0.79"),
        (None, {}, "scored None"),
        (0.8, {"requests": 101}, "101 requests"),
        (0.8, {"questions": 99}, "99 of 100 questions"),
        (0.8, {"most_at_once": 65}, "65 requests at once"),
    ],
)
def test_a_harness_that_did_other_work_fails(score, change, problem):
    with pytest.raises(Failed, match=problem):
        check_work(100, score, {"requests": 100, "questions": 100, "most_at_once": 64} | change)


@pytest.mark.parametrize("change", [{"texts": []}, {"prompt_tokens": 41}, {"new_tokens": 80}])
def test_an_engine_that_did_other_work_fails(change):
    ours = Generation(1.0, 40, 100, ["Yes."])
    with pytest.raises(Failed):
        check_generation("peer", ours._replace(**change), ours, 1)


def test_a_worker_that_outlives_its_command_is_counted(tmp_path):
    work = "held = b'x' * 10**8\nwhile time.process_time() < 0.3: pass"
    program = f"import os, time\nif os.fork(): os._exit(0)\n{work}"
    usage = measure([sys.executable, "-c", program], tmp_path, {})
    assert usage.cpu >= 0.29
    assert usage.megabytes >= 100
