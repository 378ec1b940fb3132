"""Web browsing: the loader and its unpickler, cutting pages with lxml, and the rounds."""

import copy
import json
import os
import pickle
from collections import defaultdict
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalsite.benchmarks.agents.folders import FolderEntry
from evalsite.benchmarks.agents.web.environment import action_f1, read_pick
from evalsite.benchmarks.agents.web.pages import UnreadablePage, cut_down, view
from evalsite.benchmarks.agents.web.steps import best_ranked
from evalsite.benchmarks.builtin import agentbench_web as web
from tests.support.agents.web import TASKS, WORLD, solver
from tests.support.api import error
from tests.support.needs import shared

RANKS = json.loads((WORLD / "ranks.json").read_text())["ranks"]


def write_download(folder, tasks=TASKS, ranks=RANKS):
    (folder / "test_domain").mkdir(parents=True, exist_ok=True)
    (folder / "test_domain/test_domain_0.json").write_text(json.dumps(tasks[:1]))
    (folder / "test_domain/test_domain_1.json").write_text(json.dumps(tasks[1:]))
    table = {"scores": defaultdict(dict), "ranks": defaultdict(dict, ranks)}
    (folder / web.RANKS_FILE).write_bytes(pickle.dumps(table))


def right_node(task, step):
    return task["actions"][step]["pos_candidates"][0]["backend_node_id"]


def test_a_solver_wins_and_each_failure_has_its_ending(board, api):
    api.models = {
        "solver": solver,
        "careless": lambda call: solver(call).replace("Value:", "Value: {page} extra"),
        "mute": lambda call: "Answer: " * 5000,
        "picky": lambda call: "Answer: A.",
        "last": lambda call: "Answer: F.\nAction: CLICK",
        "small": lambda call: error(400, code="context_length_exceeded"),
    }
    entry = api.entry(accept_replies=["starter-web"])  # one player writes noise
    board.configure(models=dict.fromkeys(api.models, entry), benchmarks={"starter-web": {}})
    board("run")
    results = {result["model"]: result for result in board.scores()}
    for model, score, elements, ending in [
        ("solver", 100, 100, "completed"),
        ("careless", 0, 100, "completed"),
        ("mute", 0, 0, "invalid_format"),
        ("picky", 0, 0, "invalid_action"),
        ("last", 0, 0, "invalid_action"),
        ("small", 0, 0, "context_limit"),
    ]:
        metrics = results[model]["metrics"]
        found = results[model]["score"], metrics["element_accuracy"], metrics[ending]
        assert found == (score, elements, 100), model
    # Five clicks have an F1 of 1/2, four actions of two words 2/3, and three of three words 3/4.
    expected = (5 / 2 + 4 * 2 / 3 + 3 * 3 / 4) / 12
    assert results["careless"]["metrics"]["action_f1"] == pytest.approx(100 * expected)
    assert {len(call.body["messages"]) for call in api.calls} == {5}
    (answer,) = board.answers("-m", "picky", "--id", "ferry_1")
    assert [turn["role"] for turn in answer["transcript"][4:]] == ["user", "assistant"] * 2
    assert "agentbench" not in board("scores").stdout.lower()


def test_a_download_is_scored_and_none_of_it_is_published(board, api):
    board.env["EVALSITE_DATA"] = str(shared("data"))
    tasks, ranks = copy.deepcopy((TASKS, RANKS))
    ranks["ferry_1"][right_node(tasks[0], 0)] = 10
    ranks["ferry_2"] = {right_node(tasks[0], 1): 0}
    tasks[0]["actions"][2]["cleaned_html"] = "<html><p></html>"
    write_download(board.path / "files", tasks, ranks)
    api.models = {"solver": solver}
    board.configure(
        models={"solver": api.entry()},
        benchmarks={"agentbench-web": {"folder": "files", "transcripts": "all"}},
    )
    board("run")
    result = board.score()
    assert result["counts"]["not_evaluable"] == 1
    assert [result["score"], result["metrics"]["reachable"]] == pytest.approx([100 * 10 / 11] * 2)
    answers = {answer["id"]: answer for answer in board.answers()}
    assert (answers["ferry_1"]["score"], answers["ferry_2"]["score"]) == (0, 1)
    assert not any("actions:\nNone" in c.prompt and "ferry" in c.prompt for c in api.calls)
    roles = [message["role"] for message in api.calls[0].body["messages"]]
    assert roles == ["user", "assistant"] * 3 + ["user"]

    board("build")
    site = board.path / "site"
    assert any(site in file.parents for file in board.files_containing("Mind2Web"))
    for text in ("Juniper", "Little Skerrow", "Show crossings"):
        assert not [file for file in board.files_containing(text) if site in file.parents]


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_pickle_that_names_a_callable_is_refused_and_not_run(board, api):
    trace = board.path / "it-ran"
    write_download(board.path / "files", ranks={"ferry_1": MakesAFolder(trace)})
    board.configure(models={"a": api.entry()}, benchmarks={"agentbench-web": {"folder": "files"}})
    assert "mkdir, which is not plain data" in board("run", status=2).stderr
    assert not trace.exists()
    assert not api.calls
    pickle.loads((board.path / "files" / web.RANKS_FILE).read_bytes())
    assert trace.exists()


@pytest.mark.parametrize("number", [int, np.int64, np.int32, np.float32])
@pytest.mark.parametrize("protocol", [3, 5])
def test_ranks_may_be_numpy_scalars_in_a_defaultdict(tmp_path, number, protocol):
    ranks = defaultdict(dict, step={"7": number(9), "8": number(10), "9": number(256)})
    (tmp_path / "ranks.pkl").write_bytes(pickle.dumps({"ranks": ranks}, protocol))
    assert best_ranked(tmp_path / "ranks.pkl") == {"step": {"7"}}


@pytest.mark.parametrize(
    ("entry", "download", "said"),
    [
        ({}, {}, "huggingface.co/datasets/osunlp/Mind2Web"),
        ({"folder": "."}, {}, "scores_all_data.pkl is missing"),
        ({"folder": "files"}, {"ranks": {}}, "the file of ranks lacks its step ferry_1"),
        ({"folder": "files"}, {"tasks": TASKS[:1] * 2}, "repeats the task ferry"),
        ({"folder": "files"}, {"tasks": []}, "holds no task"),
    ],
)
def test_missing_or_bad_files_stop_the_run_before_it_asks(board, api, entry, download, said):
    write_download(board.path / "files", **download)
    board.configure(models={"a": api.entry()}, benchmarks={"agentbench-web": entry})
    assert said in board("run", status=2).stderr
    assert not api.calls


def test_the_splits_are_whole_tasks_with_little_of_their_pages(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALSITE_CACHE", str(tmp_path / "cache"))
    task = copy.deepcopy(TASKS[3])
    for action in task["actions"]:
        far_away = "<div><text>far away</text></div></html>"
        action["cleaned_html"] = action["cleaned_html"].replace("</html>", far_away)
    tasks = [task | {"annotation_id": f"t{n}"} for n in range(210)]
    ranks = {f"t{n}_{step}": RANKS[f"recipes_{step}"] for n in range(210) for step in (1, 2)}
    write_download(tmp_path, tasks, ranks)
    test, dev = (
        web.Web("web", FolderEntry(folder=".", split=split), tmp_path, has_judge=False)
        for split in ("test", "dev")
    )
    questions = test.questions() + dev.questions()
    assert (len(test.questions()), len(questions)) == (2 * 177, 2 * 208)
    assert len({question.cluster for question in questions}) == 208
    assert not any("far away" in json.dumps(question.details) for question in questions)
    monkeypatch.setattr(web, "OFFICIAL_RANKS", test.checksums[0])
    assert test.part_of() is None
    monkeypatch.setattr(web, "OFFICIAL_TASKS", 210)
    assert (test.part_of().divisor, test.labels()) == (11.6, [])


def test_a_view_has_the_candidate_and_what_surrounds_it():
    items = [f"<li><text>item {n}</text></li>" for n in range(9)]
    items[4] = (
        '<li backend_node_id="c" role="Tab" title="tab" alt="http://a.example" type="hidden" '
        'aria_label="One two Unpronounceables three four five six">'
        f"<b><text>{'word ' * 30}</text></b></li>"
    )
    page = f"<html><div><ul>{''.join(items)}</ul></div><p><text>far</text></p></html>"
    html, choices = view(page, ["c", "absent"])
    opening = "<li id=0 tab one two three four five> <b>"
    before, after = ("".join(f"<li> item {n} </li> " for n in ns) for ns in ((1, 2, 3), (5, 6, 7)))
    assert html == f"<html> <ul> {before}{opening} {'word ' * 20}</b> </li> {after}</ul> </html>"
    assert choices == {"c": f"{opening} word"}


@settings(max_examples=20)
@given(st.integers())
def test_cutting_a_page_down_changes_no_view(seed):
    random, ids = Random(seed), []

    def element():
        ids.append(node := str(len(ids)))
        parts = [element() for _ in range(random.choice([0, 1, 2, 9])) if len(ids) < 200]
        parts.insert(0, random.choice(["", f"<text>{node}</text>"]))
        return f'<div backend_node_id="{node}">{"".join(parts)}</div>'

    page = f"<html>{''.join(element() for _ in range(10))}</html>"
    candidates = random.sample(ids, 10)
    assert view(cut_down(page, candidates), candidates[:5]) == view(page, candidates[:5])


def test_a_page_reads_no_other_file(tmp_path):
    (tmp_path / "own.dtd").write_text('<!ENTITY word "from the file">')
    (tmp_path / "own.txt").write_text("from the file")
    body = '<html><a backend_node_id="1"><text>see &word;</text></a></html>'
    page = f'<!DOCTYPE html SYSTEM "{(tmp_path / "own.dtd").as_uri()}">{body}'
    assert view(cut_down(page, ["1"]), ["1"]).html == "<html> <a id=0> see </a> </html>"
    for entity in (f'SYSTEM "{(tmp_path / "own.txt").as_uri()}"', '"text"'):
        with pytest.raises(UnreadablePage, match="entities"):
            view(f"<!DOCTYPE html [<!ENTITY word {entity}>]>{body}", ["1"])


@pytest.mark.parametrize(
    ("reply", "pick"),
    [
        (
            "Thought: B is wrong.\nAnswer: C.\nAction: SELECT\nValue: Pick up ",
            (2, "SELECT Pick up"),
        ),
        ("**Answer:** (b)\n**action:** click", (1, "CLICK")),
        ("Answer:\nD Action: TYPE Value: 5", (3, "TYPE 5")),
        ("Thought: it has a value: none.\nAnswer: E\nAction: CLICK\nValue:\nDone.", (4, "CLICK")),
        ("Answer: A.", (0, "")),
        ("Answer: a button", None),
        ("Answer: Book it", None),
        ("B", None),
    ],
)
def test_reading_a_pick(reply, pick):
    assert read_pick(reply) == pick


@pytest.mark.parametrize(
    ("given", "right", "f1"),
    [
        ("TYPE York New", "TYPE New York", 1),
        ("TYPE new York", "TYPE New York", 2 / 3),
        ("CLICK None", "CLICK", 2 / 3),
        ("TYPE Joe's", "TYPE Joe’s", 1),
        ("", "CLICK", 0),
    ],
)
def test_action_f1(given, right, f1):
    assert action_f1(given, right) == f1
