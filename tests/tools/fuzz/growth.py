"""Time that grows faster than the input, which coverage gives a fuzzer no reason to look for.

A fragment is repeated inside a valid input to n and to 8n characters. Linear work then takes
8 times as long, and quadratic work 64 times.
"""

import gc
import random
import re
import signal
import time

from tests.tools.fuzz.targets import FIELD, load, packed_seeds, place_of, unpack

# The first is past the windows that the parsers read. The last only confirms a suspicion.
LENGTHS = (2_000, 16_000, 128_000)
SUSPECT_RATIO, GUILTY_RATIO = 11, 24
NOISE_SECONDS = 0.002
MOST_SECONDS = 2  # for the two shorter lengths

_TOKEN = re.compile(r"(?s)[A-Za-z]+|.")
# Each is cheap to repeat, and some scanner backs up over it.
_RUNS = [*" \n\t_*`\"'\\([{<.,:-#$01aA一", "\u0301\u0323"]


class _OutOfTime(BaseException):
    """No `except Exception` of a parser may swallow it."""


def check_growth(group, corpus, seconds, seed):
    """The number of findings."""
    module, draw = load(group), random.Random(seed)
    seeds, found = (
        [pair for data in inputs if not (pair := unpack(module.TARGETS, data))[0].is_binary]
        for inputs in (packed_seeds(module.TARGETS), (f.read_bytes() for f in corpus.iterdir()))
    )
    signal.signal(signal.SIGPROF, _interrupt)
    gc.disable()  # its pauses grow with the heap, and would look like the parser's
    seen, tried, deadline = set(), 0, time.process_time() + seconds
    while time.process_time() < deadline:
        target, text = draw.choice(draw.choice([seeds, seeds, found or seeds]))
        pump = _pump(text, module.WORDS, draw)
        tried += 1
        if (fault := _fault(target.check, *pump)) and (target.check, fault) not in seen:
            seen.add((target.check, fault))
            print(f"{fault}\n  {target.check.__name__}, repeating the middle: {pump}", flush=True)
        if tried % 100 == 0:
            gc.collect()
    print(f"{group}: {tried:,} fragments pumped")
    return len(seen)


def _pump(text, words, draw):
    """What comes before, the fragment, and what comes after."""
    fixed, separator, last = text.rpartition(FIELD)
    tokens = _TOKEN.findall(last)
    at = draw.randint(0, len(tokens))
    own = "".join(tokens[at : at + draw.choice([1, 2, 4, 8, 16, 64])])
    word, run = draw.choice(words).replace(FIELD, ""), draw.choice(_RUNS)
    fragment = draw.choice([own, own, word, word + run, run, run + draw.choice(_RUNS)]) or run
    after = draw.choice(["".join(tokens[at:]), "".join(tokens[at:]), "x"])
    return fixed + separator + "".join(tokens[:at]), fragment, after


def _fault(check, before, fragment, after):
    def seconds(length, most=MOST_SECONDS):
        text = before + fragment * (length // len(fragment)) + after
        start = time.thread_time()
        signal.setitimer(signal.ITIMER_PROF, most)
        try:
            check(text)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        return time.thread_time() - start

    short, middle, long = LENGTHS
    try:
        taken = seconds(middle)
        if taken < NOISE_SECONDS or taken < SUSPECT_RATIO * seconds(short):
            return None
        seconds(long, most=GUILTY_RATIO * taken)
    except _OutOfTime as error:
        return f"{place_of(error)}: too slow"
    except Exception as error:
        return f"{place_of(error)}: {type(error).__name__}"
    return None


def _interrupt(*_):
    raise _OutOfTime
