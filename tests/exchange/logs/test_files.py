"""What an import makes of a folder's files: pointers, gzipped logs, and what no reader knows."""

import gzip
import json
import shutil

import pytest

from evalsite.errors import EvalsiteError
from evalsite.exchange.logs import files
from tests.support.data.peer_logs import LOGS, copied, only

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4096\n"
GOOD = LOGS / "inspect" / "sums-good.eval"


def gzip_all(folder):
    for file in [file for file in folder.rglob("*") if file.is_file()]:
        file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()


@pytest.fixture
def logs(board):
    """Copies a tool's log into a folder of its own."""

    def copy(name):
        if name == "eee":
            board("import", GOOD, "--db", "first.db")
            board("export", "--format", "eee", "--db", "first.db")
            return board.path / "exports"
        if name == "inspect":
            return board.write("inspect/sums.eval", GOOD.read_bytes()).parent
        return copied(LOGS / name, board)

    return copy


@pytest.mark.parametrize(
    ("log", "pattern"),
    [
        ("lm-eval/shaky", "results_*"),
        ("lm-eval/shaky", "samples_*"),
        ("evalscope/repeats", "reports/*/*"),
        ("evalscope/repeats", "reviews/*/*"),
        ("evalscope/repeats", "predictions/*/*"),
        ("evalscope/repeats", "configs/*"),
        ("inspect", "*.eval"),
        ("eee", "**/data/**/*.json"),
        ("eee", "**/*.jsonl"),
    ],
)
def test_a_pointer_is_called_a_pointer_wherever_it_stands(board, logs, log, pattern):
    (file := only(folder := logs(log), pattern)).write_text(POINTER)
    said = board("import", folder, status=2).stderr
    assert said.count(f"{file.name} is a Git LFS pointer") == 1 and "git lfs pull" in said
    assert "damaged" not in said


def test_one_tasks_pointer_does_not_cost_the_other_tasks(board, logs):
    only(folder := logs("lm-eval/small"), "samples_colours*").write_text(POINTER)
    assert "Git LFS pointer" in board("import", folder, status=1).stderr
    assert board.score()["benchmark"] == "lm-eval/last_word"


@pytest.mark.parametrize("log", ["lm-eval/shaky", "evalscope/repeats", "inspect", "eee"])
def test_a_gzipped_log_is_the_same_log(board, logs, log):
    board("import", folder := logs(log))
    gzip_all(folder)
    done = board("import", folder)
    assert done.stdout.startswith("Unchanged") and (done.stdout.count("\n"), done.stderr) == (1, "")
    assert board.score()["origin"] == "imported"


def test_a_gzipped_file_that_is_cut_off_is_refused(board, logs):
    gzip_all(folder := logs("lm-eval/shaky"))
    (file := only(folder, "samples_*")).write_bytes(file.read_bytes()[:-30])
    assert "gzip file that is cut off" in board("import", folder, status=2).stderr


def test_what_a_gzipped_file_unpacks_to_is_bounded(tmp_path, monkeypatch):
    (file := tmp_path / "results.json.gz").write_bytes(gzip.compress(b" " * 10**6))
    monkeypatch.setattr(files, "LARGEST_PIECE", 10**5)
    with pytest.raises(EvalsiteError, match="in one piece"):
        files.read_json(file)


def test_no_file_that_looks_like_a_log_is_skipped_in_silence(board, logs):
    folder = logs("lm-eval/shaky")
    shutil.copy(only(folder, "samples_*"), folder / "samples_sums_2020-01-01T00-00-00.0.jsonl")
    (folder / "results_empty.json").touch()
    (folder / "summary.json").write_text(json.dumps({"mode": "own", "results": {"acc": 0.5}}))
    (folder / "older.tar.gz").write_bytes(gzip.compress(bytes(512)))
    (folder / "tokenizer.json").write_text(json.dumps({"vocab": {"a": 0}}))
    warnings = board("import", folder).stderr.splitlines()
    assert sorted(line.rpartition("/")[2].partition(",")[0] for line in warnings) == [
        "older.tar.gz: it is an archive. Unpack it if it holds logs.",
        "results_empty.json: it is empty.",
        "samples_sums_2020-01-01T00-00-00.0.jsonl: it holds answers",
        "summary.json: it looks like results",
    ]
    assert board.score()["complete"]


def test_files_that_cannot_be_read_do_not_block_their_folder(board, logs):
    folder = logs("inspect")
    (folder / "cut.eval").write_bytes(b"PK\x03")
    (folder / "gone.json").symlink_to("nowhere")
    said = board("import", folder, board.write("scores.csv", "a,b\n1,2\n"), status=1).stderr
    assert "cut.eval is damaged" in said and "a link to a file that is not there" in said
    assert "scores.csv is no table of scores" in said
    assert board.score()["complete"]
