import gc
import os
import signal

import pytest
from hypothesis import settings

from evalsite.util.cores import usable_cores
from tests.support.api import ScriptedApi, sums
from tests.support.cli import BoardFolder
from tests.support.git import BareRepository
from tests.support.quick import quick_tests, shares_a_fixture

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1"}
# Each test starts several Pythons, which would otherwise compile every import anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# As in the command line. The default spends an eighth of the import of torch on collecting.
gc.set_threshold(50_000)
# A background job starts with Ctrl-C ignored, and would pass that on to what the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def board(tmp_path):
    return BoardFolder(tmp_path / "board")


@pytest.fixture
def api():
    server = ScriptedApi()
    yield server
    server.close()


@pytest.fixture
def sums_board(board, api):
    """Sets the board up with questions of addition, and a scripted model for each function."""

    def set_up(count=10, model=None, benchmark=None, **models):
        api.models |= models
        board.write_rows("sums.jsonl", sums(count))
        board.configure(
            models={name: api.entry(**(model or {})) for name in models},
            benchmarks={"sums": {"kind": "number", "file": "sums.jsonl", **(benchmark or {})}},
        )
        return board

    return set_up


@pytest.fixture
def remote(tmp_path):
    return BareRepository(tmp_path / "remote.git")


def pytest_xdist_auto_num_workers(config):
    """One worker more than there are cores, since many tests wait for a timeout or a server."""
    return usable_cores() + (not config.getoption("quick"))


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run a little of every test file")


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        chosen = quick_tests(items)
        config.hook.pytest_deselected(items=list(set(items) - set(chosen)))
        items[:] = chosen
    # Tests that share a module's fixture go to one worker, so that it is built once.
    for item in items:
        if shares_a_fixture(item) and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so there a skip means that a check went missing."""
    report = yield
    if report.skipped and os.environ.get("EVALSITE_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which CI does not allow: {report.longrepr[-1]}"
    return report
