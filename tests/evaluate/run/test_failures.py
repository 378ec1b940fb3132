"""What the model did wrong counts against it. What broke around it is never a score."""

import asyncio
from collections import Counter

import pytest
from aiohttp import web

from tests.support.api import adds, completion, error, number_of


def by_question(script):
    return lambda call: script.get(number_of(call), adds)(call)


def test_each_fault_counts_against_the_model_and_is_shown(sums_board, api):
    too_long = "This model's maximum context length is 8 tokens."
    script = {
        0: lambda call: completion(adds(call), "length"),
        1: lambda call: completion("<think>Perhaps 1001", "length"),
        2: lambda call: completion(None, "length", reasoning_content="It is 1002"),
        3: lambda call: completion(None),
        4: lambda call: " \u200b\n",
        5: lambda call: "I would rather talk about the weather.",
        6: lambda call: {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]},
        7: lambda call: completion(None, refusal="I cannot help with that."),
        8: lambda call: error(400, "Blocked.", type="content_filter"),
        9: lambda call: error(400, too_long, code="context_length_exceeded"),
        10: lambda call: f"<think>Well, 7. Answer: 7</think>{adds(call)}",
    }
    board = sums_board(20, a=by_question(script), model={"concurrency": 20})
    api.delay = 0.1
    warnings = board("run").stderr
    result = board.score()
    assert (result["score"], result["complete"], result["rank_best"]) == (50, True, 1)
    assert {name: count for name, count in result["counts"].items() if count} == {
        "questions": 20,
        "graded": 20,
        "truncated": 3,
        "empty": 2,
        "unparsed": 1,
        "refused": 3,
        "too_long": 1,
    }
    assert "3 truncated" in board("scores").stdout
    assert warnings.count("were cut off") == 1

    answers = {answer["id"]: answer for answer in board.answers()}
    assert [answers[f"q{n}"]["score"] for n in range(11)] == [0] * 10 + [1]
    assert (answers["q1"]["reply"], answers["q1"]["reasoning"]) == ("", "Perhaps 1001")
    assert answers["q2"]["reasoning"] == "It is 1002"
    assert answers["q10"]["extracted"] == "1010"
    board("run")
    assert len(api.calls) == 20 + 2  # those cut off while thinking had room once


def test_chinese_providers_filters_are_refusals(sums_board):
    filters = [
        lambda call: error(400, "Inappropriate content.", code="data_inspection_failed"),
        lambda call: error(400, "Content Exists Risk", code="invalid_request_error"),
        lambda call: error(400, "敏感内容", code="1301"),
    ]
    board = sums_board(3, a=by_question(dict(enumerate(filters))))
    board("run")
    assert board.score()["counts"]["refused"] == 3


def test_one_cut_off_reply_in_forty_is_no_cause_for_warning(sums_board):
    board = sums_board(40, a=by_question({39: lambda call: completion("Answ", "length")}))
    assert "cut off" not in board("run").stderr


def test_failed_requests_leave_the_result_incomplete_until_they_succeed(sums_board, api):
    script = {
        0: lambda call: error(500),
        1: lambda call: web.Response(text="<html>Gateway</html>"),
        2: lambda call: {"error": {"message": "Failed inside a 200."}},
        3: lambda call: completion("Answer: 1003", "error"),
        4: lambda call: error(422, "No."),
    }
    board = sums_board(a=by_question(script), b=adds)
    run = board("run", status=1)
    assert "15 new, 0 reused, 5 failed" in run.stdout
    assert "5 answers ungraded (model_error)" in run.stderr
    tries = Counter(map(number_of, api.calls_to("a")))
    assert [tries[n] for n in range(6)] == [2, 2, 2, 2, 1, 1]

    complete, incomplete = board.scores()
    assert (complete["model"], complete["rank_best"], complete["rank_worst"]) == ("b", 1, 1)
    assert (incomplete["complete"], incomplete["rank_best"]) == (False, None)
    assert incomplete["counts"]["model_error"] == incomplete["counts"]["graded"] == 5
    assert (incomplete["worst_possible"], incomplete["best_possible"]) == (50, 100)
    failed = board.answers("--status", "model_error")
    assert [answer["score"] for answer in failed] == [None] * 5
    assert failed[0]["error"] == "HTTP 500: It broke."

    api.models["a"] = adds
    assert "5 new, 15 reused, 0 failed" in board("run").stdout
    assert board.score("-m", "a")["counts"]["model_error"] == 0


def test_temporary_trouble_is_retried_to_the_true_score(sums_board, api):
    async def stall(_call):
        await asyncio.sleep(5)
        return "too late"

    troubles = [
        lambda call: error(429, headers={"Retry-After": "0.05"}),
        lambda call: error(503, headers={"Retry-After": "soon"}),
        lambda call: web.Response(text='{"choices": [{"mess', content_type="application/json"),
        stall,
    ]
    seen = set()

    def flaky(call):
        number = number_of(call)
        is_first = number not in seen
        seen.add(number)
        return troubles[number % 4](call) if is_first else adds(call)

    board = sums_board(12, a=flaky, model={"timeout": 1, "retries": 4})
    board("run")
    assert board.score()["score"] == 100


def test_an_empty_balance_stops_that_model_at_once_and_not_the_others(sums_board, api):
    def broke(_call):
        return error(429, "You exceeded your quota.", type="insufficient_quota")

    board = sums_board(50, a=broke, b=adds, model={"concurrency": 2, "retries": 6})
    stderr = board("run", status=1).stderr
    assert stderr.count("Add credit") == 1
    assert len(api.calls_to("a")) <= 2
    stopped = board.score("-m", "a")
    assert (stopped["score"], stopped["low"], stopped["counts"]["graded"]) == (None, None, 0)
    assert stopped["counts"]["pending"] >= 48
    assert board.score("-m", "b")["score"] == 100


def test_a_new_name_from_the_server_is_warned_of(sums_board, api):
    board = sums_board(a=lambda call: completion(adds(call), model="a-2025"))
    assert "has changed" not in board("run", "--limit", 5).stderr
    api.models["a"] = lambda call: completion(adds(call), model="a-2026")
    assert board("run").stderr.count("changed from 'a-2025' to 'a-2026'") == 1
    assert board.score()["setup"]["served_as"] == ["a-2025", "a-2026"]


def test_odd_text_is_stored_and_cannot_steer_the_terminal(sums_board):
    board = sums_board(1, a=lambda call: "\x1b[2J\ud800\x00\u2028[bold]\nAnswer: 1000")
    board("run")
    (answer,) = board.answers()
    assert (answer["reply"], answer["score"]) == ("\x1b[2J\ufffd\x00\u2028[bold]\nAnswer: 1000", 1)
    for shown in (board("answers").stdout, board("answers", "--id", "q0").stdout):
        assert "[bold]" in shown
        assert "\x1b" not in shown


def test_a_servers_trouble_in_any_disguise_is_no_score(sums_board):
    all_well = {"prompt_filter_results": [{"content_filter_results": {}}]}
    partial = {"message": {"content": "The answer is"}, "finish_reason": "stop"}
    troubles = [
        lambda call: error(500, "The filter is unavailable.", code="content_filter_error"),
        lambda call: completion("") | {"error": {"code": 502, "message": "Upstream failed."}},
        lambda call: {"choices": [partial | {"error": {"code": 502}}]},
        lambda call: completion("The answer is", "cancelled"),
        lambda call: completion("My insufficient balance", "error") | all_well,
        lambda call: {"choices": [{"message": {}}]},
        lambda call: completion(None, None),
        lambda call: error(400, "The filter is unavailable.", code="content_filter_error"),
        lambda call: web.Response(
            text='data: {"choices": [{"delta": {"content": "10"}}], "usage": {"prompt_tokens": 9}}'
            "\n\ndata: [DONE]\n\n"
        ),
    ]
    board = sums_board(9, a=by_question(dict(enumerate(troubles))))
    board("run", status=1)
    assert [answer["status"] for answer in board.answers()] == ["model_error"] * 9


@pytest.mark.parametrize(
    ("wording", "rooms"),
    [
        ("is 2048 tokens. However, you requested 2078 (30 in the messages, 2048 in the", [2018]),
        ("is 2048 tokens. You requested about 2078 (30 of text input, 2048 in the output)", [2018]),
        ("of 2048 tokens. You requested 2078 tokens: 30 tokens from the input messages", [2018]),
        ("is 2048 tokens, and that is too little.", range(1800, 2018)),
    ],
)
def test_a_prompt_that_fits_is_answered_in_the_context_that_is_left(
    sums_board, api, wording, rooms
):
    def small_context(call):
        message = f"This model's maximum context length {wording}"
        return error(400, message) if call.body["max_tokens"] > 2018 else adds(call)

    board = sums_board(2, a=small_context)
    board("run")
    assert (board.score()["score"], api.calls[-1].body["max_tokens"] in rooms) == (100, True)


def test_a_model_that_fails_throughout_is_stopped_but_a_later_run_gets_further(sums_board, api):
    firewall = "<html><body>Request blocked</body></html>"
    blocked = {n: lambda call: web.Response(status=403, text=firewall) for n in range(70)}
    board = sums_board(80, a=by_question(blocked), model={"concurrency": 1})
    assert (
        "50 requests in a row have failed, the last with: HTTP 403" in board("run", status=1).stderr
    )
    assert len(api.calls) == 50
    assert "10 new, 0 reused, 70 failed" in board("run", status=1).stdout


def test_a_reply_is_stored_whole_and_a_named_tag_hides_nothing(sums_board):
    replies = ["Models wrap it in a <think> tag. Answer: 1000", "<think>Hm.</think>1001"]
    board = sums_board(2, a=lambda call: replies[number_of(call)])
    board("run")
    assert board.score()["score"] == 100
    assert {text for (text,) in board.query("SELECT text FROM reply")} == set(replies)


def test_an_answer_stands_though_the_questions_that_follow_it_are_cut_off(sums_board):
    def base_model(call):
        invented = "\n\nQuestion: What is 7 times 8?\nAnswer: 56\n\nQuestion: What is"
        return completion(adds(call) + (invented if number_of(call) else ", unless"), "length")

    board = sums_board(3, a=base_model)
    board("run")
    assert [answer["score"] for answer in board.answers()] == [0, 1, 1]
