"""Coverage-guided fuzzing with atheris."""

import multiprocessing
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.tools.fuzz.targets import load, packed_seeds, place_of, unpack

LONGEST_INPUT = 8192
HANG_SECONDS = 30


def fuzz(group, corpus, seconds, seed):
    """The number of findings. libFuzzer never returns, so it gets a process of its own."""
    context = multiprocessing.get_context("fork")
    findings = context.Value("i", 0)
    with TemporaryDirectory() as scratch:
        dictionary = Path(scratch, "words")
        child = context.Process(
            target=_run, args=(group, corpus, seconds, seed, dictionary, findings)
        )
        child.start()
        child.join()
    return findings.value + bool(child.exitcode)


def _run(group, corpus, seconds, seed, dictionary, findings):
    import atheris

    with atheris.instrument_imports(include=["evalsite"]):
        module = load(group)
        for data in packed_seeds(module.TARGETS):  # some imports wait for a call
            _error_of(*unpack(module.TARGETS, data))
    for number, data in enumerate(packed_seeds(module.TARGETS)):
        (corpus / f"seed-{number}").write_bytes(data)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in module.WORDS)
    dictionary.write_text("".join(f'"{word}"\n' for word in escaped))
    seen, executions, deadline = set(), 0, time.process_time() + seconds

    def execute(data):
        nonlocal executions
        executions += 1
        if time.process_time() > deadline:  # libFuzzer's own limit is on the clock
            print(f"{group}: {executions:,} executions", flush=True)
            os._exit(0)
        target, given = unpack(module.TARGETS, data or b"\0")
        error = _error_of(target, given)
        if error and (place := place_of(error)) not in seen:
            seen.add(place)
            findings.value += 1
            print(f"{place}: {error!r:.200}\n  {target.check.__name__}({given!r})", flush=True)

    options = {
        "dict": dictionary,
        "seed": seed,
        "max_len": LONGEST_INPUT,
        "timeout": HANG_SECONDS,
        "artifact_prefix": f"{corpus.parent}/",
    }
    atheris.Setup(["fuzz", str(corpus), *(f"-{k}={v}" for k, v in options.items())], execute)
    atheris.Fuzz()


def _error_of(target, given):
    try:
        target.check(given)
    except Exception as error:
        return error
    return None
