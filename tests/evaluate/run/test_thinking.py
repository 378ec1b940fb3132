"""A model or judge that thinks gets a thinking budget, though its entry asks for none."""

import re
from collections import Counter

import pytest

from evalsite.grading.replies.thinking_budget import THINKING_BUDGET
from tests.support.api import adds, completion, error, message, number_of
from tests.support.faults.mishaps import give_no_room

PRICE = {"price": {"input": 1, "output": 10}}
SAMPLED = {"sampling": {"temperature": 0.7}}
# It sends the same requests as no limit at all, but it is a choice, so nobody gets room.
CHOSEN = {"sampling": {"max_tokens": 2048}}


def in_a_field(thought, text, finish):
    return completion(text, finish, reasoning_content=thought)


def in_tags(thought, text, finish):
    return completion(f"<think>{thought}" + (f"</think>{text}" if text else ""), finish)


def hidden(_thought, text, finish):
    return completion(text, finish)


def after_an_opening_in_the_prompt(thought, text, finish):
    return completion(thought + (f"</think>{text}" if text else ""), finish)


def thinker(tokens=3000, shown=in_a_field, says=adds):
    """Right after so many tokens of thought, a number that may depend on the call."""

    def reply(call):
        needed, limit = tokens(call) if callable(tokens) else tokens, call.body["max_tokens"]
        is_cut = needed > limit
        body = shown("Let me see.", None if is_cut else says(call), "length" if is_cut else "stop")
        body["usage"]["completion_tokens"] = min(needed, limit)
        if shown is hidden:
            thought = {"reasoning_tokens": min(needed - 5, limit)}
            body["usage"]["completion_tokens_details"] = thought
        return body

    return reply


def long_on_odd_questions(call):
    return 3000 if number_of(call) % 2 else 100


def limits(api, since=0):
    return Counter(call.body["max_tokens"] for call in api.calls[since:])


def ceiling(board, *arguments):
    return float(re.search(r"or ([\d.]+) if", board("run", "--dry-run", *arguments).stdout)[1])


def spent(run):
    return float(re.search(r"have a price: (?:at most )?([\d.]+)", run.stdout)[1])


@pytest.mark.parametrize("shown", [in_a_field, in_tags, hidden, after_an_opening_in_the_prompt])
def test_a_model_that_is_right_after_thinking_scores_100(sums_board, api, shown):
    board = sums_board(a=thinker(long_on_odd_questions, shown), model={"concurrency": 1})
    board("run")
    result = board.score()
    assert (result["score"], result["rank_best"]) == (100, 1)
    assert result["setup"]["departures"] == {"room_for_thinking": THINKING_BUDGET}
    assert limits(api) == {2048: 1, 2048 + THINKING_BUDGET: 9}
    assert "0 new, 10 reused" in board("run").stdout


def test_a_thinking_budget_changes_neither_the_protocol_nor_the_identity(sums_board, api):
    board = sums_board(a=adds, b=thinker())
    board("run")
    plain, thinking = board.score("-m", "a"), board.score("-m", "b")
    assert (plain["protocol"], thinking["score"]) == (thinking["protocol"], 100)
    assert thinking["setup"]["identity"] == {"name": "b"}
    assert {call.body["max_tokens"] for call in api.calls_to("a")} == {2048}


def test_a_later_run_gives_the_thinking_budget_at_once(sums_board, api):
    board = sums_board(a=thinker())
    board("run", "--limit", 2)
    before = len(api.calls)
    board("run")
    assert limits(api, before) == {2048 + THINKING_BUDGET: 8}


def test_claude_gets_a_budget_though_its_thinking_is_withheld(sums_board, api):
    def claude(call):
        body = message(adds(call), output_tokens=3000)
        if call.body["max_tokens"] < 3000:
            body = message("Answer: 1", "max_tokens", output_tokens=2048)
        body["content"].insert(0, {"type": "redacted_thinking", "data": "x"})
        return body

    board = sums_board(a=claude, model={"runner": "anthropic"})
    board("run")
    assert board.score()["score"] == 100


def test_the_thinking_budget_is_given_once(sums_board, api):
    board = sums_board(3, a=thinker(10**6), model={"concurrency": 1})
    board("run")
    board("run")
    result = board.score()
    assert (result["score"], result["counts"]["truncated"], result["rank_best"]) == (0, 3, 1)
    assert limits(api) == {2048: 1, 2048 + THINKING_BUDGET: 3}


@pytest.mark.parametrize(
    ("entry", "limit"),
    [
        ({"model": CHOSEN}, 2048),
        ({"benchmark": CHOSEN}, 2048),
        ({"model": {"reasoning": "low"}}, 2048 + 8000),
    ],
)
def test_a_limit_that_someone_chose_holds(sums_board, api, entry, limit):
    board = sums_board(3, a=thinker(20_000), **entry)
    board("run")
    assert (board.score()["counts"]["truncated"], limits(api)) == (3, {limit: 3})


@pytest.mark.parametrize("text", ["Well, 1 and 2 and", "<think>\n\n</think>Well, 1 and 2 and"])
def test_a_model_that_runs_on_without_thinking_gets_no_budget(sums_board, api, text):
    board = sums_board(3, a=lambda call: completion(text, "length"))
    board("run")
    assert (board.score()["counts"]["truncated"], limits(api)) == (3, {2048: 3})


def test_each_turn_of_an_episode_gets_the_thinking_budget(board, api):
    def halves(call):
        hints = [each["content"] for each in call.body["messages"][2::2]]
        steps = ((2, 1)[n] * (1 if "higher" in hint else -1) for n, hint in enumerate(hints))
        return str(4 + sum(steps))

    api.models["a"] = thinker(says=halves)
    board.configure(models={"a": api.entry()}, benchmarks={"starter-guess": {}})
    board("run")
    assert board.score()["score"] == 100


def test_sampled_replies_that_were_on_their_way_together_are_all_drawn_again(sums_board, api):
    def right_only_when_short(call):
        return adds(call) if call.body["max_tokens"] == 2048 else "Answer: 0"

    api.delay = 0.2
    model = thinker(long_on_odd_questions, says=right_only_when_short)
    board = sums_board(a=model, benchmark=SAMPLED)
    board("run")
    assert (board.score()["score"], board.score()["rank_best"]) == (0, 1)
    assert limits(api) == {2048: 10, 2048 + THINKING_BUDGET: 10}


def test_sampled_replies_that_all_ended_are_kept(sums_board, api):
    board = sums_board(a=thinker(100), benchmark=SAMPLED)
    board("run")
    assert (board.score()["score"], len(api.calls)) == (100, 10)


def test_of_stored_greedy_replies_only_the_cut_off_ones_are_asked_again(sums_board, api):
    sums_board(a=thinker(long_on_odd_questions), benchmark=CHOSEN)("run")
    board = sums_board(a=api.models["a"])
    assert re.search(r"a +sums +5 ", board("run", "--dry-run").stdout)
    board("run")
    assert sorted(map(number_of, api.calls[10:])) == [1, 3, 5, 7, 9]
    assert (board.score()["score"], limits(api, 10)) == (100, {2048 + THINKING_BUDGET: 5})


def test_a_stored_sampled_result_is_unranked_until_it_is_asked_afresh(sums_board, api):
    sums_board(a=thinker(long_on_odd_questions), benchmark=CHOSEN, model=SAMPLED)("run")
    board = sums_board(a=api.models["a"], model=SAMPLED)
    assert "run --again -m a -b sums" in board("run").stderr
    result = board.score()
    assert (result["rank_best"], len(api.calls)) == (None, 10)
    assert "cut off while thinking" in result["unranked_reason"]
    refused = board("run", "--again", "--status", "truncated", status=2)
    assert "favour short replies" in refused.stderr
    board("run", "--again", "-b", "sums")
    result = board.score()
    assert (result["score"], result["rank_best"]) == (100, 1)
    assert limits(api, 10) == {2048 + THINKING_BUDGET: 10}


@pytest.mark.parametrize("where", ["model", "benchmark"])
@pytest.mark.parametrize(("temperature", "asked"), [(0, 5), (0.7, 10)])
def test_raising_a_limit_keeps_finished_replies_only_if_greedy(
    sums_board, api, where, temperature, asked
):
    for limit in (1000, 4000):
        sampling = {"temperature": temperature, "max_tokens": limit}
        board = sums_board(a=thinker(long_on_odd_questions), **{where: {"sampling": sampling}})
        board("run")
    assert (board.score()["score"], limits(api)) == (100, {1000: 10, 4000: asked})


@pytest.mark.parametrize("limit", [2048, 1000])
def test_a_reply_is_not_served_under_a_limit_that_it_would_have_passed(sums_board, api, limit):
    sums_board(a=thinker(long_on_odd_questions), model={"concurrency": 1})("run")
    board = sums_board(a=api.models["a"], model={"sampling": {"max_tokens": limit}})
    board("run")
    assert (board.score()["score"], limits(api, 10)) == (50, {limit: 5})


@pytest.fixture
def judged(board, api):
    def set_up(judge, **keys):
        api.models = {"a": lambda call: f"It is {number_of(call)}.", "j": judge}
        board.write_rows("q.jsonl", [{"question": f"Is {n}?", "answer": "x"} for n in range(6)])
        board.configure(
            models={"a": api.entry(**PRICE), "j": api.entry(evaluate=False, **PRICE, **keys)},
            judge={"model": "j"},
            benchmarks={"q": {"kind": "factual", "file": "q.jsonl"}},
        )
        return board

    return set_up


@pytest.mark.parametrize("shown", [in_a_field, in_tags, hidden])
def test_a_judge_that_thinks_grades_within_the_ceiling(judged, api, shown):
    board = judged(thinker(2600, shown, says=lambda call: "A"))
    most = ceiling(board)
    assert spent(board("run")) <= most
    assert board.score()["score"] == 100
    assert len(api.calls_to("j")) <= 12


def test_a_judge_that_never_stops_thinking_is_asked_once_with_a_budget(judged, api):
    board = judged(thinker(10**6), concurrency=1)
    most = ceiling(board)
    assert spent(board("run", status=1)) <= most
    assert (board.score()["counts"]["judge_error"], len(api.calls_to("j"))) == (6, 7)


def test_a_verdict_that_an_earlier_version_got_on_a_later_try_is_not_bought_again(judged, api):
    board = judged(thinker(2600, says=lambda call: "A"))
    board.prepare = give_no_room
    board("run", status=1)
    api.models["j"] = thinker(100, says=lambda call: "A")
    board("run")
    board.query("DELETE FROM grade")
    board.prepare, before = None, len(api.calls)
    board("run")
    assert (board.score()["score"], len(api.calls)) == (100, before)


def test_a_stored_episode_in_which_a_cut_off_turn_won_is_played_again_for_free(board, api):
    api.models["a"] = lambda call: completion("I have 3 guesses. My first guess is", "length")
    board.configure(models={"a": api.entry()}, benchmarks={"starter-guess": {}})
    board("run")
    won = '{"score": 1, "ending": "completed", "measures": {"turns": 1}}'
    board.query(f"UPDATE answer SET outcome = '{won}'")
    board.query("DELETE FROM grade")
    board("run")
    assert (board.score()["score"], len(api.calls)) == (0, 1)


def test_a_model_that_fills_its_thinking_budget_stays_within_the_ceiling(sums_board):
    board = sums_board(a=thinker(10**6), model=PRICE)
    most = ceiling(board)
    assert 0.9 * most < spent(board("run")) <= most


def test_max_cost_gives_the_budget_that_it_can_pay_for_and_blames_no_model(sums_board, api):
    board = sums_board(a=thinker(), model=PRICE)
    assert spent(board("run", "--max-cost", 0.17, status=1)) <= 0.17
    result = board.score()
    assert (result["score"], result["counts"]["graded"], result["counts"]["pending"]) == (100, 4, 6)
    board("run")
    assert board.score()["score"] == 100


def test_a_limit_that_cannot_pay_for_the_thinking_is_not_spent_on_it_twice(sums_board, api):
    board = sums_board(1, a=thinker(20_000), model=PRICE)
    for _ in range(3):
        assert "Raise the limit" in board("run", "--max-cost", 0.1, status=1).stdout
    assert (len(api.calls), board.score()["counts"]["pending"]) == (2, 1)
    board("run")
    assert board.score()["score"] == 100


def test_one_endless_thought_does_not_keep_the_cheap_questions_from_being_asked(sums_board):
    model = thinker(lambda call: 10**6 if number_of(call) == 1 else 100)
    board = sums_board(a=model, model=PRICE | {"concurrency": 1})
    for _ in range(2):
        board("run", "--max-cost", 0.3, status=1)
    assert board.score()["counts"]["graded"] == 9


def test_spare_tokens_are_not_held_against_a_rate_limit(sums_board, api):
    board = sums_board(8, a=thinker(300), model={"tokens_per_minute": 30_000, "concurrency": 2})
    board("run", "--limit", 1)
    api.delay = 0.2
    board("run", timeout=50)
    assert api.most_at_once == 2


def test_replies_are_sampled_where_the_server_refuses_temperature_0(sums_board, api):
    def model(call):
        if "temperature" in call.body:
            return error(400, "Unsupported value: 'temperature' does not support 0.")
        return thinker(long_on_odd_questions)(call)

    sums_board(a=model, benchmark=CHOSEN)("run")
    board, before = sums_board(a=model), len(api.calls)
    assert "They are sampled" in board("run").stderr
    assert len(api.calls) == before


def test_top_k_1_is_greedy_though_the_server_refuses_temperature_0(sums_board, api):
    def model(call):
        if "temperature" in call.body:
            return error(400, "Unsupported value: 'temperature' does not support 0.")
        return thinker(long_on_odd_questions)(call)

    greedy = {"sampling": {"top_k": 1}}
    sums_board(a=model, model=greedy, benchmark=CHOSEN)("run")
    board, before = sums_board(a=model, model=greedy), len(api.calls)
    board("run")
    asked_again = {number_of(call) for call in api.calls[before:]}
    assert (asked_again, board.score()["score"]) == ({1, 3, 5, 7, 9}, 100)


def test_max_cost_holds_where_the_limit_does_not_bound_thinking(sums_board):
    def unbounded(call):
        body = in_a_field("Hm.", adds(call), "stop")
        return body | {"usage": {"prompt_tokens": 11, "completion_tokens": 20_000}}

    board = sums_board(a=unbounded, model=PRICE | CHOSEN)
    assert spent(board("run", "--max-cost", 1, status=1)) <= 1


def test_an_unstated_cap_is_searched_for_once_and_within_the_ceiling(sums_board, api):
    def capped(call):
        return error(400, "No.") if call.body["max_tokens"] > 8192 else thinker(9000)(call)

    board = sums_board(16, a=capped, model=PRICE)
    most = ceiling(board)
    board("run")
    bought = [call.body["max_tokens"] for call in api.calls if call.body["max_tokens"] <= 8192]
    assert (sum(bought) * 10 / 10**6 < most, len(bought) < 3 * 16 + 8) == (True, True)
    assert board.score()["counts"]["truncated"] == 16
