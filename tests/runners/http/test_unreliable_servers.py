"""Servers that throttle, stall, break off and die, and the proxies in front of them."""

import asyncio
import random
import signal
import socket
import time
from collections import Counter
from email.utils import formatdate
from itertools import pairwise
from statistics import median

import pytest
from aiohttp import web

import evalsite
from runners import RequestFailed
from runners.api import runner as remote_runner
from runners.http import client, pacing, server_pool
from tests.support.api import ScriptedApi, adds, completion, error, number_of
from tests.support.processes import wait_for
from tests.support.remote import asking, with_runner


class Dropped(web.StreamResponse):
    """The connection ends before the response, or in the middle of its body."""

    def __init__(self, sent=b""):
        super().__init__()
        self._sent = sent

    async def prepare(self, request):
        request.transport.write(self._sent)
        request.transport.close()
        raise ConnectionResetError


async def stall(_call):
    await asyncio.sleep(30)


def four_in_five(call):
    return adds(call) if number_of(call) % 5 else "Answer: 1"


@pytest.fixture
def second_api():
    server = ScriptedApi()
    yield server
    server.close()


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT_IF_THROTTLED", 0.005)


def test_two_thousand_questions_end_with_the_true_score(sums_board, api):
    half = b'HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n{"choices": [{"message": {"conte'
    troubles = {
        "429": (0.05, lambda call: error(429, "Slow down.", code="rate_limit_exceeded")),
        "500": (0.05, lambda call: error(500)),
        "dropped": (0.02, lambda call: Dropped()),
        "cut off": (0.02, lambda call: Dropped(half)),
        "half JSON": (0.01, lambda call: web.Response(text='{"choices": [{"message": {"co')),
        "not JSON": (0.01, lambda call: web.Response(body=b"<html>\xff\xfe")),
        "stall": (0.005, stall),
    }
    tries, met = Counter(), Counter()

    def rough(call):
        tries[number_of(call)] += 1
        draw = random.Random(f"{number_of(call)} {tries[number_of(call)]}").random()
        for name, (share, trouble) in troubles.items():
            if (draw := draw - share) < 0:
                met[name] += 1
                return trouble(call)
        return four_in_five(call)

    board = sums_board(2000, a=rough, model={"retries": 6, "timeout": 2, "concurrency": 128})
    assert "2000 new, 0 reused, 0 failed" in board("run").stdout
    result = board.score()
    assert (result["score"], result["counts"]["graded"]) == (80, 2000)
    assert met.keys() == troubles.keys()


@pytest.mark.parametrize(
    "header",
    [
        lambda: {"Retry-After": "1"},
        lambda: {"retry-after-ms": "1000", "Retry-After": "0"},
        lambda: {"Retry-After": formatdate(time.time() + 2, usegmt=True)},
    ],
)
def test_a_pause_that_the_server_asks_for_holds_for_every_request(sums_board, api, header):
    times = []

    async def model(call):
        times.append(time.monotonic())
        if len(times) == 2:
            return error(429, headers=header())
        await asyncio.sleep(0.3 * (len(times) == 1))
        return adds(call)

    sums_board(6, a=model, model={"concurrency": 2})("run")
    assert len(times) == 7
    assert min(times[2:]) - times[1] >= 0.99


def test_a_pause_of_hours_stops_the_model_and_says_how_long(sums_board, api):
    board = sums_board(50, a=lambda call: error(429, headers={"Retry-After": "7200"}), b=adds)
    assert "asks for a pause of 120 minutes" in board("run", status=1).stderr
    assert len(api.calls_to("a")) <= 16
    assert board.score("-m", "b")["score"] == 100


def test_a_service_that_throttles_everything_stops_the_model(
    sums_board, api, monkeypatch, quick_retries, caplog
):
    monkeypatch.setattr(server_pool, "LONGEST_THROTTLING", 0)
    board = sums_board(500, a=lambda call: error(429, "Daily rate limit reached."))
    assert not evalsite.run(directory=board.path).complete
    assert "when the account's quota is renewed" in caplog.text
    assert len(api.calls) <= 2 * 16


def test_concurrency_backs_off_and_recovers(sums_board, api, quick_retries):
    at_once, answered, turned_away, most_at_the_end = 0, 0, 0, 0

    async def narrow_at_first(call):
        nonlocal at_once, answered, turned_away, most_at_the_end
        if answered < 150 and at_once >= 4:
            turned_away += 1
            return error(429)
        at_once += 1
        most_at_the_end = max(most_at_the_end, at_once)
        await asyncio.sleep(0.02 if answered < 400 else 0.3)
        at_once, answered = at_once - 1, answered + 1
        return adds(call)

    board = sums_board(520, a=narrow_at_first, model={"concurrency": 32, "retries": 6})
    assert evalsite.run(directory=board.path).results[0].score == 100
    assert 0 < turned_away < 150
    assert most_at_the_end == 32


def test_requests_a_minute_are_kept_and_models_do_not_wait_for_each_other(sums_board, api):
    times = {"a": [], "b": []}

    def timed(call):
        times[call.model].append(time.monotonic())
        return error(500) if len(times[call.model]) % 4 == 1 else adds(call)

    board = sums_board(12, a=timed, b=timed, model={"requests_per_minute": 600, "retries": 6})
    board("run")
    # Retries count too. Any one request may have been slow to arrive.
    assert [len(each) for each in times.values()] == [16, 16]
    assert all(median(b - a for a, b in pairwise(each)) > 0.08 for each in times.values())
    assert max(times["a"][0], times["b"][0]) < min(times["a"][-1], times["b"][-1])


def test_what_waits_for_its_turn_is_not_sent_after_a_final_error(sums_board, api):
    board = sums_board(40, a=lambda call: error(402), model={"requests_per_minute": 0.01})
    assert "0 new, 0 reused, 1 failed" in board("run", status=1, timeout=90).stdout


def test_ctrl_c_sends_nothing_more_and_waits_for_what_was_paid_for(sums_board, api):
    async def slow(call):
        while not may_answer:
            await asyncio.sleep(0.01)
        return adds(call)

    may_answer = False
    board = sums_board(400, a=slow, model={"requests_per_minute": 120, "concurrency": 400})
    run = board.start("run")
    wait_for(lambda: api.calls)
    run.send_signal(signal.SIGINT)
    assert any("Stopping" in line for line in run.stderr)
    time.sleep(0.5)
    sent = len(api.calls)
    assert f"Waiting up to a minute for {sent} paid" in run.stderr.readline()
    may_answer = True
    run.communicate(timeout=90)
    assert (run.returncode, len(api.calls), board.score()["counts"]["graded"]) == (130, sent, sent)


def test_tokens_a_minute_are_kept_by_what_replies_really_used(sums_board, api, monkeypatch):
    monkeypatch.setattr(pacing, "WINDOW_SECONDS", 0.4)
    times = []

    def timed(call):
        times.append(time.monotonic())
        return adds(call)

    limits = {"tokens_per_minute": 400, "sampling": {"max_tokens": 200}}
    assert evalsite.run(directory=sums_board(40, a=timed, model=limits).path).complete
    # Each reply uses 18 tokens, and may be sent while 212 are free.
    in_a_window = [sum(start <= t < start + 0.4 for t in times) for start in times]
    assert 2 <= max(in_a_window) <= 11


def test_replicas_share_the_load_and_one_may_die_halfway(sums_board, api, second_api):
    api.delay = second_api.delay = 0.05
    second_api.models["a"] = lambda call: (four_in_five if second_api.replied < 80 else stall)(call)
    board = sums_board(400, a=four_in_five, model={"base_url": [api.url, second_api.url]})
    run = board.start("run")
    second_api.wait_for_replies(80)
    second_api.close()
    stdout, stderr = run.communicate(timeout=120)
    assert "400 new, 0 reused, 0 failed" in stdout, stderr
    assert f"{second_api.url} does not answer" in stderr
    assert (board.score()["score"], api.replied) == (80, 320)


@pytest.mark.parametrize(
    "trouble",
    [
        lambda call: error(500),
        lambda call: error(503, "Overloaded."),
        lambda call: error(404),
        lambda call: error(503, headers={"Retry-After": "3600"}),
    ],
)
def test_a_replica_that_fails_fast_does_not_draw_the_load(sums_board, api, second_api, trouble):
    api.delay = 0.01
    second_api.models["a"] = trouble
    urls = {"base_url": [second_api.url, api.url], "concurrency": 4}
    assert "200 new, 0 reused, 0 failed" in sums_board(200, a=adds, model=urls)("run").stdout
    assert len(second_api.calls) < 25


def test_a_replica_that_comes_up_with_another_model_is_never_asked(sums_board, api, second_api):
    api.delay = 0.01
    second_api.models["a"] = lambda call: "Answer: 0"
    other = {"data": [{"id": "other"}]}
    second_api.listing = lambda: web.json_response(other) if api.replied else error(503)
    board = sums_board(100, a=adds, model={"base_url": [second_api.url, api.url]})
    assert f"{second_api.url} does not answer" in board("run").stderr
    assert (board.score()["score"], second_api.calls) == (100, [])


def test_a_replica_that_comes_back_is_used_again(sums_board, api, second_api):
    api.delay = 0.05
    second_api.models["a"] = lambda call: adds(call) if api.replied > 8 else error(503)
    urls = {"base_url": [second_api.url, api.url], "concurrency": 2}
    assert "answers again" in sums_board(200, a=adds, model=urls)("run").stderr
    assert api.replied < 150


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"


def test_a_run_starts_while_any_replica_is_up(sums_board, api, closed_port):
    urls = [f"http://{closed_port}/v1", f"http://{closed_port}/other/v1"]
    assert "cannot reach" in sums_board(a=adds, model={"base_url": urls})("run", status=2).stderr
    board = sums_board(a=adds, model={"base_url": [*urls, api.url], "retries": 0})
    assert "does not answer" in board("run").stderr


def test_a_connection_is_kept_alive_while_the_model_is_silent(board, api, monkeypatch):
    made, options = [], []
    make = client._kept_alive
    monkeypatch.setattr(client, "_kept_alive", lambda at: made.append(make(at)) or made[-1])

    def looks(call):
        options.append(made[0].getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
        options.append(made[0].getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE))
        return "Yes"

    api.models["m"] = looks
    with_runner(board, api.entry(), lambda runner: runner.ask(asking("Hi", 9)))
    assert options == [1, 60]


def test_a_thinking_budget_brings_time_to_think_unless_the_entry_sets_it(board, api, monkeypatch):
    monkeypatch.setattr(remote_runner, "TIMEOUT_IF_THINKING", 0.05)
    api.models["m"] = stall
    request = asking("Hi", 900, spare_tokens=800)
    for keys, seconds in (({}, 0.05), ({"timeout": 0.02}, 0.02)):
        with pytest.raises(RequestFailed, match=f"no reply within {seconds} s"):
            with_runner(board, api.entry(retries=0, **keys), lambda runner: runner.ask(request))


def without_proxies(board):
    board.env = {k: v for k, v in board.env.items() if not k.lower().endswith("_proxy")}
    return board


def test_the_environments_proxy_is_used_with_its_password(sums_board, api):
    board = without_proxies(sums_board(a=adds, model={"base_url": "http://model.invalid/v1"}))
    board.env["HTTP_PROXY"] = api.url.removesuffix("/v1").replace("//", "//me:sesame@")
    board("run")
    headers = api.calls[0].headers
    assert (headers["Host"], headers["Proxy-Authorization"]) == (
        "model.invalid",
        "Basic bWU6c2VzYW1l",
    )


def test_a_bad_proxy_is_named_and_loopback_needs_none(sums_board, api, closed_port):
    board = without_proxies(sums_board(a=lambda call: completion(adds(call))))
    far = ["run", "-m", "far", "--api-url", "https://model.invalid/v1"]
    board.env["ALL_PROXY"] = f"socks5://me:sesame@{closed_port}"
    assert "Set HTTPS_PROXY to http://HOST:PORT" in board(*far, status=2).stderr
    board.env["https_proxy"] = f"http://me:sesame@{closed_port}"
    stderr = board(*far, status=2).stderr
    assert f"cannot reach the proxy http://{closed_port} " in stderr
    assert "sesame" not in stderr
    board("run")


def test_no_proxy_exempts_a_host(monkeypatch):
    from runners.http.replicas import proxy_for

    monkeypatch.setenv("https_proxy", "proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", ".lab.invalid")
    assert proxy_for("https://model.invalid/v1") == "http://proxy.invalid:3128"
    assert proxy_for("https://node7.lab.invalid:8443/v1") is None
