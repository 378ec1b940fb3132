"""A submitter's copy of a board, and changes to the file that it exports."""

import json
import shutil

from tests.support.cli import BoardFolder


def clone_of(board, name="submitter"):
    """All but the results."""
    path = board.path.parent / name
    shutil.copytree(
        board.path, path, ignore=shutil.ignore_patterns("results.db*", ".git"), dirs_exist_ok=True
    )
    return BoardFolder(path)


def submit(submitter, api, *flags, model="guest", file="guest.jsonl"):
    submitter("run", "-m", model, "--api-url", api.url, *flags)
    submitter("export", "--submission", "-m", model, "-o", file)
    return submitter.path / file


def read_lines(file):
    header, *answers = map(json.loads, file.read_bytes().splitlines())
    return header, answers


def write_lines(file, header, answers):
    """With a header whose counts fit, as someone who means to get through would have it."""
    for name, stated in header["benchmarks"].items():
        stated["answers"] = sum(answer["benchmark"] == name for answer in answers)
    file.write_text("".join(json.dumps(line) + "\n" for line in [header, *answers]))
    return file
