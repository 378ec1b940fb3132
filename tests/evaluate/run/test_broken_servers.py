"""A broken server is no bad model, and the next run finds out whether it is mended."""

import json
import random
import string

import pytest

from tests.support.api import adds, completion, message, number_of, stream, sums
from tests.support.needs import REPOSITORY

GATEWAY = "Error: upstream request failed with status 429."


def letters(call):
    return "".join(random.Random(call.prompt).choices(string.ascii_lowercase + " ", k=300))


def served_as(name, says=adds):
    return lambda call: completion(says(call), model=name)


def used(body, tokens):
    return body | {"usage": {"prompt_tokens": 11, "completion_tokens": tokens}}


BROKEN = {
    "an error": (lambda call: GATEWAY, "error messages"),
    "an error with an id": (
        lambda call: json.dumps({"error": f"No slot for request r-{number_of(call)}f3"}),
        "error messages",
    ),
    "a notice": (lambda call: "The model is loading, so hold on.", "error messages"),
    "a notice in Chinese": (lambda call: "服务器繁忙，请稍后再试。", "error messages"),
    "a page": (lambda call: "<html><title>502 Bad Gateway</title></html>", "error messages"),
    "no credit": (lambda call: "Your credit balance is too low to use this.", "error messages"),
    "a firewall": (lambda call: "Request blocked by policy (rule 1007).", "error messages"),
    "a gateway's JSON": (lambda call: '{"code":1113,"msg":"in arrears"}', "error messages"),
    "a challenge": (
        lambda call: "<!DOCTYPE html><title>Just a moment...</title>",
        "error messages",
    ),
    "exclamation marks": (lambda call: "!" * 200, "noise"),
    "a loop": (lambda call: completion("the " * 500, "length"), "noise"),
    "many scripts": (lambda call: f"окно{number_of(call)}창문 ventana نافذة 窗", "noise"),
    "random letters": (letters, "noise"),
    "no text": (lambda call: completion(""), "without any text"),
    "only reasoning": (lambda call: completion(None, reasoning_content=adds(call)), "reasoning"),
}


@pytest.mark.parametrize("kind", BROKEN)
def test_it_is_ungraded_probed_cheaply_and_asked_again_once_mended(sums_board, api, kind):
    broken, cause = BROKEN[kind]
    board = sums_board(20, a=broken)
    assert cause in board("run", status=1).stderr
    result = board.score()
    assert (result["score"], result["rank_best"], result["complete"]) == (None, None, False)
    assert (cause in result["unranked_reason"], result["counts"]["model_error"]) == (True, 20)
    assert board.query("SELECT mean, complete, model_error FROM results") == [(None, 0, 20)]
    board("run", status=1)
    assert len(api.calls) == 23
    api.models["a"] = adds
    assert "20 new" in board("run").stdout
    assert (board.score()["score"], board.score()["rank_best"], len(api.calls)) == (100, 1, 43)
    assert board.query("SELECT mean, complete, model_error FROM results") == [(1, 1, 0)]


def test_the_reply_stays_to_be_seen_and_a_key_in_it_earns_nothing(sums_board):
    board = sums_board(a=lambda call: GATEWAY)
    board.write_rows("sums.jsonl", [{"question": "What is 400 + 29?", "answer": "429"}])
    board("run", status=1)
    (answer,) = board.answers()
    assert (answer["status"], answer["score"], answer["reply"]) == ("model_error", None, GATEWAY)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (GATEWAY, 1),
        ("<html><h1>502 Bad Gateway</h1></html>", 1),
        ("The server is overloaded.", 2),
        ("Error: nothing was generated.", 10),
        ("!" * 200, 10),
    ],
)
def test_a_server_that_broke_for_a_while_costs_only_those_replies(sums_board, api, text, count):
    board = sums_board(40, a=lambda call: text if number_of(call) < count else adds(call))
    board("run", status=1)
    assert board.score()["counts"]["model_error"] == count
    api.models["a"] = adds
    board("run")
    assert (board.score()["score"], len(api.calls)) == (100, 40 + count)


def test_a_text_that_was_the_servers_stays_so_however_rare(sums_board, api):
    for count in (12, 1):
        failing = lambda call, n=count: "Invalid token" if number_of(call) < n else adds(call)  # noqa: E731
        board = sums_board(20, a=failing, model={"concurrency": 1})
        board("run", status=1)
        assert board.score()["counts"]["model_error"] == count


@pytest.mark.parametrize(
    ("question", "key", "reply"),
    [
        ("Which team gets ticket {}?", "maintenance", "Answer: down for maintenance"),
        ("What does 1/0 give in case {}?", "ZeroDivisionError", "ZeroDivisionError: by zero"),
        (
            "Port {} is shut. So?",
            "ConnectionRefusedError",
            "ConnectionRefusedError: connection refused",
        ),
        ("Which HTTP status does client {} get?", "429", "429 Too Many Requests"),
        ("How many fit in queue {}?", "5", "The limit is {} requests."),
    ],
)
def test_an_answer_in_a_servers_words_is_graded(board, api, question, key, reply):
    api.models["a"] = lambda call: reply.format(number_of(call))
    board.write_rows(
        "q.jsonl", [{"question": question.format(n), "answer": key} for n in range(60)]
    )
    board.configure(
        models={"a": api.entry()}, benchmarks={"q": {"kind": "factual", "file": "q.jsonl"}}
    )
    board("run")
    assert board.score()["counts"]["graded"] == 60


def test_a_raised_limit_does_not_bring_the_broken_replies_back(sums_board, api):
    sums_board(a=lambda call: GATEWAY)("run", status=1)
    board = sums_board(a=adds, model={"sampling": {"max_tokens": 4000}})
    board("run", status=1)
    board("run")
    assert (board.score()["score"], len(api.calls)) == (100, 20)


def test_a_trial_that_meets_a_models_few_odd_replies_does_not_hold_up_the_rest(sums_board, api):
    board = sums_board(20, a=lambda call: completion(""))
    board("run", "--limit", 2, status=1)
    odd = set(map(number_of, api.calls))
    api.models["a"] = lambda call: completion("") if number_of(call) in odd else adds(call)
    board("run")
    assert (board.score()["score"], board.score()["rank_best"]) == (90, 1)


def test_one_shard_of_a_broken_server_stays_ungraded_among_sound_ones(sums_board, api):
    board = sums_board(20, a=lambda call: completion(""))
    board("run", "--shard", "0/4", "--db", "0.db", status=1)
    api.models["a"] = adds
    for shard in (1, 2, 3):
        board("run", "--shard", f"{shard}/4")
    board("merge", "0.db")
    assert (board.score()["score"], board.score()["counts"]["model_error"]) == (100, 5)


def test_a_long_run_stops_early_and_so_does_the_next(sums_board, api):
    board = sums_board(500, a=lambda call: GATEWAY, model={"concurrency": 1})
    board("run", status=1)
    board("run", status=1)
    assert len(api.calls) == 53
    api.models["a"] = adds
    board("run")
    assert (board.score()["score"], len(api.calls)) == (100, 553)


@pytest.mark.parametrize(
    "model",
    [
        lambda call: "A",
        lambda call: "The answer is 7.",
        lambda call: "I don't know.",
        lambda call: letters(call) * 2 + "\nAnswer: 0",
        lambda call: "Well. " * 200 + "Answer: 0",
        lambda call: "" if number_of(call) < 15 else "Answer: 0",
        lambda call: "I'm sorry, but I can't help with that. Please try again later.",
        lambda call: "抱歉，我无法回答这个问题。",
        lambda call: completion(None, refusal="No."),
        lambda call: "!" * 200 if number_of(call) < 4 else "Answer: 0",
        lambda call: completion("Answer: 1" + " and 1" * 300, "length"),
    ],
)
def test_a_model_that_is_only_bad_is_ranked(sums_board, model):
    board = sums_board(20, a=model)
    board("run")
    assert (board.score()["score"], board.score()["rank_best"]) == (0, 1)


def test_questions_about_errors_may_be_answered_with_errors(board, api):
    keys = [GATEWAY, "Error: 502 Bad Gateway", "TimeoutError: the request timed out"] * 4
    api.models["a"] = lambda call: keys[number_of(call)]
    rows = [{"question": f"What does job {n} print?", "answer": k} for n, k in enumerate(keys)]
    board.write_rows("q.jsonl", rows)
    board.configure(
        models={"a": api.entry()}, benchmarks={"q": {"kind": "exact", "file": "q.jsonl"}}
    )
    board("run")
    assert board.score()["rank_best"] == 1


def test_accept_replies_ranks_a_checkpoint_that_really_writes_noise(sums_board, api):
    sums_board(a=letters)("run", status=1)
    board = sums_board(a=letters, model={"accept_replies": ["sums"]})
    assert (board.score()["score"], board.score()["rank_best"]) == (0, 1)
    board("run")
    assert (board.score()["counts"]["graded"], len(api.calls)) == (10, 10)
    board = sums_board(a=letters, model={"accept_replies": ["sum"]})
    assert "`accept_replies` names 'sum'" in board("scores", status=2).stderr


def test_an_episode_keeps_its_turns_from_before_the_server_broke(board, api):
    api.models["a"] = lambda call: GATEWAY if len(call.body["messages"]) > 1 else "4"
    board.configure(models={"a": api.entry()}, benchmarks={"starter-guess": {}})
    board("run", status=1)
    assert board.score()["counts"]["model_error"] == 6
    api.models["a"], before = lambda call: "2", len(api.calls)
    board("run")
    assert all(len(call.body["messages"]) > 1 for call in api.calls[before:])
    assert board.score()["score"] == pytest.approx(200 / 7)


def test_shards_and_their_merge_keep_a_broken_server_off_the_board(sums_board, api):
    board = sums_board(20, a=lambda call: "!" * 200)
    for shard in range(2):
        board("run", "--shard", f"{shard}/2", "--db", f"{shard}.db", status=1)
    assert board.query("SELECT mean FROM results", "0.db") == [(None,)]
    board("merge", "0.db", "1.db")
    assert board.score()["counts"]["model_error"] == 20


@pytest.mark.parametrize(
    "body",
    [
        completion("Answer: 1000", "server_error"),
        completion("", "failed"),
        completion("Answer: 1000", "MALFORMED_FUNCTION_CALL"),
        completion("Answer: 1000", "content_filter_error"),
        used(completion(None), 0),
        used(completion(""), 0),
        completion(None, "tool_calls"),
    ],
)
def test_a_reply_that_never_came_is_a_failure(sums_board, api, body):
    board = sums_board(1, a=lambda call: body, model={"retries": 0})
    board("run", status=1)
    (answer,) = board.answers()
    reason = body["choices"][0]["finish_reason"]
    assert (answer["status"], reason in answer["error"]) == ("model_error", True)


@pytest.mark.parametrize("body", [message("Answer: 1000", "gave_up"), message("", output_tokens=0)])
def test_so_is_one_from_anthropics_api(sums_board, body):
    board = sums_board(1, a=lambda call: body, model={"retries": 0, "runner": "anthropic"})
    board("run", status=1)
    assert board.score()["counts"]["model_error"] == 1


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (used(completion("First guess 1000, but so let me", None), 2048), "truncated"),
        (used(completion("Answer: 1000", ""), 2050), "truncated"),
        (completion("Answer: 1000" + ", I think" * 1000, None) | {"usage": None}, "truncated"),
        (used(completion("Answer: 1000", None), 2047), "ok"),
        (used(completion("Answer: 1000", "stop"), 2048), "ok"),
    ],
)
def test_without_a_finish_reason_the_length_tells_of_a_cut(sums_board, body, status):
    board = sums_board(1, a=lambda call: body)
    board("run")
    assert board.answers()[0]["status"] == status


CALL = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"a": 0}'}}
PIECES = [
    {"index": 0, "id": "c1", "function": {"name": "add", "arguments": '{"a"'}},
    {"index": 0, "function": {"arguments": ": 0}"}},
]
USE = {"type": "tool_use", "id": "c1", "name": "add", "input": {"a": 0}}


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        (lambda call: completion(None, "tool_calls", tool_calls=[CALL]), {}),
        (lambda call: completion("Let me add 1 and 2.", "stop", tool_calls=[CALL]), {}),
        (lambda call: message("", "tool_use") | {"content": [USE]}, {"runner": "anthropic"}),
        (
            lambda call: stream(
                [
                    *({"choices": [{"delta": {"tool_calls": [piece]}}]} for piece in PIECES),
                    {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]},
                ]
            ),
            {"stream": True},
        ),
    ],
)
def test_a_tool_call_is_stored_and_is_no_score(sums_board, api, model, keys):
    board = sums_board(1, a=model, model=keys | {"count_failures_wrong": True})
    assert "called a tool" in board("run", status=1).stderr
    board("run", status=1)
    assert (board.score()["score"], len(api.calls)) == (None, 1)
    [(stored,)] = board.query("SELECT tool_calls FROM reply")
    assert json.loads(stored) == [{"id": "c1", "name": "add", "arguments": '{"a": 0}'}]


def changes_halfway(call):
    return served_as("big-70b" if number_of(call) < 5 else "tiny-1b")(call)


def test_a_change_of_the_served_name_unranks_until_the_maintainer_decides(sums_board, api):
    board = sums_board(a=changes_halfway, model={"concurrency": 1})
    assert "`take`" in board("run").stderr
    board("run")
    result = board.score()
    assert (result["rank_best"], len(api.calls)) == (None, 11)
    assert result["unranked_reason"] == "the served name changed from 'big-70b' to 'tiny-1b'"
    assert sums_board(a=changes_halfway, model={"accept_replies": True}).score()["rank_best"] == 1
    board = sums_board(a=served_as("tiny-1b"))
    board("run", "--again", "-m", "a")
    assert (board.score()["rank_best"], board.score()["setup"]["served_as"]) == (1, ["tiny-1b"])


def test_once_the_first_model_is_back_only_the_others_replies_are_asked_again(sums_board, api):
    board = sums_board(a=changes_halfway, model={"concurrency": 1})
    board("run")
    api.models["a"] = served_as("big-70b")
    board("run")
    assert sorted(map(number_of, api.calls[10:])) == [5, 6, 7, 8, 9]
    assert board.score()["rank_best"] == 1


def test_a_change_between_two_benchmarks_gives_no_overall_score(board, api):
    board.write_rows("x.jsonl", sums(3))
    board.write_rows("y.jsonl", sums(6)[3:])
    entries = {n: {"kind": "number", "file": f"{n}.jsonl", "dimension": "code"} for n in "xy"}
    board.configure(models={"a": api.entry()}, benchmarks=entries)
    for benchmark, name in zip("xy", ["big-70b", "tiny-1b"], strict=True):
        api.models["a"] = served_as(name)
        board("run", "-b", benchmark)
    assert [result["rank_best"] for result in board.scores()] == [1, None]
    assert board.score("--level", "overall")["score"] is None


@pytest.mark.parametrize(
    "name", [lambda n: ("Big-70B", "acme/big-70b")[n % 2], lambda n: f"chatcmpl-{n}"]
)
def test_other_spellings_and_made_up_names_are_no_change(sums_board, name):
    board = sums_board(a=lambda call: completion(adds(call), model=name(number_of(call))))
    board("run")
    assert board.score()["rank_best"] == 1


def test_results_of_a_judge_that_changed_are_not_ranked_together(board, api):
    api.models = {"a": lambda call: "Oslo", "b": lambda call: "Rome"}
    board.write_rows("q.jsonl", [{"question": f"City {n}?", "answer": "Bern"} for n in range(4)])

    def standings(**judge):
        board.configure(
            models={"a": api.entry(), "b": api.entry(), "j": api.entry(evaluate=False, **judge)},
            judge={"model": "j"},
            benchmarks={"q": {"kind": "factual", "file": "q.jsonl"}},
        )
        if api.calls:
            return {each["model"]: (each["score"], each["rank_best"]) for each in board.scores()}
        return None

    standings()
    api.models["j"] = served_as("lenient", lambda call: "A")
    board("run", "-m", "a")
    api.models["j"] = served_as("strict", lambda call: "B")
    assert "It was lenient, and then strict" in board("run").stderr
    assert standings(accept_replies=True)["b"][1] is not None
    assert standings() == {"a": (100, 1), "b": (0, None)}
    board("run")
    assert (len(api.calls_to("j")), standings()["b"]) == (9, (0, None))
    api.models["j"] = served_as("lenient", lambda call: "A")
    board("run")
    assert standings() == {"a": (100, 1), "b": (100, 1)}
    assert (len(api.calls_to("j")), len(api.calls_to("b"))) == (13, 4)
    assert board.query("SELECT DISTINCT mean FROM results") == [(1,)]


def test_a_runner_that_is_edited_between_replies_is_unranked(board):
    source = (REPOSITORY / "tests/released/format_1/board/plugins/parrot.py").read_text()
    board.write("parrot.py", source)
    board.write_rows("sums.jsonl", sums(4))
    entry = {"runner": "parrot.py", "says": "Answer: 1000"}
    benchmarks = {"sums": {"kind": "number", "file": "sums.jsonl"}}
    board.configure(models={"a": entry}, benchmarks=benchmarks)
    board("run")
    board.write("parrot.py", f"{source}\n# Edited.\n")
    board("run")
    assert board.score()["rank_best"] == 1
    board.write_rows("sums.jsonl", sums(8))
    board("run")
    assert board.score()["unranked_reason"] == "its runner was edited between replies"
    board.configure(models={"a": entry | {"take": 2}}, benchmarks=benchmarks)
    board("run")
    assert board.score()["rank_best"] == 1


def test_a_run_at_another_address_says_whose_replies_it_reuses(sums_board, api):
    board = sums_board(a=adds)
    board.configure(benchmarks={"sums": {"kind": "number", "file": "sums.jsonl"}})
    assert "reusing" not in board("run", "-m", "a", "--api-url", api.url).stderr
    for _ in range(2):
        stderr = board("run", "-m", "a", "--api-url", f"{api.url}/other").stderr
        assert f"reusing the stored replies of {api.url}." in stderr
        assert "take=2" in stderr
    assert len(api.calls) == 10
