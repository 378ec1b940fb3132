"""Settings that send the same bytes share their replies."""

# ruff: noqa: F811 (imported fixtures)

import json
from itertools import count

import pytest

from tests.evaluate.plan.test_sweeps import lab  # noqa: F401
from tests.support.api import adds, completion, error, number_of, two_in_three
from tests.support.boards.facts_board import facts_board, ranks  # noqa: F401

COLD, WARM = ({"sampling": {"temperature": value}} for value in (0, 0.7))


def free_run(board, api):
    asked = len(api.calls)
    assert "No reply is missing" in board("run", "--dry-run").stdout
    board("run")
    assert len(api.calls) == asked


def limit_of(api):
    return api.calls[0].body["max_tokens"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({}, {"model": COLD}),
        ({"model": COLD}, {"model": {"sampling": {"temperature": 0.0}, "model": "a", "take": 1}}),
        ({"model": WARM}, {"benchmark": WARM}),
        ({"benchmark": WARM}, {"benchmark": WARM, "model": WARM}),
        ({"model": {"reasoning": False}}, {"model": {"body": {"reasoning_effort": "none"}}}),
        ({}, {"model": {"provider": "deepseek"}}),
    ],
    ids=json.dumps,
)
def test_another_spelling_of_one_request_asks_nothing_either_way(sums_board, api, one, other):
    sums_board(a=two_in_three, **one)("run")
    for settings in (other, one):
        board = sums_board(a=adds, **settings)
        free_run(board, api)
        result = board.score()
        assert (result["score"], result["rank_best"], result["differs_from_entry"]) == (
            60,
            1,
            False,
        )


@pytest.mark.parametrize("change", [{"sampling": {"top_p": 1}}, {"body": {"x": 1}}], ids=str)
def test_a_field_that_was_not_sent_asks_afresh(sums_board, api, change):
    sums_board(a=two_in_three)("run")
    board = sums_board(a=adds, model=change)
    board("run")
    assert (len(api.calls), board.score()["score"]) == (20, 100)


def test_another_provider_at_another_address_asks_afresh(sums_board, api):
    sums_board(a=two_in_three)("run")
    moved = {"provider": "deepseek", "base_url": api.url + "/moved"}
    assert "10" in sums_board(a=adds, model=moved)("run", "--dry-run").stdout.splitlines()[1]


def test_the_benchmarks_limit_written_out_keeps_sampled_and_cut_off_replies(sums_board, api):
    def rambles(call):
        return adds(call) if number_of(call) else completion("Well, well", "length")

    sums_board(a=rambles, benchmark=WARM)("run")
    board = sums_board(a=adds, benchmark=WARM, model={"sampling": {"max_tokens": limit_of(api)}})
    free_run(board, api)
    assert board.score()["score"] == 90


def test_a_limit_that_takes_the_thinking_budget_away_is_another_request(sums_board, api):
    def thinks(call):
        return completion(adds(call), reasoning_content="Hm.")

    sums_board(a=thinks, benchmark=WARM, model={"concurrency": 1})("run")
    limit = limit_of(api)
    sums_board(a=thinks, benchmark=WARM, model={"sampling": {"max_tokens": limit}})("run")
    # The first went out before the model had shown thinking, and so under that very limit.
    assert [call.body["max_tokens"] for call in api.calls[10:]] == [limit] * 9


def test_a_setting_that_the_server_refuses_changes_nothing(sums_board, api):
    def picky(call):
        refusal = error(400, "Unsupported parameter: 'temperature'", param="temperature")
        return refusal if "temperature" in call.body else adds(call)

    sums_board(a=picky)("run")
    free_run(sums_board(a=picky, benchmark=WARM), api)


def test_a_local_default_written_out_starts_no_engine(lab):
    lab("run", "-m", "run7/step-200")
    lab.list_models({"sampling": {"top_p": 1, "repetition_penalty": 1, "temperature": 0}})
    said = lab("run", "-m", "run7/step-200")
    assert "0 new, 10 reused" in said.stdout and "Starting" not in said.stderr


def test_episodes_are_played_again_from_their_replies(board, api):
    turns = count()
    api.models["a"] = lambda call: str(next(turns) % 7)
    board.configure(models={"a": api.entry(**WARM)}, benchmarks={"starter-guess": {}})
    board("run")
    before = [answer["transcript"] for answer in board.answers()]
    board.configure(models={"a": api.entry()}, benchmarks={"starter-guess": WARM})
    free_run(board, api)
    assert [answer["transcript"] for answer in board.answers()] == before


def test_a_judges_settings_written_out_move_nothing(facts_board, api):
    board = facts_board()
    board("run")
    board("release", "before")
    protocol = board.scores()[0]["protocol"]
    facts_board({"a": COLD, "b": {}}, judge={"sampling": {"temperature": 0, "max_tokens": 2048}})
    free_run(board, api)
    assert {result["protocol"] for result in board.scores()} == {protocol}
    assert ranks(board) == {"a": 1, "b": 1}
    assert json.loads(board("diff", "--format", "json").stdout) == []


def test_a_candidate_that_judges_has_its_own_settings_where_they_matter(board, api):
    api.models["a"] = lambda call: "Grade: CORRECT" if "<reply-" in call.prompt else adds(call)
    board.write("facts.csv", "question,answer\nWhat is 1 + 2?,3\n")
    facts = {"facts": {"kind": "factual", "file": "facts.csv", "judge": "a", **WARM}}
    for entry in ({}, COLD):
        board.configure(models={"a": api.entry(**entry)}, benchmarks=facts)
        board("run")
    asked = [(call.body["temperature"], "<reply-" in call.prompt) for call in api.calls]
    assert asked == [(0.7, False), (0, True), (0, False)]


@pytest.mark.parametrize("afresh_under", [{}, COLD], ids=["original", "copy"])
def test_replies_that_were_asked_for_afresh_come_back_under_no_spelling(
    sums_board, api, afresh_under
):
    for settings in ({}, COLD):
        sums_board(a=two_in_three, model=settings)("run")
    sums_board(a=adds, model=afresh_under)("run", "--again", "-m", "a")
    for settings in ({"sampling": {"max_tokens": limit_of(api)}}, {}, COLD):
        board = sums_board(a=two_in_three, model=settings)
        free_run(board, api)
        assert board.score()["score"] == 100
    assert len(api.calls) == 20


def test_undoing_the_run_that_paid_takes_its_replies_out_under_every_spelling(sums_board, api):
    for settings in ({}, COLD):
        board = sums_board(a=two_in_three, model=settings)
        board("run")
    paid, _ = json.loads(board("history", "--format", "json").stdout)
    board("undo", paid["id"])
    sums_board(a=adds, model={"sampling": {"max_tokens": limit_of(api)}})("run")
    board = sums_board(a=two_in_three, model=COLD)
    free_run(board, api)
    assert (len(api.calls), board.score()["score"]) == (20, 100)


def test_undoing_a_run_that_only_borrowed_leaves_the_replies(sums_board, api):
    for settings in ({}, COLD):
        board = sums_board(a=two_in_three, model=settings)
        board("run")
    _, borrowed = json.loads(board("history", "--format", "json").stdout)
    board("undo", borrowed["id"])
    free_run(board, api)
    assert board.score()["score"] == 60


def test_a_second_judge_is_asked_once_under_any_id_and_spelling(facts_board, api):
    api.models["critic"] = api.models["grader"]
    critic = {"model": "critic", "evaluate": False}
    board = facts_board({"a": {}, "critic": critic})
    board("run")
    board("audit", "judge", "critic", "-b", "facts")
    facts_board({"a": {}, "reviewer": critic | COLD | {"formerly": ["critic"]}})
    board("audit", "judge", "reviewer", "-b", "facts")
    assert len(api.calls_to("critic")) == 6
