import json

from tests.support.api import adds, completion, sums
from tests.support.git import git


def versions(remote):
    return sorted(entry["version"] for entry in json.loads(remote.read("versions.json")))


def test_releases_pile_up_unchanged_beside_the_branchs_other_files(sums_board, api, remote):
    board = sums_board(a=adds)
    git(board.path, "init", "-b", "main")
    git(board.path, "remote", "add", "origin", remote.path)
    board.write("CNAME", "example.org")
    git(board.path, "add", "CNAME")
    git(board.path, "commit", "-m", "Name the host")
    git(board.path, "push", "origin", "main:gh-pages")
    board("run")
    board("build")
    status = git(board.path, "status", "--porcelain", "--branch")

    assert "Would publish" in board("publish", "--dry-run").stdout
    assert (len(remote.commits()), board.query("SELECT * FROM release")) == (1, [])
    board("publish")
    (first,) = versions(remote)
    assert {"CNAME", ".nojekyll", "index.html", f"{first}/index.html"} <= set(remote.files())
    assert git(board.path, "status", "--porcelain", "--branch") == status
    data = {file: remote.read(file) for file in remote.files() if file.startswith(f"{first}/data/")}

    board("run")
    board("build")
    assert "Nothing to do" in board("publish").stdout
    assert len(remote.commits()) == 2

    sums_board(a=lambda call: "Answer: 0", model={"take": 2})("run")
    board("build")
    board("publish")
    assert len(versions(remote)) == 2
    assert data
    assert {file: remote.read(file) for file in data} == data
    assert (board.score("--release", first)["score"], board.score()["score"]) == (100, 0)


def test_what_was_built_is_frozen_even_if_the_first_push_is_rejected(sums_board, remote):
    board = sums_board(a=adds, b=adds)
    board("run", "-m", "a")
    board("build")
    board("run")
    assert "no git remote" in board("publish", status=2).stderr
    assert board.query("SELECT * FROM release") == []
    hook = remote.path / "hooks" / "pre-receive"
    hook.write_text("#!/bin/sh\necho Not today >&2\nexit 1\n")
    hook.chmod(0o755)
    assert "Not today" in board("publish", "--remote", remote.path, status=1).stderr
    hook.unlink()
    board("publish", "--remote", remote.path)
    (name,) = versions(remote)
    assert [row["model"] for row in board.scores("--release", name)] == ["a"]
    gradebook = json.loads(remote.read(f"{name}/data/grades/sums.json"))
    assert {model: len(sheet["marks"]) for model, sheet in gradebook["results"].items()} == {
        "a": 10
    }


def test_private_models_and_closed_text_stay_off_the_site(board, api, remote):
    api.models = dict.fromkeys(
        ["open", "canary-model"], lambda call: f"{call.prompt}\n{adds(call)}"
    )
    board.write_rows("sums.jsonl", sums(4))
    board.write_rows("secret.jsonl", [{"id": "canary-id", "question": "canary 1", "answer": "1"}])

    def configure(private, **secret):
        board.configure(
            models={"open": api.entry(), "canary-model": api.entry(private=private)},
            benchmarks={
                "sums": {"kind": "number", "file": "sums.jsonl"},
                "secret": {"kind": "number", "file": "secret.jsonl", **secret},
            },
        )

    def published_with(text):
        return [file for file in board.files_containing(text) if "public" in file.parts]

    configure(private=False, closed=True)
    board("run")
    board("build")
    assert published_with("canary-model")
    configure(private=True)
    assert "evalsite build" in board("publish", "--remote", remote.path, status=2).stderr
    for needless in ("sums.jsonl", "secret.jsonl"):
        (board.path / needless).unlink()
    api.close()
    board("build")
    assert published_with("canary") == []
    assert published_with("What is")
    before = (board.path / "results.db").read_bytes()  # it has noted that the model is private
    board("build")
    assert (board.path / "results.db").read_bytes() == before
    assert len(board.scores()) == 4


def test_closing_a_set_takes_its_text_out_of_old_releases_for_good(sums_board, api, remote):
    board = sums_board(a=lambda call: completion(adds(call), model="/home/me/canary/step-9"))
    board("run")
    board("build")
    board("publish", "--remote", remote.path)
    assert board.score()["setup"]["served_as"] == ["step-9"]
    sums_board(a=adds, benchmark={"closed": True})("build")
    assert [file for file in board.files_containing("+ 1000") if "public" in file.parts] == []
    board.configure(models={"a": api.entry()})
    board("build")
    for text in ("+ 1000", "canary"):
        assert [file for file in board.files_containing(text) if "public" in file.parts] == []


def test_a_private_models_run_does_not_outdate_the_public_board(sums_board, api):
    board = sums_board(a=adds, secret=adds)
    board("run", "-m", "a")
    board.write_rows("sums.jsonl", sums(12))
    board.configure(
        models={"a": api.entry(), "secret": api.entry(private=True)},
        benchmarks={"sums": {"kind": "number", "file": "sums.jsonl"}},
    )
    board("run", "-m", "secret")
    assert "unranked" not in board("build").stderr
