"""One board through three releases, the last of them published by its workflow from a clone."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml
from playwright.sync_api import expect

from tests.support.api import adds, number_of, sums
from tests.support.browser import reader, served
from tests.support.cli import BoardFolder
from tests.support.git import git
from tests.support.needs import program

WORKFLOW = ".github/workflows/evalsite.yml"


def knowing(limit):
    """A model that gets the first questions of each set right."""

    def reply(call):
        is_right = number_of(call) < limit
        if "Fact" in call.prompt:
            return "Oslo" if is_right else "Bergen"
        return adds(call) if is_right else "Answer: -1"

    return reply


def run_workflow(clone):
    """Its shell steps, but for the one that installs evalsite."""
    steps = yaml.safe_load((clone.path / WORKFLOW).read_text())["jobs"]["publish"]["steps"]
    scripts = {step["name"]: step["run"] for step in steps if "run" in step}
    assert list(scripts) == ["Install", "Build", "Verify", "Publish"]
    path = os.pathsep.join([str(Path(sys.executable).parent), clone.env["PATH"]])
    for script in list(scripts.values())[1:]:
        done = subprocess.run(
            [program("bash"), "-e", "-c", script],
            cwd=clone.path,
            env=clone.env | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr


def test_a_board_lives_through_three_releases(board, api, remote, browser, tmp_path):
    api.models = {
        "aster": knowing(8),
        "birch": knowing(4),
        "strict": lambda call: f"Grade: {'INCORRECT' if 'Bergen' in call.prompt else 'CORRECT'}",
        "lenient": lambda call: "Grade: CORRECT",
    }
    git(board.path, "init", "-b", "main")
    git(board.path, "remote", "add", "origin", remote.path)
    board("init", "--github-actions")
    board.write_rows("sums.jsonl", sums(10))
    board.write_rows("pool.jsonl", sums(20)[10:])
    facts = [{"question": f"Fact {n}?", "answer": "Oslo"} for n in range(10)]
    board.write_rows("facts.jsonl", facts)

    def evaluate(models, questions, judge):
        board.configure(
            site={"languages": ["en"]},
            models={name: api.entry() for name in models} | {judge: api.entry(evaluate=False)},
            judge={"model": judge},
            benchmarks={
                "sums": {"kind": "number", "file": questions},
                "facts": {"kind": "factual", "file": "facts.jsonl", "closed": True},
            },
        )
        board("run")

    def publish():
        board("build")
        board("publish")
        return json.loads(remote.read("versions.json"))[0]["version"]

    def frozen_files(release):
        """With the hash of each file's bytes."""
        paths = (f"{release}/data", f"{release}/manifest.json")
        return git(remote.path, "ls-tree", "-r", "gh-pages", *paths).splitlines()

    evaluate(["aster"], "sums.jsonl", "strict")
    first = publish()
    first_files = frozen_files(first)
    assert len(first_files) == len(json.loads(remote.read(f"{first}/manifest.json"))["files"]) + 1

    board("refresh", "sums", "--pool", "pool.jsonl")
    evaluate(["aster", "birch"], "sums-edition-2.jsonl", "strict")
    second = publish()
    second_files = frozen_files(second)
    assert frozen_files(first) == first_files

    evaluate(["aster", "birch"], "sums-edition-2.jsonl", "lenient")
    board("release", "third")
    board("export", "--public")
    api.close()
    git(board.path, "add", "evalsite.toml", "site", "public.db", WORKFLOW)
    git(board.path, "commit", "-m", "Add the third release")
    git(board.path, "push", "origin", "main")
    git(tmp_path, "clone", "--depth", 1, "--branch", "main", remote.path.as_uri(), "clone")
    clone = BoardFolder(tmp_path / "clone")
    tracked = {name for name in remote.files("main") if not name.startswith("site/pages/")}
    assert tracked == {"evalsite.toml", "public.db", WORKFLOW}
    run_workflow(clone)
    assert (frozen_files(first), frozen_files(second)) == (first_files, second_files)

    def causes(old, new):
        moves = json.loads(clone("diff", old, new, "--format", "json").stdout)
        return {
            (move["model"], move["benchmark"]): "came" if move["old"] is None else move["causes"]
            for move in moves
        }

    assert causes(first, second) == {
        ("aster", "sums"): ["questions"],
        ("birch", "sums"): "came",
        ("birch", "facts"): "came",
    }
    assert causes(second, "third") == {("aster", "facts"): ["judge"], ("birch", "facts"): ["judge"]}

    git(tmp_path, "clone", "--branch", "gh-pages", remote.path, "pages")
    with served(tmp_path / "pages") as address, reader(browser, address) as page:
        page.goto("./")
        expect(page).to_have_url(f"{address}third/")
        expect(page.locator("main")).to_contain_text("birch")
        page.locator(".releases summary").click()
        links = page.locator(".releases li:not(.all) a")
        expect(links).to_contain_text(["third", second, first])
        links.last.click()
        expect(page).to_have_url(f"{address}{first}/")
        expect(page.locator("main")).to_contain_text("aster")
        expect(page.locator("main")).not_to_contain_text("birch")
