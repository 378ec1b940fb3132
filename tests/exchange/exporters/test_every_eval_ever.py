import hashlib
import json

import pytest

from tests.support.boards.export_board import copied, rough_board, varied_board
from tests.support.cli import BoardFolder
from tests.support.data.eee_schema import validators

BOARDS = {"varied": varied_board, "rough": rough_board}
NUMBERS = [
    *("score", "low", "high", "complete", "rank_best", "rank_worst", "tier", "scale", "repeats"),
    *("worst_possible", "best_possible", "categories", "groups", "breakdowns", "metrics"),
    *("intervals", "outcomes", "calibration", "counts"),
]


@pytest.fixture
def original(request, tmp_path, tmp_path_factory):
    made = BOARDS[request.param](tmp_path_factory.getbasetemp())
    return copied(made, BoardFolder(tmp_path / "original"))


def records_in(folder):
    for file in sorted(folder.glob("data/*/*/*/*.json")):
        record = json.loads(file.read_text())
        pointer = record.get("detailed_evaluation_results")
        lines = (folder / pointer["file_path"]).read_text().splitlines() if pointer else []
        yield record, list(map(json.loads, lines))


def close_to(value):
    """Sums of floats differ in their last digits with the order of the questions."""
    if isinstance(value, dict):
        return {key: close_to(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(close_to, value))
    return pytest.approx(value, abs=1e-8) if isinstance(value, float) else value


def assert_valid_under_the_projects_own_schema(folder):
    of_record, of_item = validators()
    found = list(records_in(folder))
    assert len(found) >= 3
    for record, items in found:
        of_record.validate(record)
        assert record["schema_version"] == of_record.schema["version"]
        assert len(items) == record["detailed_evaluation_results"]["total_rows"] > 0
        for item in items:
            of_item.validate(item)
            assert item["evaluation_id"] == record["evaluation_id"]
    assert not of_item.is_valid(items[0] | {"evaluation": {}})


@pytest.mark.parametrize("original", BOARDS, indirect=True)
@pytest.mark.parametrize("flags", [(), ["--include-withheld"]])
def test_an_export_is_valid_and_importing_it_gives_the_same_numbers(original, board, flags):
    original("export", "--format", "eee", *flags)
    assert_valid_under_the_projects_own_schema(original.path / "exports/eee")
    board.configure(site={})
    board("import", original.path / "exports/eee")
    if not flags:  # ranks are among the public models
        original.query(
            "DELETE FROM run WHERE model IN (SELECT hash FROM model WHERE id = 'unreleased')"
        )
    wanted = {(r["model"], f"evalsite/{r['benchmark']}"): r for r in original.scores()}
    found = {(r["model"], r["benchmark"]): r for r in board.scores()}
    assert found.keys() == wanted.keys()
    for key, result in wanted.items():
        # A failed request that was counted wrong comes back as a wrong answer.
        result["counts"]["model_error"] -= result["counted_wrong"]
        assert {n: found[key][n] for n in NUMBERS} == {n: close_to(result[n]) for n in NUMBERS}, key
    assert {result["complete"] for result in found.values()} == {True, False}
    assert len({(r["benchmark"], r["protocol"]) for r in found.values()}) == len(
        {benchmark for _, benchmark in found}
    )


@pytest.mark.parametrize("original", ["varied"], indirect=True)
def test_transcripts_come_back_and_an_import_is_exported_under_its_tool(original, board, tmp_path):
    def answers(folder):
        rows = folder.answers()
        for row in rows:
            row["benchmark"] = row["benchmark"].removeprefix("evalsite/")
            del row["latency"]  # an item has one time, for all its replies
        return {(r["model"], r["benchmark"], r["id"], r["repeat"]): r for r in rows}

    original("export", "--format", "eee", "--include-withheld")
    board.configure(site={})
    board("import", original.path / "exports/eee")
    graded = {key: row for key, row in answers(original).items() if row["score"] is not None}
    assert max(len(row["transcript"]) for row in graded.values()) > 4
    assert {key: row for key, row in answers(board).items() if key in graded} == graded

    kept_back = board.query("SELECT DISTINCT benchmark FROM questions WHERE withheld ORDER BY 1")
    assert kept_back == [("evalsite/hazards",), ("evalsite/held-out",)]
    runs = board.query("SELECT count(*) FROM runs")
    board("import", original.path / "exports/eee")
    assert board.query("SELECT count(*) FROM runs") == runs
    board("export", "--format", "eee", "-b", "evalsite/facts")
    third = BoardFolder(tmp_path / "third")
    third.configure(site={})
    third("import", board.path / "exports/eee")
    assert [(r["benchmark"], r["score"]) for r in third.scores()] == [
        ("evalsite/facts", r["score"]) for r in original.scores("-b", "facts")
    ]


@pytest.mark.parametrize("original", ["rough"], indirect=True)
def test_unscored_items_join_no_result_and_an_incomplete_score_says_so(original):
    original("export", "--format", "eee")
    found = {r["model_info"]["name"]: (r, i) for r, i in records_in(original.path / "exports/eee")}
    record, items = found["stalls"]
    unscored = [item for item in items if "evaluation_result_id" not in item]
    assert {item["sample_id"]: item["metadata"]["status"] for item in unscored} == {
        "q2": "model_error",
        "q7": "not_evaluable",
    }
    assert all(item["error"] for item in unscored)
    partial, whole = (found[name][0]["evaluation_results"][0] for name in ("stalls", "slips"))
    assert partial["metric_config"]["metric_name"] == "partial_score"
    assert partial["score_details"]["details"]["complete"] == "false"
    # Easy weighs 1 with 5 of 6 right, and hard and odd together 3, with 1 of 2 each.
    assert whole["score_details"]["score"] == pytest.approx((5 / 6 + 3 * 0.5) / 4)
    assert record["eval_library"]["name"] == "evalsite"


@pytest.mark.parametrize("original", ["rough"], indirect=True)
def test_a_composite_is_a_record_without_items(original, board):
    text = {"measures": "Both.", "grading": "By rule.", "formula": "The mean."}
    whole = {"name": "suite", "title": "Suite", "parts": 1, "parts_noun": "parts"}
    part_of = json.dumps(whole | {"divisor": 20, "methodology": text})
    original.query(
        f"UPDATE run SET description = json_set(description, '$.part_of', json('{part_of}'))"
    )
    original("export", "--format", "eee", "-b", "suite", "-m", "slips")
    ((record, rows),) = records_in(original.path / "exports/eee")
    validators()[0].validate(record)
    board.configure(site={})
    board("import", original.path / "exports/eee")
    wanted = original.score("-b", "suite", "-m", "slips")["score"]
    assert (board.score()["score"], board.score()["origin"], rows) == (wanted, "reported", [])
    assert wanted == pytest.approx(100 * (5 / 6 + 3 * 0.5) / 4 / 20)


@pytest.mark.parametrize("model", ["a/../../../b", "data/CON", "..", "lab/" + "名" * 90])
def test_any_name_gives_a_folder_of_the_right_depth(board, model):
    write_record(board, [result(name="data")], items(name="data"), model_info={"id": model})
    board("import", "records", "-m", model)
    board("export", "--format", "eee")
    ((record, rows),) = records_in(board.path / "exports/eee")
    folders = record["detailed_evaluation_results"]["file_path"].split("/")[1:-1]
    assert (record["model_info"]["name"], len(rows), len(folders)) == (model, 4, 3)
    assert not {"..", "data", "CON"} & {*folders}


def result(id="acc", score=0.75, name="quiz", samples=4, **config):
    return {
        "evaluation_result_id": id,
        "evaluation_name": name,
        "source_data": {"dataset_name": name.split("/")[0], "source_type": "other"},
        "metric_config": {"lower_is_better": False, "metric_name": id.split(":")[0]} | config,
        "score_details": {"score": score, "uncertainty": {"num_samples": samples}},
    }


def items(id="acc", scores=(1, 1, 0, 1), name="quiz"):
    return [
        {
            "schema_version": "0.3.0",
            "evaluation_id": "quiz/lab/model/1",
            "model_id": "lab/model",
            "evaluation_name": name,
            "evaluation_result_id": id,
            "sample_id": f"s{n}",
            "interaction_type": "single_turn",
            "input": {"raw": f"Question {n}?", "reference": ["yes"]},
            "output": {"raw": [f"Reply {n}."]},
            "answer_attribution": [],
            "evaluation": {"score": score, "is_correct": score == 1},
        }
        for n, score in enumerate(scores)
    ]


def write_record(board, results, rows=None, library="lm_eval", pointer=None, **keys):
    record = {
        "schema_version": "0.3.0",
        "evaluation_id": "quiz/lab/model/1",
        "retrieved_timestamp": "1770000000.5",
        "source_metadata": {
            "source_type": "evaluation_run",
            "source_organization_name": "Example Lab",
            "evaluator_relationship": "third_party",
        },
        "eval_library": {"name": library, "version": "1.2"},
        "model_info": {
            "name": "lab/model",
            "id": "lab/model",
            "additional_details": {"model_args": "base_url=http://inside.example:81/v1"},
        },
        "evaluation_results": results,
    }
    if rows is not None:
        file = board.write_rows("records/one_samples.jsonl", rows)
        record["detailed_evaluation_results"] = {
            "format": "jsonl",
            "file_path": "data/quiz/lab/model/one_samples.jsonl",
            "hash_algorithm": "sha256",
            "checksum": hashlib.sha256(file.read_bytes()).hexdigest(),
            "total_rows": len(rows),
        } | (pointer or {})
    board.configure(site={})
    board.write("records/one.json", json.dumps({k: v for k, v in (record | keys).items() if v}))


def test_several_results_become_tasks_with_a_score_and_metrics(board):
    results = [result("bleu", 0.31), result(), result("acc:loose", 1.0, "quiz/loose")]
    results += [result("rating", 7.5, "essay", 2, min_score=1, max_score=10)]
    rows = items("bleu", (0, 0, 0, 0)) + items() + items("acc:loose", (1, 1, 1, 1), "quiz/loose")
    write_record(board, results, rows + items("rating", (6, 9), "essay"))
    board("import", "records")
    found = {each["benchmark"]: each for each in board.scores()}
    quiz, essay = found["lm-eval/quiz"], found["lm-eval/essay"]
    assert (quiz["model"], quiz["origin"], quiz["score"]) == ("lab/model", "imported", 75)
    assert (quiz["metrics"], quiz["complete"]) == ({"acc:loose": 100}, True)
    assert (essay["score"], essay["scale"]) == (7.5, {"low": 1, "high": 10, "factor": 1})
    assert [turn["content"] for turn in board.answers("-b", "lm-eval/quiz")[2]["transcript"]] == [
        "Question 2?",
        "Reply 2.",
    ]
    assert [file.name for file in board.files_containing("inside.example")] == ["one.json"]
    assert "not the mean of its items" in board("import", "records", "--metric", "bleu").stderr
    assert [r["score"] for r in board.scores() if r["origin"] == "reported"] == [31]


def test_an_agents_items_keep_their_turns_and_a_failed_one_has_no_score(board):
    call = {"id": "1", "name": "bash", "arguments": {"cmd": "ls"}}
    said = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "List it."},
        {"role": "assistant", "content": None, "tool_calls": [call], "reasoning_trace": "Hm."},
        {"role": "tool", "content": "a.txt"},
        {"role": "assistant", "content": "One file."},
    ]
    rows = [
        row | {"interaction_type": "agentic", "output": None, "messages": said}
        for epoch in "12"
        for item in items("match:accuracy", (1, 0))
        for row in [item | {"metadata": {"epoch": epoch}}]
    ]
    rows[2] |= {
        "error": "Sandbox died\nTraceback in /home/ada/run.py",
        "evaluation_result_id": None,
    }
    rows[3] |= {"evaluation_result_id": None}
    model = {"name": "hf/lab/model", "id": "lab/model"}
    write_record(board, [result("match:accuracy", 0.5)], rows, "inspect_ai", model_info=model)
    board("import", "records/one.json")
    found = board.score()
    assert (found["benchmark"], found["model"], found["repeats"]) == (
        "inspect/quiz",
        "lab/model",
        2,
    )
    assert (found["complete"], found["counts"]["questions"]) == (False, 2)
    answers = board.answers()
    assert [(row["status"], row["score"], row["error"]) for row in answers] == [
        ("ok", 1, None),
        ("harness_error", None, "Sandbox died"),
        ("ok", 0, None),
        ("pending", None, None),
    ]
    assert answers[0]["transcript"][2]["tool_calls"] == [call | {"arguments": '{"cmd": "ls"}'}]
    assert [(t["role"], t["content"], t["reasoning"]) for t in answers[0]["transcript"]] == [
        ("system", "Be brief.", None),
        ("user", "List it.", None),
        ("assistant", "", "Hm."),
        ("tool", "a.txt", None),
        ("assistant", "One file.", None),
    ]


def test_fewer_items_than_the_record_counts_make_an_incomplete_result(board):
    write_record(board, [result(samples=10)], items())
    board("import", "records")
    assert (board.score()["complete"], board.score()["counts"]["pending"]) == (False, 6)


def test_a_figure_of_failed_items_is_no_score(board):
    write_record(board, [result(score=0)], [row | {"error": "Timeout"} for row in items()])
    assert "a score that counts failures" in board("import", "records", status=2).stderr


def test_a_key_among_the_options_is_dropped(board):
    rows, key = items(), "hf_" + "QwErTyUiOpLkJhGfDsAzXcVbNm9753186420"
    rows[0]["input"]["choices"] = [f"Use {key}", "Half a pair: \ud83d"]
    write_record(board, [result()], rows)
    board("import", "records")
    assert board.answers()[0]["options"] == ["Use [key removed]", "Half a pair: \ufffd"]


def test_an_older_schema_is_read(board):
    old = result(score=75, metric_unit="percent")
    del old["evaluation_result_id"], old["metric_config"]["metric_name"]
    rows = [
        {key: value for key, value in row.items() if key != "evaluation_result_id"}
        | {"sample_id": n, "input": {"raw": f"Q{n}", "reference": "yes"}, "output": {"raw": "Yes."}}
        for n, row in enumerate(items(scores=(True, True, False, True)))
    ]
    source = {"source_name": "Some Board", "source_type": "evaluation_run"}
    write_record(board, [old], rows, eval_library=None, source_metadata=source)
    board("import", "records")
    assert (board.score()["benchmark"], board.score()["score"]) == ("some-board/quiz", 75)
    assert {(row["reference"], row["reply"]) for row in board.answers()} == {("yes", "Yes.")}


def test_a_record_without_items_gives_reported_figures(board):
    write_record(
        board, [result(), result("loss", 2.5, "wiki", lower_is_better=True)], library="helm"
    )
    board("import", "records")
    assert {(r["benchmark"], r["origin"], r["score"], r["source"]) for r in board.scores()} == {
        ("helm/quiz", "reported", 75, "Example Lab"),
        ("helm/wiki", "reported", 2.5, "Example Lab"),
    }


def test_a_path_in_a_record_never_leads_out_of_its_folder(board):
    write_record(board, [result()], items(), pointer={"file_path": "../one_samples.jsonl"})
    beside = board.path / "records/one_samples.jsonl"
    outside = beside.rename(board.path / beside.name)
    assert "not beside it" in board("import", "records").stderr
    assert board.score()["origin"] == "reported"
    beside.symlink_to(outside)
    assert "leads out of its record's folder" in board("import", "records", status=2).stderr
    assert board.query("SELECT count(*) FROM answers") == [(0,)]


@pytest.mark.parametrize(
    ("pointer", "rows", "expected"),
    [
        ({"checksum": "0" * 64}, items(), "does not have the checksum"),
        ({"checksum": None, "total_rows": 5}, items(), "has 4 items, and its record says 5"),
        ({}, [row | {"input": None} for row in items()], "is damaged"),
        ({}, [row | {"evaluation": {"score": "high"}} for row in items()], "is damaged"),
    ],
)
def test_a_damaged_record_is_refused_whole(board, pointer, rows, expected):
    write_record(board, [result()], rows, pointer=pointer)
    assert expected in board("import", "records", status=2).stderr
    assert not (board.path / "results.db").exists()
