"""The workflow's check of a pull request, run on the merge commit that GitHub would make."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.api import adds, sums
from tests.support.cli import BoardFolder
from tests.support.git import git
from tests.support.needs import program
from tests.support.submissions import clone_of, submit

WORKFLOW = ".github/workflows/evalsite.yml"
FOLDER = "c++ board"


@pytest.fixture
def repository(board, api):
    """With a board in a folder, whose one release has the model `retired`."""
    api.models = {"retired": adds, "guest": adds}
    git(board.path, "init", "-b", "main")
    inner = BoardFolder(board.path / FOLDER)
    inner.write_rows("sums.jsonl", sums(4))
    inner.configure(benchmarks={"sums": {"kind": "number", "file": "sums.jsonl"}})
    inner("run", "-m", "retired", "--api-url", api.url)
    inner("release", "one")
    inner("export", "--public")
    inner("init", "--github-actions")
    inner.write("submissions/earlier.jsonl", "It is no part of the pull request.")
    board.write(".gitignore", "results.db*\n/cache\n/submitter\n")
    git(board.path, "add", ".")
    git(board.path, "commit", "-m", "Start the board")
    return inner


def check_pull_request(board, files):
    """The job's shell steps, but for the one that installs evalsite."""
    git(board.path, "checkout", "-B", "proposal", "main")
    for name, content in files.items():
        board.write(f"{FOLDER}/{name}", content)
    git(board.path, "add", ".")
    git(board.path, "commit", "-m", "Submit")
    git(board.path, "checkout", "-B", "merged", "main")
    git(board.path, "merge", "--no-ff", "proposal")
    runner = board.path.parent / git(board.path, "rev-parse", "HEAD")
    runner.mkdir()
    git(runner, "clone", "--depth", 2, "--branch", "merged", board.path.as_uri(), "work")
    job = yaml.safe_load((board.path / WORKFLOW).read_text())["jobs"]["submissions"]
    path = os.pathsep.join([str(Path(sys.executable).parent), board.env["PATH"]])
    for step in job["steps"]:
        if "run" in step and step["name"] != "Install":
            done = subprocess.run(
                [program("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=runner / "work" / (job["defaults"]["run"] | step)["working-directory"],
                env=board.env | step.get("env", {}) | {"PATH": path, "RUNNER_TEMP": str(runner)},
                capture_output=True,
                text=True,
            )
            if done.returncode:
                break
    assert list(runner.rglob("ran")) == []
    return done.returncode, done.stdout + done.stderr


def test_only_a_pull_requests_submissions_are_taken_from_it(board, api, repository):
    submitter = clone_of(repository)
    sound = submit(submitter, api).read_text()
    code = "open('ran', 'w')"
    files = {
        "submissions/-x $(touch ran) `touch ran`\n::error::é.jsonl": sound,
        "submissions/README.md": "How to submit.",
        "evalsite.toml": '[benchmarks.sums]\nkind = "plugin.py"',
        **dict.fromkeys(["plugin.py", "uuid.py", "pip.py"], code),
    }
    status, said = check_pull_request(board, files)
    assert status == 0 and "Would import sums, guest: 4 answers" in said, said
    assert said.startswith("::stop-commands::") and "::error::" not in said

    easier = submitter.write_rows("sums.jsonl", sums(2)).read_text()
    files = {
        "sums.jsonl": easier,
        "submissions/easy.jsonl": submit(submitter, api).read_text(),
        "submissions/deep/ours.jsonl": sound.replace('"id":"guest"', '"id":"retired"'),
        "submissions/scores.csv": "model,score\nguest,100\n",
    }
    status, said = check_pull_request(board, files)
    causes = [
        "missing for 2 of the board's 4",
        "'retired' from elsewhere",
        "csv is not a submission",
    ]
    assert status == 1 and [cause for cause in causes if cause not in said] == []
    assert check_pull_request(board, {"submissions/README.md": "Words alone."}) == (0, "")


def test_a_pull_request_gets_no_secret_and_no_right_to_write(board):
    git(board.path, "init")
    board("init", FOLDER, "--github-actions")
    workflow = yaml.safe_load((board.path / WORKFLOW).read_text())
    job, events = workflow["jobs"]["submissions"], workflow[True]  # YAML reads `on` as true
    assert events["pull_request"] == {"paths": [r"c\+\+ board/submissions/**"]}
    assert "pull_request_target" not in events
    assert job["permissions"] == {"contents": "read"} and "${{" not in str(job)
    assert job["steps"][0]["with"] == {"fetch-depth": 2, "persist-credentials": False}
    assert "!= 'pull_request'" in workflow["jobs"]["publish"]["if"]
