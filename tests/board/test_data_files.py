"""A table's downloads hold that table, and `verify` checks them in old and new releases."""

import codecs
import csv
import json
import re
import shutil
from functools import partial

import pytest

from evalsite.board.compute.gradebook import Gradebook
from evalsite.board.releases import drafts
from evalsite.board.releases.releases import frozen
from evalsite.store.database import open_results
from tests.support.cli import BoardFolder
from tests.support.faults.forgery import hashes_of, mend_hashes
from tests.support.needs import REPOSITORY, shared

FROZEN_BY_0_1 = REPOSITORY / "tests/released/format_1/board"
FICTION = {
    "title": "虚构一号",
    "organization": "虚构实验室",
    "region": "China",
    "access": "weights",
    "version": "1.10",
    "released": "2026-03-01",
    "parameters": 7_000_000_000,
    "context": 32768,
    "license": "MIT",
    "url": "https://example.org/one",
}


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The releases `first` and `second` were frozen by 0.1, and `third` today."""
    board = BoardFolder(shutil.copytree(FROZEN_BY_0_1, tmp_path_factory.mktemp("data") / "board"))
    questions = [{"id": f"q{n}", "question": f"{n}?", "answer": 1} for n in range(8)]
    board.write_rows("ones.jsonl", questions)
    board.write_rows(
        "one.jsonl",
        [{"benchmark": "ones", "id": f"q{n}", "reply": f"Answer: {n % 2}"} for n in range(8)],
    )
    facts = "".join(f"{key} = {json.dumps(value)}\n" for key, value in FICTION.items())
    board.write(
        "evalsite.toml",
        (board.path / "evalsite.toml").read_text()
        + '[benchmarks.ones]\nkind = "number"\nfile = "ones.jsonl"\ndimension = "code"\n'
        + '[models.one]\nrunner = "replay"\nfile = "one.jsonl"\n'
        + "price = { input = 0.5, output = 2 }\n"
        + facts.replace('"2026-03-01"', "2026-03-01"),
    )
    board("run", "-m", "one", "-b", "ones")
    board("release", "third")
    board("build")
    return board


def rows(file):
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return {row["model"]: row for row in csv.DictReader(stream)}


def downloads(page):
    return re.findall(r'href="[./]*(data/[^"]+)" download', page.read_text())


def test_the_list_of_models_has_its_own_files_in_the_order_of_its_page(upgraded):
    release = upgraded.path / "site/public/third"
    assert downloads(release / "models/index.html") == ["data/models.csv", "data/models.json"]
    listed = json.loads((release / "data/models.json").read_text())["models"]
    shown = re.findall(r'<tr data-model="(\w+)"', (release / "models/index.html").read_text())
    assert [each["model"] for each in listed] == list(rows(release / "data/models.csv")) == shown
    expected = FICTION | {"price_input": 0.5, "price_output": 2.0, "ranked_benchmarks": 1}
    assert listed[shown.index("one")].items() >= expected.items()
    row = rows(release / "data/models.csv")["one"]
    assert row.items() >= {key: str(value) for key, value in expected.items()}.items()


@pytest.mark.parametrize("table", ["overall", "dimensions/code", "benchmarks/ones"])
def test_a_tables_files_have_its_models_titles_and_makers(upgraded, table):
    data = upgraded.path / "site/public/third/data"
    row = rows(data / f"{table}.csv")["one"]
    assert row.items() >= {key: str(value) for key, value in FICTION.items()}.items()
    assert (row["origin"], row["scale_high"], row["currency"]) == ("submitted", "100.0", "USD")
    assert json.loads((data / f"{table}.json").read_text())["models"]["one"] == FICTION


def test_every_view_of_a_benchmark_is_in_its_csv_with_its_intervals(board, api):
    board.env["EVALSITE_DATA"] = str(shared("data"))
    api.models = {
        "a": lambda call: f"Oslo\nConfidence: {70 if len(call.prompt) % 2 else 100}%",
        "grader": lambda call: "A" if len(call.prompt) % 3 else "B",
    }
    board.configure(
        models={"a": api.entry(), "grader": api.entry(evaluate=False)},
        judge={"model": "grader"},
        benchmarks={"simpleqa": {"confidence": True}},
    )
    board("run", "--limit", 30)
    board("release")
    with open_results(board.path / "results.db") as database:
        files = frozen(database)[0].file_contents()
    (row,) = csv.DictReader(files["data/benchmarks/simpleqa.csv"].decode("utf-8-sig").splitlines())
    result = board.score()
    scores, intervals = result["breakdowns"]["answer_type"], result["intervals"]["breakdowns"]
    assert len(scores) > 2
    for name, score in scores.items():
        found = [float(row[f"{end}breakdown:answer_type:{name}"]) for end in ("", "low:", "high:")]
        assert found == [score, *intervals["answer_type"][name]]
    for span, found in zip(("70-80", "90-100"), result["calibration"], strict=True):
        assert {name: float(row[f"calibration:{span}:{name}"]) for name in found} == found


def test_new_files_start_with_a_byte_order_mark_and_keep_every_column(upgraded):
    public = upgraded.path / "site/public"
    old_files = list(public.glob("second/data/**/*.csv"))
    assert len(old_files) > 10
    for old in old_files:
        new = public / "third" / old.relative_to(public / "second")
        assert not old.read_bytes().startswith(codecs.BOM_UTF8)
        assert new.read_bytes().startswith(codecs.BOM_UTF8 + b"model,score,")
        if old.parent.name in ("benchmarks", "reported"):  # the others have changed their parts
            assert rows(new).popitem()[1].keys() > rows(old).popitem()[1].keys()


def test_an_old_release_offers_no_files_for_its_list_of_models(upgraded):
    release = upgraded.path / "site/public/second"
    assert downloads(release / "models/index.html") == []
    assert downloads(release / "dimensions/safety/index.html")


def freeze_as_0_1():
    drafts.DATA_VERSION, drafts.data_files = 1, partial(drafts.data_files, version=1)


def test_an_upgrade_alone_makes_no_release_but_one_can_be_asked_for(board):
    shutil.copytree(FROZEN_BY_0_1, board.path, dirs_exist_ok=True)
    board.prepare = freeze_as_0_1
    board("release", "old")
    board.prepare = None
    board("release")
    board("release", "new")
    with open_results(board.path / "results.db") as database:
        found = {each.name: "data/models.csv" in each.files for each in frozen(database)}
    assert found == {"first": False, "second": False, "old": False, "new": True}


def test_old_and_new_releases_pass_verify(upgraded):
    assert upgraded("verify", ".").stdout.count("no difference") == 4


def test_a_forged_download_of_either_kind_is_found(upgraded, tmp_path):
    top = shutil.copytree(upgraded.path / "site/public", tmp_path / "public")
    hashes = hashes_of(top)
    forgeries = {
        "second/data/overall.csv": ("^", "\ufeff", ": published"),
        "second/data/benchmarks/sums.csv": (r"(?<=\naster,)\d+", "7", ", aster, score"),
        "third/data/models.csv": (",1.10,", ",1.1,", ", one, version"),
        "third/data/models.json": ('"price_input":0.5', '"price_input":0.500001', ", /models/"),
        "third/data/overall.csv": ("\ufeff", "", ": published"),
        "third/data/overall.json": ("虚构实验室", "Another", ", /models/one/organization"),
        "third/data/dimensions/code.csv": (",title,", ",name,", ", column title: is missing"),
        "third/data/dimensions/safety.csv": (",url,", ",best,", ", column best: is an entry"),
        "third/data/dimensions/code.json": (r',"currency":"USD"', "", ", /currency: is missing"),
        "third/data/benchmarks/ones.csv": ("USD", "EUR", ", one, currency"),
    }
    for path, (old, new, _) in forgeries.items():
        text = re.sub(old, new, (top / path).read_bytes().decode(), count=1)
        (top / path).write_bytes(text.encode())
    mend_hashes(top, hashes)
    found = upgraded("verify", top, "--no-transcripts", status=1).stdout
    assert "has the hash" not in found
    assert [path for path, (*_, fault) in forgeries.items() if path + fault not in found] == []


@pytest.mark.parametrize(
    ("version", "status", "finding"),
    [(1, 1, "models.csv: is a data file that"), (99, 2, "It has data_version 99")],
)
def test_a_release_does_not_pass_under_another_data_version(
    upgraded, tmp_path, version, status, finding
):
    top = shutil.copytree(upgraded.path / "site/public/third", tmp_path / "third").parent
    hashes, manifest = hashes_of(top), top / "third/manifest.json"
    manifest.write_text(re.sub(r'(?<="data_version":)\d+', str(version), manifest.read_text()))
    mend_hashes(top, hashes)
    assert finding in upgraded("verify", top / "third", status=status).stdout


def test_a_gradebook_may_have_marks_with_fields_from_a_later_version():
    mark = {"status": "ok", "score": 1.0, "label": None, "measures": {"confidence": 0.9}}
    published = {"benchmark": "b", "marks": [mark | {"later": 1}], "protocols": {}, "results": {}}
    gradebook = Gradebook.model_validate_json(json.dumps(published))
    assert gradebook.marks[0].measure("confidence") == 0.9
    assert gradebook.model_dump(mode="json")["marks"] == [mark]
