"""A model that takes no tools is told apart from one that fails, and from one that errs."""

from evalsite.publishing.gate.reading import unpacked
from tests.support.api import calling, error
from tests.support.boards.tools_board import set_up
from tests.support.folders import contents_of

NO_TOOLS = "the model does not take tools"


def test_it_is_never_a_score_and_the_next_run_tries_again(board, api):
    set_up(board, api, {"talker": {"count_failures_wrong": True}})
    run = board("run")
    assert f"(unsupported): {NO_TOOLS}: server-7 lacks a flag. If the model can" in run.stderr
    assert "Incomplete" not in run.stdout
    result = board.score("-m", "talker", "-b", "sheet")
    assert (result["unranked_reason"], result["rank_best"]) == (NO_TOOLS, None)
    assert (result["counts"]["unsupported"], result["counted_wrong"]) == (2, 0)
    assert (result["categories"]["dialogue"], result["categories"]["calls"]) == (100, None)
    assert f"talker: {NO_TOOLS}. If the model can" in board("scores").stdout
    assert board.query("SELECT sum(unsupported), sum(model_error) FROM results") == [(4, 0)]
    assert "Nothing was graded" in board("run", "-m", "talker", "-b", "errands", status=1).stdout

    board("run", "--db", "part.db", "--shard", "0/1")
    board("merge", "--check", "part.db")

    board.write("flag", "")
    board("run")
    assert [result["complete"] for result in board.scores()] == [True] * 4
    assert board.query("SELECT count(*) > 0 FROM reply WHERE provider_data NOT NULL") == [(1,)]
    board("build")
    board("export", "--format", "jsonl")
    shown = str([board.answers(), board.query("SELECT * FROM answers")])
    assert "sealed-thought" not in shown
    assert not [
        name
        for name, content in contents_of(board.path).items()
        if "/" in name and "__pycache__" not in name
        if "sealed-thought" in "".join(unpacked(content))
    ]


def test_a_servers_refusal_and_likelihood_scoring_each_give_their_reason(board, api):
    choices = {"kind": "choice", "file": "choices.jsonl", "method": "likelihood"}
    board.write_rows("choices.jsonl", [{"question": "Up?", "options": ["y", "n"], "answer": "A"}])
    set_up(board, api, benchmarks={"choices": choices})
    api.models["caller"] = lambda call: error(400, "library/caller does not support tools")
    board("run", "-m", "caller", "-b", "errands", status=1)
    board("run", "-m", "talker", "-b", "choices", "-b", "sheet")
    reasons = {each["benchmark"]: each["unranked_reason"] for each in board.scores()}
    assert reasons["errands"] == NO_TOOLS
    assert reasons["choices"] == "the model does not take likelihood scoring"
    # A table in which no one has a score would cost everyone their overall rank.
    assert "No graded answer: caller on errands, talker on choices" in board("build").stderr


def test_a_retired_model_is_regraded_and_stays_unsupported(board, api):
    set_up(board, api)("run")
    set_up(board, api, {"talker": {"evaluate": False}})
    sheet = board.path / "sheet.jsonl"
    sheet.write_text(sheet.read_text().replace('"answer": "yes"', '"answer": "no"', 1))
    assert "lacks 2 answers" not in board("run").stderr
    result = board.score("-m", "talker", "-b", "sheet")
    assert (result["unranked_reason"], result["categories"]["plain"]) == (NO_TOOLS, 0)


def test_a_model_that_passes_on_a_tools_error_is_no_broken_server(board, api):
    failure = "Error: upstream request failed"
    set_up(board, api)
    errands = board.path / "errands.py"
    errands.write_text(errands.read_text().replace("<i>Sunny</i>", failure))
    api.models["caller"] = lambda call: failure if call.results else calling(("weather", {}))
    board("run", "-m", "caller", "-b", "errands")
    assert [(each["status"], each["score"]) for each in board.answers()] == [("ok", 0)] * 2
