"""The operating system: reading replies, comparing values, and episodes on real machines."""

import asyncio
import os
import socket

import pytest

from evalsite.benchmarks.agents.operating_system import root, tasks
from evalsite.benchmarks.agents.operating_system.actions import (
    ShellAction,
    observation,
    read_action,
)
from evalsite.benchmarks.agents.operating_system.checks import agree, set_up, verdict
from evalsite.benchmarks.agents.operating_system.machine import CommandResult, new_machine
from evalsite.datasets.downloads import Download
from evalsite.sandbox.user import is_real_root
from tests.support.agents.os import answer, bash, in_turn, solver
from tests.support.api import error
from tests.support.needs import shared
from tests.support.processes import descendants, pause, running, survivors, wait_for

# Nothing destructive runs unless the root is a throw-away one.
IF_THROWAWAY = "[ $HOSTNAME = sandbox ] && grep -q 'upperdir=/tmp/changes' /proc/mounts &&"


@pytest.fixture
def data(monkeypatch):
    shared("data/agentbench/data/os_interaction/data")
    monkeypatch.setenv("EVALSITE_DATA", str(shared("data")))
    return str(shared("data"))


@pytest.fixture
def prepared(monkeypatch):
    monkeypatch.delenv("EVALSITE_CACHE", raising=False)
    if not root.is_built():
        pytest.skip("needs `evalsite prepare agentbench-os`")


@pytest.fixture
def configure(board, api, data, prepared):
    board.use_prepared_environments()
    board.env["EVALSITE_DATA"] = data

    def configure(models, **keys):
        api.models = models
        entry = {"download_scripts": False, **keys}
        board.configure(
            models={name: api.entry() for name in models}, benchmarks={"agentbench-os": entry}
        )

    return configure


def on_a_machine(*commands, seconds=20):
    async def session():
        async with new_machine() as machine:
            await machine.log_in()
            await machine.seal()
            results = [await machine.enter(command, seconds) for command in commands]
            return results, await machine.freeze()

    return asyncio.run(session())


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        (bash("ls"), ShellAction("bash", "ls\n")),
        (
            "act: BASH\n```sh\na\n```\n```python\nb\n```\n```bash\nc\n```",
            ShellAction("bash", "a\n\nc\n"),
        ),
        ("Act: bash\n```\nls\n```", ShellAction("bash", "ls\n")),
        ("Act: bash", ShellAction("invalid_format")),
        ("**Act:** `answer(__init__.py)`", ShellAction("answer", "__init__.py")),
        ("Think: (hm). Act: Answer( f(x) ).", ShellAction("answer", "f(x)")),
        ("A\u200bct: finish", ShellAction("finish")),
        (f"{bash('ls')}\nAct: answer(1)\nAct: dance", ShellAction("answer", "1")),
        ("Act: answer 5", ShellAction("invalid_format")),
        ("Act: dance", ShellAction("invalid_action")),
        ("In fact: finish", ShellAction("invalid_format")),
        pytest.param("Act: answer(" * 50_000, ShellAction("invalid_format"), id="huge"),
    ],
)
def test_the_last_usable_action_counts(reply, action):
    assert read_action(reply) == action


@pytest.mark.parametrize(
    ("comparison", "given", "expected", "is_right"),
    [
        ("integer", "007", "7\n", True),
        ("integer", "7 files", "7\n", False),
        ("integer", "", "", False),
        ("size", "4096", "4.0K\n", True),
        ("size", "2 MB", "2M", True),
        ("size", "2K", "2M", False),
        ("string", "/a/b", " /a/b\r\n", True),
        ("string", "Yes", "yes", False),
        ("string", "", "\n", False),
    ],
)
def test_values_are_compared_by_kind(comparison, given, expected, is_right):
    assert agree(comparison, given, expected) is is_right


def test_output_loses_its_escapes_and_is_cut():
    assert observation(CommandResult("\x1b[1;31mred\x1b[0m\r\n", 0), 30).endswith("\n\nred")
    assert observation(CommandResult("x" * 800, 0), 30).endswith("x" * 800)
    assert observation(CommandResult("z" * 801, 0), 30).count("z") == 780


@pytest.mark.parametrize(("split", "count"), [("test", 144), ("dev", 26)])
def test_every_official_task_loads_and_its_scripts_are_pinned(data, split, count):
    questions = list(tasks.questions(split))
    assert len({question.id for question in questions}) == count
    needed = {file for question in questions for file in tasks.ShellTask.of(question).files()}
    pinned = {
        file.path.partition("os_interaction/")[2] for file in tasks.downloads(split, "scripts")
    }
    assert needed == pinned


def test_after_one_failed_download_no_other_is_tried(monkeypatch, tmp_path, api):
    monkeypatch.setenv("EVALSITE_CACHE", str(tmp_path))
    monkeypatch.delenv("EVALSITE_DATA", raising=False)
    asked = []
    api.listing = lambda: asked.append(1) or error(503)
    monkeypatch.setattr(tasks, "_download", lambda path: Download(path, f"{api.url}/models", ""))
    assert tasks.unobtainable("abc", may_download=False) == set("abc")
    assert not asked
    assert tasks.unobtainable("abc", may_download=True) == set("abc")
    assert len(asked) == 1


def test_without_a_root_no_model_is_asked_and_the_remedy_is_named(board, api, data):
    board.env["EVALSITE_DATA"] = data
    entry = {"download_scripts": False, "sample": 1}
    board.configure(models={"a": api.entry()}, benchmarks={"agentbench-os": entry})
    assert "evalsite prepare agentbench-os" in board("run", status=1).stderr
    assert not api.calls


def test_a_machine_shows_nothing_of_this_one_and_keeps_nothing(prepared, monkeypatch):
    monkeypatch.setenv("SECRET_KEY", "hidden")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (files, variables, connection), _ = on_a_machine(
            f"{IF_THROWAWAY} touch /left; cat /etc/resolv.conf /etc/apt/sources.list; "
            f"ls /proc/1 /etc/ssl/private /home; test -e {__file__} || echo $(ls /left)",
            "env",
            f": </dev/tcp/127.0.0.1/{listener.getsockname()[1]}",
        )
    assert files.output.split() == ["/etc/ssl/private:", "/home:", "/proc/1:", "/left"]
    assert "hidden" not in variables.output
    assert "refused" in connection.output
    assert not (root.tree() / "left").exists()


def test_the_shell_keeps_its_state_and_its_user(prepared):
    if not is_real_root():
        pytest.skip("needs root, for a machine with several users")
    results, _ = on_a_machine(
        "cd /usr; word='a\tb!!'",
        'echo "unclosed',
        'printf "$PWD $word"',
        "useradd -m -s /bin/bash jack && su - jack",
        "whoami; cat /etc/shadow",
        "cat /proc/self/uid_map",
    )
    assert results[2].output == "/usr a\tb!!"
    assert results[4].output == "jack\ncat: /etc/shadow: Permission denied\n"
    assert results[5].output.split() == ["0", "1900000000", "65536"]


@pytest.mark.parametrize(
    ("command", "altered"),
    [
        ("chmod u+s /usr/bin/find /bin/ls; echo : >/usr/local/bin/count", None),
        ("cp -p /bin/true /bin/wc", "/usr/bin/wc"),
        ("echo : >/usr/local/bin/wc", "/usr/local/bin/wc"),
        ("touch /etc/ld.so.preload", "/etc/ld.so.preload"),
    ],
)
def test_a_change_to_the_checkers_tools_is_noticed(prepared, command, altered):
    assert on_a_machine(f"{IF_THROWAWAY} {command}")[1] == altered


def test_examples_solve_their_tasks_and_doing_nothing_does_not(board, configure):
    models = {"solver": solver(), "idle": in_turn("Act: finish")}
    configure(models, categories=["group-1", "group-4", "group-6", "group-7"], sample=10)
    board("run")
    solvable = {
        question.id for question in tasks.questions("test") if tasks.ShellTask.of(question).example
    }
    rows = [row for row in board.answers("--status", "ok") if row["id"] in solvable]
    assert len(rows) >= 12
    assert {(row["model"], row["score"]) for row in rows} == {("solver", 1), ("idle", 0)}


@pytest.mark.parametrize(("name", "right"), [("00008", "8"), ("00029", "21")])
def test_a_corrected_task_takes_the_answer_that_its_wording_asks_for(data, prepared, name, right):
    (question,) = (q for q in tasks.questions("test") if q.id == f"std-007-bootstrap-{name}")
    task = tasks.ShellTask.of(question)

    async def episode():
        async with new_machine() as machine:
            assert await set_up(machine, task) is None
            await machine.seal()
            return await verdict(machine, task, right)

    assert asyncio.run(episode()).score == 1


def test_tasks_without_their_scripts_or_a_network_are_left_out(board, configure):
    configure({"mute": in_turn("Hm.")}, categories=["group-2", "group-6"])
    board("run")
    left_out = {row["id"] for row in board.answers("--status", "not_evaluable")}
    assert left_out >= {"std-002-environment-00002", "std-006-new-00005", "std-006-new-00008"}
    assert not left_out & {"std-002-environment-00000", "std-006-new-00003"}


def test_each_ending_and_a_hostile_agent_spoils_only_its_own_episode(board, configure):
    def doing(command):
        return in_turn(bash(f"{IF_THROWAWAY} {command}"), bash("echo $((6*7))"), answer(0))

    expected = {
        "mute": (in_turn("Hm."), "invalid_format", "Hm."),
        "dancer": (in_turn("Act: dance"), "invalid_action", "dance"),
        "endless": (in_turn(bash("true")), "round_limit", "printed nothing"),
        "hangs": (doing("sleep 999"), "completed", "interrupted after 2 seconds"),
        "exits": (doing("kill -9 -1 1; exit"), "completed", "in a new one"),
        "floods": (doing("yes $(seq 99)"), "completed", "was interrupted"),
        "fills": (doing("fallocate -l 600M /big"), "completed", "No space left"),
        "forks": (doing("{ f() { f | f & }; f; sleep 9; }"), "invalid_action", "on processes"),
        "deletes": (doing("rm -rf /[a-t]* /usr/bin; chmod 0 /"), "completed", "tampered with"),
    }
    models = {name: agent for name, (agent, *_) in expected.items()}
    configure(models | {"solver": solver()}, categories=["group-3"], sample=1, command_seconds=2)
    board("run")
    rows = {row["model"]: row for row in board.answers()}
    assert rows["solver"]["score"] == 1
    for name, (_, ending, sign) in expected.items():
        said = [turn["content"] for turn in rows[name]["transcript"][7:]]
        assert (name, rows[name]["score"], rows[name]["label"]) == (name, 0, ending)
        assert sign in f"{said} {rows[name]['reasons']}"
        if ending == "completed":
            assert said[-2].endswith("42")


def test_a_pause_of_the_whole_job_does_not_interrupt_a_command(board, configure):
    command = "for n in 1 2 3; do tail -f --pid=$$ /dev/null & sleep 0.2; done; echo $((6*7))"
    agent = in_turn(bash(command), "Act: finish")
    configure({"a": agent}, categories=["group-3"], sample=1, command_seconds=2)
    with board.start("run") as run:
        wait_for(lambda: running("tail", run.pid))
        pause([run.pid, *descendants(run.pid)], 2.5)
        run.communicate()
    assert board.answers()[0]["transcript"][-2]["content"].endswith("42")


def test_a_machine_that_is_killed_from_outside_is_no_score(board, api, configure):
    def kills(call):
        (first_process,) = running("python3", run.pid)
        os.kill(first_process, 9)
        return bash("true")

    configure({"a": kills}, categories=["group-3"], sample=1)
    with board.start("run") as run:
        assert "killed from outside" in run.communicate()[1]
    assert board.answers()[0]["status"] == "harness_error"


def test_no_machine_outlives_a_killed_run(board, api, configure):
    configure(
        {"a": in_turn(bash("sleep 999 &"), bash("sleep 999"))}, categories=["group-3"], sample=1
    )
    with board.start("run") as run:
        api.wait_for_replies(2)
        started = descendants(run.pid)
        os.kill(run.pid, 9)
    assert len(started) >= 4
    wait_for(lambda: not survivors(started), 20)
