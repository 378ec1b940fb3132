"""A Hugging Face data set in place of a file, against a stand-in for the Hub on loopback."""

import hashlib
import json
import re
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

from evalsite.datasets.hub_layout import files_of_split
from evalsite.errors import EvalsiteError
from tests.support.tables import as_parquet

COMMIT = "c0ffee" + "0" * 34
HEADER = ["question", "choices", "answer"]
FILES = {
    f"hard/{split}-0000{n}-of-00002.parquet": as_parquet(
        [HEADER, *([f"{split} {n}.{m}?", {"text": ["no", "yes"]}, 1 - n] for m in range(2))]
    )
    for split in ("test", "train")
    for n in range(2)
}
CARD = [
    {
        "config_name": subset,
        "data_files": [{"split": s, "path": f"{subset}/{s}-*"} for s in ("train", "test")],
    }
    for subset in ("easy", "hard")
]
ENTRY = {"kind": "choice", "dataset": "org/quiz", "revision": COMMIT, "subset": "hard"}
ENTRY |= {"columns": {"options": "choices.text"}, "first_index": 0}


def converted(*splits, subset="all"):
    """The files of the branch refs/convert/parquet."""
    return [f"{subset}/{split}/0000.parquet" for split in splits]


ANLI = converted("dev_r1", "test_r1", "test_r2", "train_r1")
MMLU = converted("auxiliary_train", "dev", "test", "train", "validation")


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = unquote(urlsplit(self.path).path)
        self.server.paths.append(path)
        found = re.fullmatch(r"(?:/api)?/datasets/org/(\w+)/\w+/(\w+)(?:/(.+))?", path)
        name, commit, file = found.groups() if found else ("unknown", None, None)
        files = {"quiz.py": b""} if name == "script" else FILES
        if name == "unknown":
            return self.answer(401, b"", {"X-Error-Code": "RepoNotFound"})
        if commit != COMMIT:
            return self.answer(404, b"", {"X-Error-Code": "RevisionNotFound"})
        if file is None:
            size = 10**9 if name == "huge" else 1
            siblings = [{"rfilename": f, "size": len(bytes) * size} for f, bytes in files.items()]
            listing = {"id": f"org/{name}", "siblings": siblings, "cardData": {"configs": CARD}}
            return self.answer(200, json.dumps(listing).encode(), {})
        if name == "gated":
            return self.answer(401, b"", {"X-Error-Code": "GatedRepo"})
        etag = hashlib.sha1(files[file]).hexdigest()
        return self.answer(200, files[file], {"X-Repo-Commit": commit, "ETag": etag})

    do_GET = do_HEAD

    def answer(self, status, content, headers):
        self.send_response(status)
        for header in (headers | {"Content-Length": len(content)}).items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(board, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.paths = []
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    board.env = {name: value for name, value in board.env.items() if not name.startswith("HF_")}
    board.env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
    board.env |= {"HF_HOME": str(tmp_path / "hf"), "HF_HUB_DISABLE_TELEMETRY": "1"}
    yield server
    server.shutdown()
    server.server_close()


def test_a_data_set_is_fetched_once_and_named_on_the_site(board, api, hub):
    api.models["a"] = lambda call: "Answer: B"
    site = {"languages": ["en"]}
    board.configure(site=site, models={"a": api.entry()}, benchmarks={"quiz": ENTRY})
    assert "not downloaded yet. Run `evalsite prepare`" in board("doctor", status=1).stdout
    assert hub.paths == []
    board("prepare", "quiz")
    assert not any("train" in path for path in hub.paths)
    hub.paths.clear()
    board("run")
    assert [answer["score"] for answer in board.answers()] == [1, 1, 0, 0]
    board("build")
    (page,) = board.built("methodology/index.html")
    assert f"data set org/quiz@{COMMIT} / hard" in page.read_text()
    (published,) = board.built("data/board.json")
    assert json.loads(published.read_text())["benchmarks"][0]["settings"] == ENTRY
    board("verify", "site/public")

    board.write_rows("pool.jsonl", [{"question": "New?", "options": ["a", "b"], "answer": "A"}])
    advice = board("refresh", "quiz", "--pool", "pool.jsonl", "--retire", "0.25").stdout
    outdated = re.findall(r"and remove (\w+)", advice)
    entry = {key: value for key, value in ENTRY.items() if key not in outdated}
    board.configure(benchmarks={"quiz": entry | tomllib.loads(re.search("file = .*", advice)[0])})
    assert len(board("prompts").stdout.splitlines()) == 4
    assert hub.paths == []


def test_examples_come_from_another_split(board, api, hub):
    api.models["a"] = lambda call: "Answer: B"
    entry = ENTRY | {"examples_split": "train", "shots": 3, "template": "{question} {options}"}
    board.configure(models={"a": api.entry()}, benchmarks={"quiz": entry})
    assert "3-shot" in board("run").stdout
    sent = [message["content"].split("?")[0] for message in api.calls[-1].body["messages"]]
    assert sent[:-1] == [
        *("train 0.0", "Answer: B", "train 0.1", "Answer: B", "train 1.0", "Answer: A")
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"dataset": "org/gated"}, "org/gated is gated. Ask for access"),
        ({"dataset": "org/unknown"}, "Correct the name, or for a private one log in"),
        ({"dataset": "org/script"}, "only a loading script, which evalsite never runs"),
        ({"dataset": "org/huge"}, "larger than the limit of 500 MB"),
        ({"revision": "b" * 40}, "has no commit bbb"),
        ({"revision": "main"}, "`hf datasets info org/quiz --expand sha` prints its newest"),
        ({"examples_split": "train"}, "as in shots = 5"),
        ({"dataset": "../quiz"}, 'such as "org/name"'),
    ],
)
def test_what_cannot_be_had_is_explained(board, hub, keys, message):
    board.configure(benchmarks={"quiz": ENTRY | keys})
    assert message in board("preview", status=2).stderr


def test_offline_before_the_first_download(board, hub):
    board.env["HF_HUB_OFFLINE"] = "1"
    board.configure(benchmarks={"quiz": ENTRY})
    assert "HF_HUB_OFFLINE is set" in board("preview", status=2).stderr


@pytest.mark.parametrize(
    ("files", "card", "subset", "split", "chosen"),
    [
        ("README.md dataset_infos.json .hidden/a.csv all.csv", [], None, None, "all.csv"),
        ("train.csv test.jsonl.gz latest.csv", [], None, None, "test.jsonl.gz"),
        ("my_dev.csv test.csv", [], None, "validation", "my_dev.csv"),
        ("data/test/a.json data/train/b.json", [], None, "train", "data/train/b.json"),
        (
            "data/mini-00000-of-00001.parquet x.csv",
            [],
            None,
            None,
            "data/mini-00000-of-00001.parquet",
        ),
        ("en/test/0000.parquet zh/test/0000.parquet", [], "zh", None, "zh/test/0000.parquet"),
        ("test.csv test.parquet", [], None, None, "test.parquet"),
        ("a.csv b.csv c/a.csv", [{"data_files": "*.csv"}], None, None, "a.csv b.csv"),
        ("a.csv c/d/a.csv", [{"data_files": ["c/**/*.csv"]}], None, None, "c/d/a.csv"),
        ("test.csv en/test.csv en/train.csv", [{"data_dir": "en"}], None, None, "en/test.csv"),
        (
            "a.csv b.csv",
            [{"config_name": n, "data_files": f"{n}.csv", "default": n == "b"} for n in "ab"],
            *(None, None, "b.csv"),
        ),
    ],
)
def test_the_usual_layouts(files, card, subset, split, chosen):
    assert files_of_split("org/quiz", files.split(), card, subset, split) == chosen.split()


@pytest.mark.parametrize(
    ("files", "card", "subset", "split", "message"),
    [
        (FILES, CARD, None, None, "several subsets. Set `subset`: easy, hard"),
        (FILES, CARD, "hrad", None, "no subset 'hrad'. Did you mean 'hard'"),
        (FILES, CARD, "hard", "tset", "no split 'tset'. Did you mean 'test'"),
        (FILES, CARD, "easy", None, "no CSV, JSON, xlsx or Parquet file for the split 'test'"),
        (["train.csv", "dev.csv"], [], None, None, "Set `split`: dev, train"),
        (ANLI, [], None, None, "Set `split`: dev_r1, test_r1, test_r2, train_r1"),
        (ANLI, [], None, "test", "no split 'test'.*test_r"),
        (converted("easy", "hard"), [], None, None, "Set `split`: easy, hard"),
        (converted("dev", "val"), [], None, "validation", "no split 'validation'"),
        (converted("partial-test"), [], None, None, "converted only a part of the split 'test'"),
        (
            ["dataset_dict.json", "test/data-00000-of-00001.arrow", "test/state.json"],
            *([], None, None, "only Arrow files.*refs/convert/parquet"),
        ),
        (["quiz.py", "data.zip", "metadata.json"], [], None, None, "only a loading script"),
        (["quiz.py", "a.tar.gz", "data/info.json"], [], None, None, "only a loading script"),
        (["all.zip"], [], None, None, "no CSV, JSON, xlsx or Parquet file"),
    ],
)
def test_a_layout_that_leaves_a_choice(files, card, subset, split, message):
    with pytest.raises(EvalsiteError, match=message):
        files_of_split("org/quiz", files, card, subset, split)


@pytest.mark.parametrize(
    ("files", "split", "chosen"),
    [
        *((MMLU, split, converted(split)) for split in ("dev", "validation", "train")),
        (MMLU, None, converted("test")),
        (ANLI, "test_r1", converted("test_r1")),
        (converted("easy", "hard"), "hard", converted("hard")),
        (converted("test", "testmini"), "testmini", converted("testmini")),
        *((converted("val", "train"), name, converted("val")) for name in ("val", "validation")),
        (converted("a-part0", "a-part1", "b"), "a", converted("a-part0", "a-part1")),
        (
            ["a/quiz-test_r1.parquet", "a/quiz-test_r2.parquet"],
            "test_r2",
            ["a/quiz-test_r2.parquet"],
        ),
        (["dev/a_dev.csv", "val/a_val.csv"], "val", ["val/a_val.csv"]),
        (["a_dev.csv", "b_dev.csv", "a_val.csv"], "dev", ["a_dev.csv", "b_dev.csv"]),
        (["dev.csv", "validation.csv"], "validation", ["validation.csv"]),
        (["auxiliary_train/a.csv", "train/a.csv"], "train", ["train/a.csv"]),
        (["easy.csv", "hard.csv"], "hard", ["hard.csv"]),
        (["test.csv", "testmini.csv"], "testmini", ["testmini.csv"]),
        (["a_test.csv", "b_test.csv", "train.csv"], None, ["a_test.csv", "b_test.csv"]),
        (["test.jsonl", "test2.jsonl"], None, ["test.jsonl", "test2.jsonl"]),
        (["eval.csv", "train.csv"], None, ["eval.csv"]),
        (["quiz.py", "metadata.json", "rows.csv"], None, ["rows.csv"]),
        (["a.png", "metadata.csv"], None, ["metadata.csv"]),
    ],
)
def test_a_split_goes_by_its_own_name(files, split, chosen):
    assert files_of_split("org/quiz", files, [], None, split) == chosen


def test_the_converted_branch_may_have_the_main_ones_card():
    files = converted("test", subset="easy") + converted("test", "train", subset="hard")
    assert files_of_split("org/quiz", files, CARD, "hard", None) == ["hard/test/0000.parquet"]
