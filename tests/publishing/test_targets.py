"""Targets, releases that only they hold, the feed, size limits and kills, on one small board."""

import json
import random
import shutil
import signal
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from xml.etree import ElementTree

import pytest
from filelock import FileLock

from evalsite.publishing.upload.file_plan import in_order_of_time
from evalsite.site.root.release_summary import ReleaseSummary
from tests.support.cli import BoardFolder
from tests.support.faults.killed import run_killed
from tests.support.folders import contents_of
from tests.support.git import BareRepository, git

ATOM = {"": "http://www.w3.org/2005/Atom"}
DIRECTORY = {"target": "directory", "path": "../www"}
ANSWERS = {"old": 0, "strong": 12, "weak<&>": 1}  # how many of 12 each gets right


def configure(board, models=("strong", "weak<&>"), private=(), url=None, **publish):
    board.configure(
        site={"languages": ["en"], **({"url": url} if url else {})},
        models={
            name: {"runner": "replay", "file": f"{ANSWERS[name]}.jsonl", "private": name in private}
            for name in models
        },
        benchmarks={"sums": {"kind": "number", "file": "sums.jsonl"}},
        publish=publish,
    )


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """`first` has published v1. In `ran` other models have run since, and `built` has a draft."""
    top = tmp_path_factory.mktemp("stages")
    (top / "first").mkdir()
    board = BoardFolder(top / "first/board")
    board.write_rows(
        "sums.jsonl", [{"id": n, "question": f"What is {n} + 0?", "answer": n} for n in range(12)]
    )
    for right in ANSWERS.values():
        noise = random.Random(right).randbytes(3000).hex()
        board.write_rows(
            f"{right}.jsonl",
            [{"id": n, "reply": f"{noise}\nAnswer: {n if n < right else 99}"} for n in range(12)],
        )
    board.write("../www/CNAME", "example.org")
    configure(board, ["old"], **DIRECTORY)
    for command in (["run"], ["release", "v1"], ["build"], ["publish"]):
        board(*command)
    shutil.copytree(top / "first", top / "ran")
    board = BoardFolder(top / "ran/board")
    configure(board, **DIRECTORY)
    board("run")
    shutil.copytree(top / "ran", top / "built")
    BoardFolder(top / "built/board")("build")
    return top


def at(stage, folder):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(stage, folder, ignore=shutil.ignore_patterns("projects"))
    return BoardFolder(folder / "board"), folder / "board/site/public", folder / "www"


def versions(site):
    return [each["version"] for each in json.loads(site["versions.json"])]


def entries(site):
    return ElementTree.fromstring(site["feed.xml"]).findall("entry", ATOM)


def clone(remote, folder):
    shutil.rmtree(folder, ignore_errors=True)
    git(remote.path, "clone", "-b", "gh-pages", remote.path, folder)
    shutil.rmtree(folder / ".git")
    return contents_of(folder)


def test_the_feed_announces_each_release_under_a_lasting_id(stages):
    site = contents_of(stages / "built/board/site/public")
    draft, _ = versions(site)
    new, old = entries(site)
    assert new.findtext("summary", namespaces=ATOM).endswith(
        "strong leads. Models that came: strong, weak<&>. Models that went: old."
    )
    assert new.findtext("updated", namespaces=ATOM) == f"{draft}T00:00:00Z"
    assert new.find("link", ATOM).get("href") == f"./{draft}/"
    (before,) = entries(contents_of(stages / "first/www"))
    ids = [entry.findtext("id", namespaces=ATOM) for entry in (before, old, new)]
    assert ids[0] == ids[1] != ids[2]
    assert b'href="../../feed.xml"' in site["v1/methodology/index.html"]
    assert b'"v1"' in site["older.css"] and draft.encode() not in site["older.css"]


def test_sites_are_trimmed_by_the_rule_and_only_our_files_leave_a_target(stages, tmp_path, remote):
    board, public, www = at(stages / "built", tmp_path / "work")
    full = contents_of(public)
    draft, _ = versions(full)

    def publish_twice():
        configure(board, **DIRECTORY)
        board("publish")
        configure(board, remote=remote.path)
        board("publish")

    def browsable():
        index = public.glob("*/transcripts/sums/files.json")
        return {file.parts[-4]: list(json.loads(file.read_text())["files"]) for file in index}

    theirs = {"CNAME": b"example.org", "v1/note": b"a", f"transcripts/{'0' * 32}.json.gz": b"b"}
    for path, content in theirs.items():
        board.write(www / path, content)
    git(www, "init", "-b", "gh-pages")
    git(www, "add", ".")
    git(www, "commit", "-m", "Add a site")
    git(www, "push", remote.path, "gh-pages")
    shutil.rmtree(www / ".git")

    configure(board, max_megabytes=(sum(map(len, full.values())) - 1) / 1e6)
    assert "v1 leaves out its browsable transcripts" in board("build").stderr
    assert browsable() == {draft: ["strong", "weak<&>"]}
    assert "keeps only examples" in (public / "v1/transcripts/index.html").read_text()

    limit = len(contents_of(public)) - 1
    configure(board, max_files=limit)
    assert "below place 1" in board("build").stderr
    thin = contents_of(public)
    assert (browsable(), len(thin)) == ({draft: ["strong"]}, limit)
    assert b"down to place 1" in thin[f"{draft}/transcripts/sums/all/index.html"]
    assert all(thin[path] == full[path] for path in full if "/data/" in path and ".csv" in path)
    board("build")
    assert contents_of(public) == thin

    publish_twice()
    assert contents_of(www) == clone(remote, tmp_path / "clone") == thin | theirs
    assert sorted(file.name for file in www.parent.iterdir() if "www" in file.name) == ["www"]


@pytest.mark.parametrize("kind", ["git", "directory"])
def test_a_release_that_only_the_target_has_stays_the_newest(stages, tmp_path, remote, kind):
    def publish(stage, key=""):
        board, _, _ = at(stages / stage, tmp_path / stage)
        board.env["OPENAI_API_KEY"] = key
        places = {"git": {"remote": remote.path}, "directory": {"path": tmp_path / "www"}}
        configure(board, target=kind, **places[kind])
        said = board("publish")
        return said, clone(remote, tmp_path / "www") if kind == "git" else contents_of(
            tmp_path / "www"
        )

    _, before = publish("built")
    said, after = publish("first")
    assert "cannot change it" not in said.stderr
    changed = {path for path in before | after if before.get(path) != after.get(path)}
    assert changed <= {"v1/contents.json", "contents.json", "page-inputs.json", "versions.html"} | {
        path for path in after if path.endswith(".html") and not path.startswith("20")
    }
    newest, _ = versions(after)
    assert f"url=../{newest}/".encode() in after["latest/index.html"]
    assert f'href="./{newest}/"'.encode() in after["versions.html"]
    echoed = random.Random(ANSWERS["strong"]).randbytes(3000).hex()[:32]
    said, again = publish("first", key=echoed)
    assert "Nothing to do" in said.stdout and again == after
    assert f"the release {newest} on " in said.stderr and echoed not in said.stderr
    assert "shows the key in OPENAI_API_KEY" in said.stderr
    assert publish("built")[1] == before


def test_other_numbers_under_one_name_are_refused_and_the_remedy_works(stages, tmp_path):
    board, _, www = at(stages / "built", tmp_path / "work")
    board("publish")
    before = contents_of(www)
    name, _ = versions(before)
    for file in board.path.glob("results.db*"):
        file.unlink()
    configure(board, ["strong"], url="https://example.org/b", **DIRECTORY)
    board("run")
    board("build")
    assert "evalsite release OTHER-NAME" in board("publish", status=1).stderr
    assert (contents_of(www), board.query("SELECT * FROM release")) == (before, [])

    board("release")  # as a push that lost a race leaves it
    board("release", "other")
    board("build")
    assert "--keep-published" in board("publish", status=1).stderr
    board("publish", "--keep-published")
    after = contents_of(www)
    assert versions(after) == ["other", name, "v1"]
    assert all(after[p] == before[p] for p in before if p.startswith((name, "v1", "transcripts")))
    assert entries(after)[2].find("link", ATOM).get("href") == "https://example.org/b/v1/"


def test_releases_from_two_databases_are_listed_in_order_of_time():
    def listed(*releases):
        return [ReleaseSummary.model_construct(name=name, date=date) for name, date in releases]

    ours = listed(("a", "01"), ("c", "03"), ("e", "04"), ("g", "06"))
    theirs = listed(("b", "03"), ("d", "03"), ("f", "05"), ("h", "07"))
    merged = in_order_of_time(ours, theirs, at_target="bcdfh")
    assert "".join(each.name for each in merged) == "abcdefgh"


def test_a_command_gets_the_folder_and_its_failure_loses_nothing(stages, tmp_path):
    board, public, _ = at(stages / "built", tmp_path / "a b;c")
    script = "import sys; open('given', 'w').write(repr(sys.argv[1:])); print('sent')"
    configure(board, target="command", command=[sys.executable, "-c", "exit(7)", "pass:word"])
    refusal = board("publish", status=1).stderr
    assert "status 7" in refusal and "pass:word" not in refusal
    for tail, given in (
        ("'$HOME *'", ["$HOME *", str(public)]),
        ("{folder}/ x", [f"{public}/", "x"]),
    ):
        configure(board, target="command", command=f'{sys.executable} -c "{script}" {tail}')
        done = board("publish")
        assert (board.path / "given").read_text() == repr(given)
        assert "sent" in done.stderr and versions(contents_of(public))[0] in done.stdout


def test_unfit_targets_and_changed_sites_are_refused_before_freezing(stages, tmp_path):
    board, public, www = at(stages / "built", tmp_path / "work")
    before = contents_of(www)
    board.write("../used/index.html", "mine")
    for publish, status, said in (
        ({"path": "x"}, 2, 'is for target = "directory"'),
        ({"target": "directory"}, 2, "needs a `path`"),
        ({"target": "command", "command": "a && b"}, 2, "without a shell"),
        ({"target": "command", "command": "no-such-program"}, 2, "no program"),
        (DIRECTORY | {"path": ".."}, 2, "holds a board"),
        (DIRECTORY | {"path": "site/public/x"}, 2, "overlaps"),
        (DIRECTORY | {"path": "sums.jsonl"}, 2, "not a folder"),
        (DIRECTORY | {"path": "../used"}, 1, "in the way"),
    ):
        configure(board, **publish)
        assert said in board("publish", status=status).stderr
    configure(board, **DIRECTORY)
    assert "are for git" in board("publish", "--branch", "x", status=2).stderr
    stray = board.write(public / "v1/stray.txt", "mine")
    assert "was not built with it" in board("publish", status=1).stderr
    stray.unlink()
    page = public / "v1/index.html"
    page.write_bytes(page.read_bytes() + b" ")
    with FileLock(board.path / "site/.build/lock"):
        process = board.start("publish")
        assert "Waiting for another build" in process.stderr.readline()
    assert "not as it was built" in process.communicate()[1]
    assert (contents_of(www), len(board.query("SELECT * FROM release"))) == (before, 1)


def test_a_private_preview_is_marked_and_never_sent(stages, tmp_path):
    board, public, www = at(stages / "first", tmp_path / "work")
    configure(board, ["old", "strong"], private=["strong"], **DIRECTORY)
    board("run")
    board("build")
    board("build", "--private")
    preview = contents_of(board.path / "site/preview")
    draft, _ = versions(preview)
    assert b"strong" in preview[f"{draft}/data/board.json"]
    assert all(b"Private preview" in page for path, page in preview.items() if ".html" in path)
    assert "Nothing to do" in board("publish").stdout
    shutil.copy(board.path / "1.jsonl", board.path / "0.jsonl")
    board("run")
    board("release", "v2")
    configure(board, ["old", "strong"], private=["old"], **DIRECTORY)
    board("build")
    changes = (public / "v2/changes/index.html").read_text()
    assert "+8.3" in changes and ">unranked<" not in changes  # it was ranked in both
    shutil.rmtree(public)
    public.symlink_to("preview")
    assert "evalsite build" in board("publish", status=2).stderr
    assert contents_of(www) == contents_of(stages / "first/www")


def chosen(steps, count):
    """Seeded points, half of them at the steps that make a change visible."""
    telling = [at for at, step in enumerate(steps) if "rename" in step or "Popen" in step]
    draw = random.Random(0).sample
    return draw(range(len(steps)), count // 2) + draw(telling, min(count // 2, len(telling)))


def test_a_killed_build_leaves_a_whole_site_and_the_next_completes_it(stages, tmp_path):
    old, new = (stages / stage / "board/site/public" for stage in ("ran", "built"))
    states = contents_of(old), contents_of(new)
    board, public, _ = at(stages / "ran", tmp_path / "work")
    _, steps = run_killed(board, "build", "site/public", pages=new)
    for step in chosen(steps, 8):
        board, public, _ = at(stages / "ran", tmp_path / "work")
        assert run_killed(board, "build", "site/public", step, new)[0] == -signal.SIGKILL
        site = contents_of(public)
        for name in {
            *versions(site),
            site["index.html"].split(b"url=./")[1].split(b"/")[0].decode(),
        }:
            left, *whole = (
                {path: content for path, content in each.items() if path.startswith(f"{name}/")}
                for each in (site, *states)
            )
            assert left and left in whole
            assert set(json.loads(left[f"{name}/contents.json"])["transcripts"]) <= site.keys()
        assert run_killed(board, "build", "site/public", pages=new)[0] == 0
        assert contents_of(public) == states[1]


@pytest.mark.parametrize("kind", ["git", "directory"])
def test_a_killed_publish_leaves_the_former_site_and_the_next_completes_it(stages, tmp_path, kind):
    def start():
        board, _, www = at(stages / "built", tmp_path / "work")
        if kind == "directory":
            return board, lambda: contents_of(www)
        remote = BareRepository(tmp_path / "work/remote.git")
        configure(board, remote=remote.path)
        return board, lambda: remote.commits() and git(remote.path, "rev-parse", "gh-pages^{tree}")

    board, state = start()
    before = state()
    _, steps = run_killed(board, "publish", "www")
    after = state()
    assert before != after
    for step in {*chosen(steps, 4), len(steps) - 1}:
        board, state = start()
        assert run_killed(board, "publish", "www", step)[0] == -signal.SIGKILL
        assert state() in (before, after)
        board("publish")
        assert state() == after
        assert len(board.query("SELECT * FROM release")) == 2


class AsksForALogin(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("WWW-Authenticate", "Basic")
        self.end_headers()


def test_without_a_terminal_git_does_not_wait_for_a_login(stages, tmp_path):
    board, _, _ = at(stages / "built", tmp_path / "work")
    board.env = {k: v for k, v in board.env.items() if not k.startswith("GIT_")} | {"no_proxy": "*"}
    with HTTPServer(("127.0.0.1", 0), AsksForALogin) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        configure(board, remote=f"http://127.0.0.1:{server.server_port}/site.git")
        said = board.start("publish").communicate(timeout=120)[1]
        server.shutdown()
    assert "terminal prompts disabled" in said and "your login" in said
