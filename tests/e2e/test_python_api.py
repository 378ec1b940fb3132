"""The Python functions, and what they return."""

import asyncio
import re

import pytest

import evalsite
from evalsite.api import result_types
from tests.support.api import adds
from tests.support.needs import REPOSITORY

PAGE = (REPOSITORY / "docs/reference/python.md").read_text()


def promised():
    """The attributes in the page's table, by what has them."""
    attributes, owner = {}, None
    for first, names in re.findall(r"(?m)^\| *(.*?) *\| (`.*?`) \|.*\|$", PAGE.split("## What")[1]):
        owner = first.strip("`") or owner
        attributes.setdefault(owner, []).extend(re.findall(r"`(\w+)`", names))
    return attributes


def test_the_functions_work_in_a_running_event_loop_and_return_what_is_promised(sums_board, remote):
    board = sums_board(a=adds)
    folder = board.path

    async def notebook_cell():
        estimate = evalsite.run(dry_run=True, directory=folder).estimate
        report = evalsite.run(directory=folder)
        built = evalsite.build(directory=folder)
        return estimate, report, built, evalsite.publish(remote=str(remote.path), directory=folder)

    estimate, report, built, published = returned = asyncio.run(notebook_cell())
    assert (report.complete, report.replies.new, report.stopped_by_max_cost) == (True, 10, False)
    assert (built.is_draft, published.uploaded, published.release) == (True, True, built.release)
    (result,) = evalsite.scores("a", directory=folder)
    (overall,) = evalsite.scores(level="overall", directory=folder)
    assert (result.score, overall.score, overall.dimension) == (100, 100, "overall")
    with pytest.raises(evalsite.EvalsiteError, match="no model 'b'"):
        evalsite.scores("b", directory=folder)

    objects = {type(each).__name__: each for each in (*returned, result, overall)}
    assert objects.keys() == {name for name in vars(result_types) if name in evalsite.__all__}
    assert all(type(each) is getattr(evalsite, name) for name, each in objects.items())
    objects |= {"replies": report.replies, "a demand": estimate.demands[0], "news": built.news}
    attributes = promised()
    assert attributes.keys() == objects.keys()
    assert [(o, n) for o in objects for n in attributes[o] if not hasattr(objects[o], n)] == []
    only_in_json = [field for field in board.score() if not hasattr(result, field)]
    assert sorted(only_in_json) == ["detectable_gap", "metric", "separating_gap"]


def test_a_judge_without_an_entry_is_looked_for_beside_the_model(board, api):
    api.models = {"a": lambda call: "Oslo", "grader": lambda call: "A"}
    board.write_rows("q.jsonl", [{"question": "Where?", "answer": "Oslo"}])
    board.configure(benchmarks={"q": {"kind": "factual", "file": "q.jsonl"}})
    settings = {"base_url": api.url}
    report = evalsite.run("a", settings=settings, judge="grader", directory=board.path)
    assert (report.results[0].score, report.judge_replies.new) == (100, 1)
