"""A sample of NaturalCodeBench. tests/tools/naturalcodebench.py runs all of it."""

import json

import pytest

from tests.support.data.naturalcodebench import recorded_replies
from tests.support.needs import program, shared


@pytest.fixture
def ncb(board):
    program("bwrap")
    board.env["EVALSITE_DATA"] = str(shared("data"))
    board.use_prepared_environments()

    def set_up(replies, **entry):
        file = board.write_rows("replies.jsonl", replies)
        board.configure(
            models={"a": {"runner": "replay", "file": file}}, benchmarks={"naturalcodebench": entry}
        )
        return board

    return set_up


def references():
    return [
        {"id": f"{language}-{natural}-{row['_id']}", "reply": row["reference_solution"]}
        for language in ("python", "java")
        for natural in ("en", "zh")
        for file in [shared(f"data/naturalcodebench/problems/ncb_{language}_{natural}.jsonl")]
        for row in map(json.loads, file.read_text().splitlines())
    ]


def test_a_sample_of_gpt4s_recorded_replies(ncb):
    board = ncb(recorded_replies("gpt4"), sample=12)
    board.skip_unless_ready()
    board("run")
    assert {
        answer["id"]: answer["label"] for answer in board.answers() if answer["score"] != 1
    } == {
        "python-zh-140": "failed_test",
        "java-zh-141": None,  # it lacks its fixture files
        "python-en-141": "failed_test",
        "python-en-167": "exception",
        "java-en-188": "compile_error",
    }
    result = board.score()
    assert list(result["categories"]) == ["python-zh", "java-zh", "python-en", "java-en"]
    assert result["score"] == pytest.approx(sum(result["categories"].values()) / 4)
    assert result["metrics"] == {"pass@1": pytest.approx(result["score"])}
    assert "Software Engineering" in result["breakdowns"]["domain"]


def test_a_missing_jdk_is_no_score(ncb):
    board = ncb(references(), sample=2, categories=["java-en"])
    board.write("bin/empty", "")
    (board.path / "bin/bwrap").symlink_to(program("bwrap"))
    board.env |= {"PATH": str(board.path / "bin"), "JAVA_HOME": ""}
    assert "JDK" in board("run", status=1).stderr
    result = board.score()
    assert (result["score"], result["counts"]["harness_error"]) == (None, 2)


def test_an_unprepared_environment_points_to_prepare(ncb, tmp_path):
    board = ncb(references(), sample=1, categories=["python-en"])
    board.env["EVALSITE_CACHE"] = str(tmp_path / "empty")
    assert "evalsite prepare" in board("run", status=1).stderr
    assert "evalsite prepare" in board("doctor", status=1).stdout


def test_a_folder_that_is_not_the_official_fixtures_is_refused(ncb):
    board = ncb(references(), fixtures="data")
    assert "python_en/input_files" in board("run", status=2).stderr
