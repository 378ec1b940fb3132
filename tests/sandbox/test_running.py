"""What a program gets and gives, and starts that fail."""

import os
import platform
import signal
from pathlib import Path

import pytest

from evalsite.sandbox import Limits, SandboxError, check_sandbox, entry, run, start
from evalsite.sandbox.types import MIB
from tests.sandbox.users import ROOMY


def test_this_machine_passes_the_probe(user):
    async def scenario():
        entry._outcome.cache_clear()
        check_sandbox()
        return await run(["true"], limits=ROOMY)

    assert user.call(scenario).exit_status == 0


def test_a_program_gets_its_files_input_and_variables(user):
    finished = user.shell(
        'pwd; cat a/b/c.txt -; echo "$WORD" >&2; chmod +x a/b/c.txt && mv a z && exit 3',
        files={"a/b/c.txt": b"file\n"},
        stdin=b"input\xff\n",
        environment={"WORD": "it's $(id) {x}\n"},
    )
    assert finished.output == "/work\nfile\ninput\ufffd\nit's $(id) {x}\n\n"
    assert (finished.exit_status, finished.exceeded) == (3, None)


def test_large_input_and_many_files_arrive_or_may_be_ignored(user):
    files = {f"data/{number}": b"x" for number in range(1500)}
    counted = user.shell("ls data | wc -l; wc -c", files=files, stdin=bytes(3 * MIB))
    assert counted.output.split() == ["1500", str(3 * MIB)]
    assert user.run(["true"], stdin=bytes(3 * MIB)).exit_status == 0


def test_the_report_is_apart_from_the_output(user):
    finished = user.shell(
        "echo a >&$REPORT_FD; echo b >/dev/fd/$REPORT_FD; echo c >/proc/self/fd/$REPORT_FD;"
        "echo d >/dev/stdout"
    )
    assert (finished.report, finished.output) == (b"a\nb\nc\n", "d\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGSEGV, signal.SIGKILL])
def test_a_signal_shows_in_the_exit_status(user, number):
    finished = user.shell(f"kill -{number.value} $$; echo survived")
    assert (finished.exit_status, finished.output) == (128 + number, "")


def test_a_long_lived_program_can_be_talked_to(user):
    async def scenario():
        answers = []
        async with start(["bash"], limits=Limits(60, output=100), stdin=b"n=0\n") as shell:
            for _ in range(100):
                shell.stdin.write(b"echo $((++n))\n")
                answers.append(int(await shell.stdout.readline()))
        return answers

    assert user.call(scenario) == list(range(1, 101))


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ([], {}, "no command"),
        (["no-such-program"], {}, "no-such-program: not found"),
        (["./data"], {"files": {"data": b""}}, "Permission denied"),
        (["true", "\0"], {}, "null byte"),
        (["true"], {"environment": {"A B": ""}}, "bad variable name|not a valid identifier"),
        (["true"], {"readable": [Path("/no/such/folder")]}, "/no/such/folder"),
        (["true"], {"readable": {"/usr/no/room": Path("/usr/bin")}}, "Read-only"),
        (["true"], {"files": {"../up": b""}}, "within the work folder"),
        (["true"], {"files": {"/tmp/absolute": b""}}, "within the work folder"),
        (["true"], {"files": {"big": bytes(2 * MIB)}}, "'big'.*No space"),
    ],
)
def test_a_failed_start_is_an_error(user, command, options, cause):
    with pytest.raises(SandboxError, match=cause):
        user.run(command, Limits(60, disk=MIB), **options)


@pytest.mark.parametrize("content", [b"#!/no/such/interpreter\n", b"\x7fELF\0\0"])
def test_a_program_that_cannot_be_executed_is_an_error(user, content):
    (user.folder / "program").write_bytes(content)
    (user.folder / "program").chmod(0o755)
    with pytest.raises(SandboxError, match="did not start"):
        user.run(["/shown/program"], readable={"/shown": user.folder})


def test_a_program_cannot_fake_a_failed_start(user):
    script = """
        echo 'bwrap: execvp bash: No such file or directory'
        for n in {3..40}; do echo >&$n; echo >/proc/1/fd/$n; done
        chmod 0 /work /tmp /dev/shm; sleep 0.12; exit 127
    """
    assert user.shell(script).exit_status == 127


@pytest.mark.parametrize(
    ("system", "bubblewrap", "remedy"),
    [
        ("Darwin", None, "needs Linux"),
        ("Linux", None, "apt install bubblewrap"),
        ("Linux", "echo 'bwrap: Unknown option --size'; exit 1", "Unknown option.*or newer"),
        ("Linux", "echo 'bwrap: setting up uid map: Permission denied'; exit 1", "AppArmor"),
        ("Linux", "exit 0", "without a word"),
    ],
)
def test_a_machine_without_a_sandbox_is_told_what_to_do(
    user, monkeypatch, system, bubblewrap, remedy
):
    if bubblewrap:
        (user.folder / "bwrap").write_text(f"#!/bin/sh\n{bubblewrap}\n")
        (user.folder / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(user.folder))
    monkeypatch.setattr(platform, "system", lambda: system)

    async def scenario():
        entry._outcome.cache_clear()
        with pytest.raises(SandboxError, match=remedy):
            check_sandbox()
        os.environ["PATH"] = os.defpath  # a second probe would now succeed
        await run(["true"], limits=ROOMY)

    with pytest.raises(SandboxError, match=rf"{remedy}.*replies are kept.*results\.db.*prepare"):
        user.call(scenario)
