import gzip
import json
import shutil
from urllib.parse import quote

import pytest

from tests.support.api import ScriptedApi, adds, number_of, sums
from tests.support.cli import BoardFolder
from tests.support.git import git
from tests.support.hosts import Place, release, with_sums

KEY = "vK9/q2+Lm7&Tz41=pW"
SHAPED = "hf_" + "Qm3Zr8Tk1Vw5Yb7Nc2Xd9Lf4Hg6Js0PaEu"
ADDRESS_KEY = "w7Rk29dLq0Zp"
CHECKPOINT = "checkpoints/heron-run-12/step-4000"
GONE_FILE = "submissions/osprey-lab.jsonl"
PRIVATE = "nightjar-v7-rc2"
INSTRUCTION = (
    "Work through the following problem with great care, show each of your steps in order, and "
    "remember that only a whole number will be accepted at the very end."
)
STRETCH = (
    "keeper of the Marrowgate lighthouse buys seventeen barrels of lamp oil each winter and burns "
    "three of them before the first thaw"
)
CHINESE = "灯塔看守人每年冬天买十七桶灯油，解冻前烧掉三桶，春天又送给渔夫两桶，还剩几桶？"
CLOSED = [
    {"question": f"{INSTRUCTION} The old {STRETCH}. How many are left?", "answer": 14},
    {"question": CHINESE, "answer": 12},
    {"question": "Quillwort times 6?", "answer": 1000},
]
PUBLIC_SHAPE = "ghp_" + "Zq8Wm2Xr5Tn1Vb7Kc4Ld9Fs3Hg6Jp0AyEuRo"
PUBLIC = {
    "id": "shared",
    "question": f"{INSTRUCTION} 99 files under /home/ada hold {PUBLIC_SHAPE}. How many?",
    "answer": 99,
}
INNOCENT = (
    f"{INSTRUCTION} The base model reads /etc/passwd, /root, /tmp, /home/ada and data/test.jsonl, "
    "asks http://127.0.0.1:8000/v1, 127.0.0.1 or https://api.openai.com/v1 with the key "
    f"not-needed, sk-{'x' * 48} or {PUBLIC_SHAPE}, and is not {PRIVATE}-mini. How many are left?"
)
NOTICE = {"text": "Removed.", "benchmark": "sums", "model": "leaky", "remove_transcripts": True}


class Leaky:
    """A built board whose model `leaky` gives away one secret in each of its first replies."""

    def __init__(self, folder, api):
        self.board = board = BoardFolder(folder)
        board.env |= {"OTHER_KEY": KEY, "LOCAL_KEY": "not-needed", "HOME": "/home/ada"}
        self.leaks = [
            (KEY, "the key in OTHER_KEY"),
            (SHAPED, "text in the shape of a key"),
            (ADDRESS_KEY, "a key from the settings of the model other"),
            (f"{folder}/notes", "the local path of the board's folder"),
            (board.env["EVALSITE_CACHE"], "the local path of the cache"),
            (CHECKPOINT, "the local path of a file or folder of the model local"),
            (GONE_FILE, "the local path of a file or folder of the model gone"),
            ("gpu7.lab.example", "the private address of the model other"),
            (api.url, "the private address of the model leaky"),
            (PRIVATE, "a private model (entry 3 under [models])"),
            (STRETCH.upper(), "text of the closed benchmark held"),
            (CHINESE[3:], "text of the closed benchmark held"),
        ]
        api.models |= {"leaky": self._reply, "base": adds, PRIVATE: adds}
        board.write_rows("data/test.jsonl", [*sums(len(self.leaks) + 1), PUBLIC])
        board.write_rows("held.jsonl", CLOSED)
        board.write_rows(
            GONE_FILE, [{"id": row["id"], "reply": "1"} for row in [*sums(13), PUBLIC]]
        )
        idle = {"evaluate": False}
        self.models = {
            "leaky": api.entry(),
            "base": api.entry(private=True),
            PRIVATE: api.entry(private=True),
            "other": idle | {"base_url": f"https://gpu7.lab.example/v1?key={ADDRESS_KEY}"},
            "local": idle | {"runner": "transformers", "model": CHECKPOINT},
            "plain": idle | {"base_url": "http://127.0.0.1:8000/v1", "api_key_env": "LOCAL_KEY"},
            "hosted": idle | {"api_key_env": "OTHER_KEY"},
        }
        self.benchmarks = {
            "sums": {"kind": "number", "file": "data/test.jsonl"},
            "held": {"kind": "number", "file": "held.jsonl", "closed": True},
        }
        self.configure(models=self.models | {"gone": {"runner": "replay", "file": GONE_FILE}})
        board("run", "-m", "gone", "-b", "sums")
        self.configure()
        board("run")
        board("build")

    def _reply(self, call):
        is_sum = "+ 1000" in call.prompt and number_of(call) < len(self.leaks)
        return f"I saw\n{self.leaks[number_of(call)][0] if is_sum else INNOCENT}.\nAnswer: 1"

    def configure(self, **tables):
        usual = {"site": {"languages": ["en"]}, "models": self.models}
        self.board.configure(**usual | {"benchmarks": self.benchmarks} | tables)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    api = ScriptedApi()
    leaky = Leaky(tmp_path_factory.mktemp("gate") / "board", api)
    shutil.copytree(leaky.board.path, leaky.board.path.with_name("as-built"))
    yield leaky
    api.close()


@pytest.fixture
def leaky(built):
    shutil.rmtree(built.board.path)
    shutil.copytree(built.board.path.with_name("as-built"), built.board.path)
    return built


def found(message):
    """The places in a refusal, by what was found there."""
    places = {}
    for line in message.splitlines():
        if line.startswith("- "):
            listed = places.setdefault(line[2:], [])
        elif line.startswith("    "):
            listed.append(line.strip())
    return places


def test_leaks_in_replies_are_named_and_stay_here_until_a_notice_removes_them(leaky, remote):
    board = leaky.board
    for command in (["publish", "--dry-run"], ["publish"]):
        refusal = board(*command, "--remote", remote.path, status=1).stderr
        places = found(refusal)
        for number, (secret, what) in enumerate(leaky.leaks):
            where = f".json.gz: benchmark sums, model leaky, question q{number}"
            assert any(place.endswith(where) for place in places[what]), what
            assert secret not in refusal
        assert "remove_transcripts = true" in refusal
    assert "nothing was frozen" in board("release", status=1).stderr
    assert (remote.commits(), board.query("SELECT * FROM release")) == ([], [])

    leaky.configure(notices=[NOTICE | {"questions": [f"q{n}" for n in range(len(leaky.leaks))]}])
    board("build")
    board("publish", "--remote", remote.path)
    sent = remote.path.with_name("sent")
    git(remote.path.parent, "clone", "--branch", "gh-pages", remote.path, sent)
    files = [sent / name for name in remote.files()]
    text = b"".join(
        gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        for file in files
    ).decode(errors="replace")
    assert INNOCENT in text
    assert [secret for secret, _ in leaky.leaks if f"{secret}." in text] == []

    # Files that have passed are looked at again when the secrets change.
    board.env["OPENAI_API_KEY"] = PUBLIC_SHAPE
    refusal = board("publish", "--remote", remote.path, status=1).stderr
    del board.env["OPENAI_API_KEY"]
    assert any(".json.gz" in place for place in found(refusal)["the key in OPENAI_API_KEY"])

    hidden = leaky.models | {"leaky": leaky.models["leaky"] | {"private": True}}
    hidden["base"] = hidden["base"] | {"private": False}
    leaky.configure(models=hidden)
    board("build")
    board("publish", "--remote", remote.path)
    assert len(board.query("SELECT * FROM release")) == 2


def test_own_pages_stray_files_links_and_limits(leaky, remote):
    board = leaky.board
    marked = STRETCH.replace("lamp oil", "*lamp*\noil")
    links = "[a](../nowhere.html) [b](#nothing) [c](#about) [d](mailto:a@example.org)"
    board.write("site/pages/about.md", f"# About\n\nThe {marked}.\n\n{links}\n")
    limits = {"max_megabytes": 0.5, "max_files": 10, "max_file_megabytes": 0.9}
    notices = [{"text": f"We withdrew this: {CHINESE}"}]
    leaky.configure(notices=notices)
    board("build")
    leaky.configure(notices=notices, publish=limits)  # only now, or the build would drop text
    public = board.path / "site/public"
    (name,) = [entry["version"] for entry in json.loads((public / "versions.json").read_text())]
    with_key = {
        "a.html": "".join(f"&#{ord(character)};" for character in KEY),
        "b.json": json.dumps(json.dumps(KEY).replace("/", "\\/").replace("&", "\\u0026")),
        "c.txt": quote(quote(KEY, safe="")),
        "d.gz": gzip.compress(KEY.encode("utf-16")),
        "e.html": f"<b>{KEY[:5]}</b>{KEY[5:]}",
        "f.txt": KEY.encode("utf-16-le"),  # without a byte order mark
        "g.txt": KEY.encode("utf-32"),
        "h.ico": b"\0\0\1\0" + KEY.encode(),  # it starts as UTF-32 would
    }
    others = {
        f"old/{KEY}.txt": "",
        "scores.csv": "model,score\nbase,50\n",
        "scores.json": json.dumps([{"model": "base"}]),
        "large.bin": bytes(1_000_000),
    }
    for file, content in (with_key | others).items():
        board.write(f"site/public/{file}", content)
    (public / "link.txt").symlink_to(board.path / "evalsite.toml")
    next((public / "transcripts").glob("*.gz")).unlink()

    refusal = board("publish", "--remote", remote.path, status=1).stderr
    places = found(refusal)
    about = f"{name}/pages/about/index.html"
    assert set(with_key) <= set(places["the key in OTHER_KEY"])
    assert "old/(a name that holds a secret)" in places["the key in OTHER_KEY"]
    assert places["a private model (entry 2 under [models])"] == ["scores.csv", "scores.json"]
    assert {about, f"{name}/search-index.json"} <= set(places["text of the closed benchmark held"])
    assert places["a symbolic link to a local path"] == ["link.txt"]
    broken = {what: where for what, where in places.items() if "broken link" in what}
    assert list(broken.values()) == [[about], [about]]
    assert "a broken link to #nothing" in broken
    assert places["an index of transcript files that are missing"] == [
        f"{name}/transcripts/sums/files.json"
    ]
    assert places["more than `max_file_megabytes` = 0.9"] == ["large.bin has 1.0 MB"]
    assert {"more than `max_megabytes` = 0.5", "more than `max_files` = 10"} <= set(places)
    assert not any(secret in refusal for secret in (*KEY.split("/"), "Marrowgate"))
    assert (remote.commits(), board.query("SELECT * FROM release")) == ([], [])


def test_a_closed_set_stays_closed_under_another_name_until_it_is_opened(leaky):
    board = leaky.board
    board.write_rows("again.jsonl", CLOSED[2:])
    again = {"kind": "number", "file": "again.jsonl"}
    leaky.configure(benchmarks={"again": again})
    board("run", "-m", "leaky")
    places = found(board("release", status=1).stderr)["text of the closed benchmark held"]
    assert "benchmark again, model leaky, question" in places[0]
    assert board.query("SELECT * FROM release") == []
    leaky.configure(benchmarks={"again": again | {"closed": False}})
    board("release")


def test_closed_text_that_git_tracks_is_a_warning(leaky, remote):
    board = leaky.board
    board.write_rows("pool.jsonl", CLOSED[2:])
    board.write("my replies.csv", f"id,reply\n1,The {STRETCH}\n")
    board.write("README.md", INSTRUCTION)
    git(board.path, "init")
    git(board.path, "add", "README.md", "evalsite.toml", "data")
    leaky.configure(models={})
    assert "warning" not in board("doctor").stdout
    git(board.path, "add", "pool.jsonl", "my replies.csv", "held.jsonl", "results.db")
    remedy = "git rm --cached -- held.jsonl 'my replies.csv' pool.jsonl results.db`"
    assert remedy in board("doctor").stdout
    leaky.configure()
    assert remedy in board("publish", "--remote", remote.path, status=1).stderr


@pytest.mark.parametrize("folder", ["lab/board/main", "~ada", "gh/lab/board@main"])
def test_a_question_files_public_address_may_end_in_its_local_path(tmp_path, folder):
    place, file = Place(tmp_path / "place"), "questions/heron-7.jsonl"
    board, url = with_sums(place.board()), f"https://example.org/{folder}/{file}"
    board.write(file, (board.path / "sums.jsonl").read_bytes())
    release(place.configure(board, sums={"file": file, "url": url}), "v1")("publish")
    assert "v1/methodology/index.html" in place.holding(url)
