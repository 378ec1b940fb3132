"""A pattern of checkpoint folders: its members, who may see them, and their chart."""

import json
import re
import shutil
import zipfile

import pytest
from lxml import html

from evalsite.config.checkpoint_names import FolderPattern, step_of
from runners.local.checkpoints.files import why_unready
from tests.support.api import adds, sums
from tests.support.engines.checkpoints import safetensors, whole_checkpoint
from tests.support.engines.stand_in_vllm import stand_in_vllm

MEMBERS = ["run7/step-200", "run7/step-1000", "run7/step-3k"]


def checkpoint(folder, **config):
    (whole_checkpoint(folder) / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture
def lab(board, api, tmp_path):
    """Three checkpoints that get better, and a public model."""
    for label, skill in {"step-200": 2, "step-1000": 5, "step-3k": 9}.items():
        checkpoint(board.path / "checkpoints" / label, skill=skill)
    api.models["open"] = adds
    board.env["EVALSITE_VLLM"] = str(stand_in_vllm(tmp_path))
    board.write_rows("sums.jsonl", sums(10))

    def configure(sweep=(), **models):
        run7 = {"runner": "vllm", "model": "checkpoints/step-*", **dict(sweep or ())}
        board.configure(
            models={"open": api.entry(), **({} if sweep is None else {"run7": run7}), **models},
            benchmarks={"sums": {"kind": "number", "file": "sums.jsonl"}},
        )

    board.list_models = configure
    configure()
    return board


def scores(board, *arguments):
    return {result["model"]: result["score"] for result in board.scores(*arguments)}


def published(board):
    board("build")
    (models,) = {
        tuple(sorted(result["model"] for result in json.loads(file.read_text())["results"]))
        for file in board.built("data/benchmarks/sums.json")
    }
    return list(models)


def test_a_sweep_from_its_run_to_the_release_of_one_member(lab, remote):
    cut_off = checkpoint(lab.path / "checkpoints/step-4k") / "model.safetensors"
    cut_off.write_bytes(cut_off.read_bytes()[:-1])
    lab.write("checkpoints/step-notes/todo.txt", "")
    stderr = " ".join(lab("run").stderr.split())
    assert re.findall(r"Starting (run7\S*\w)", stderr) == MEMBERS
    assert "Skipping run7/step-4k: model.safetensors is cut off" in stderr
    assert "Skipping run7/step-notes: it has no config.json" in stderr
    for name in ("run7/step-200", "./checkpoints/step-200", "checkpoints/step-*"):
        assert "Starting" not in lab("run", "-m", name, "--runner", "vllm").stderr
    assert "Did you mean 'run7/step-200'" in lab("run", "-m", "run7/step-20", status=2).stderr

    shutil.rmtree(lab.path / "checkpoints")
    assert "no folder matches" in lab("run", "-m", "run7").stderr
    assert "Skipping run7: no folder matches" in lab("run").stderr
    assert scores(lab, "-m", "run7") == dict(zip(MEMBERS, (20, 50, 90), strict=True))
    assert {answer["model"] for answer in lab.answers("-m", "run7")} == set(MEMBERS)
    compared = json.loads(lab("compare", "run7", "open", "-b", "sums", "--format", "json").stdout)
    assert [(each["a"], each["difference"]) for each in compared] == [
        *zip(MEMBERS, (-80, -50, -10), strict=True)
    ]

    lab.list_models(**{"run7/step-1000": {"organization": "Lab", "private": False}})
    lab.write("site/pages/news.md", "We like run7/step-3k.")
    lab.write("site/pages/more.md", "It is in checkpoints/step-200.")
    assert published(lab) == ["open", "run7/step-1000"]
    refusal = lab("publish", "--dry-run", "--remote", remote.path, status=1).stderr
    assert "a private checkpoint of a sweep" in refusal
    assert "the local path of" in refusal
    shutil.rmtree(lab.path / "site")
    lab("release")
    lab("export", "--public")
    assert set(scores(lab, "--release", lab.query("select name from release")[0][0])) == {
        "open",
        "run7/step-1000",
    }

    lab.list_models(sweep={"private": False, "evaluate": False})
    assert "Starting" not in lab("run").stderr
    lab("release", "all")
    assert set(scores(lab, "--release", "all")) == {"open", *MEMBERS}
    lab.list_models(sweep=None)
    assert list(scores(lab)) == ["open"]


def test_a_sweep_without_an_entry_is_only_in_the_preview(lab):
    lab.list_models(sweep=None)
    checkpoint(lab.path / "checkpoints/step-500", skill=4, fails_from=6)
    checkpoint(lab.path / "checkpoints/step-<last>", skill=10)
    lab("run")
    lab("run", "-m", "checkpoints/step-<*", "--runner", "vllm", "--limit", 3)
    lab("run", "-m", lab.path / "checkpoints/step-[0-9]*", "--runner", "vllm", status=1)
    assert "Starting" not in lab("run", "-m", "checkpoints/step-200", "--runner", "vllm").stderr
    lab("release", "first")
    assert list(scores(lab, "--release", "first")) == ["open"]

    lab("build", "--private")
    (file,) = lab.path.glob("site/preview/2*/sweeps/index.html")
    page = html.parse(file).getroot()
    assert "训练曲线" in (file.parents[1] / "zh/index.html").read_text()
    rows = [
        (row[0][0].text, row[1].text, row[2].text_content(), row.get("class"))
        for row in page.xpath("//table[@class='steps']/tbody/tr")
    ]
    assert rows == [
        ("step-200", "200", "20.0", None),
        ("step-500", "500", "66.7", "partial"),
        ("step-1000", "1,000", "50.0", None),
        ("step-3k", "3,000", "90.0", None),
        ("step-<last>", "–", "100.0", "partial"),
    ]
    (chart,) = page.xpath("//div[@class='wide']/svg")
    places = {
        group.get("data-model"): float(re.search(r"[\d.]+", group[-1].get("transform"))[0])
        for group in chart.xpath(".//g[@data-model][@class='first']")
    }
    first, second, third = (places.pop(m.replace("run7", "checkpoints")) for m in MEMBERS)
    assert (second - first) / (third - first) == pytest.approx(800 / 2800, abs=0.001)
    assert places == {}
    assert [len(chart.xpath(f".//*[@class='{kind}']")) for kind in ("line", "whisker")] == [2, 5]


def test_a_folder_with_a_wildcard_in_its_name_is_one_public_model(lab):
    checkpoint(lab.path / "best[1]", skill=7)
    lab.list_models(sweep={"model": "best[1]"})
    lab("run")
    shutil.rmtree(lab.path / "best[1]")
    lab("release", "first")
    assert scores(lab, "--release", "first") == {"open": 100, "run7": 70}


def test_a_sweep_cannot_judge_or_go_without_a_name(lab):
    assert "Name one checkpoint" in lab("run", "-m", "open", "--judge", "run7", status=2).stderr
    lab.list_models(sweep=None, **{"checkpoints/*": {"runner": "vllm"}})
    assert "a sweep needs a name" in lab("run", status=2).stderr


@pytest.mark.parametrize(
    ("label", "step"),
    {
        "checkpoint-500": 500,
        "step_9000": 9000,
        "global_step200": 200,
        "iter_0001000": 1000,
        "epoch2-step300": 300,
        "step300-epoch2": 300,
        "epoch=2-step=300": 300,
        "step-10k": 10_000,
        "step-1.5M": 1_500_000,
        "step1000-tokens4B": 1000,
        "qwen2.5-7b-2000-steps": 2000,
        "lr3/checkpoint-40": 40,
        "000250": 250,
        "final": None,
        "llama3-7b": None,
    }.items(),
)
def test_the_step_in_a_name(label, step):
    assert step_of(label) == step


def test_matches_come_in_the_order_of_their_steps(tmp_path):
    for name in ("b/step-2", "a/final", "a/step-10", "a/step-9"):
        (tmp_path / "run[1]" / name / "hf").mkdir(parents=True)
    (tmp_path / "run[1]/a/step-1.log").touch()
    pattern = FolderPattern.read("run[1]/*/*/hf", tmp_path)
    assert pattern.labels(tmp_path) == ["a/step-9", "a/step-10", "a/final", "b/step-2"]
    assert pattern.folder("a/final") == "run[1]/a/final/hf"
    elsewhere = FolderPattern.read("run[1]/*/*/hf", tmp_path / "another-machine")
    assert elsewhere.folder("a/final") == pattern.folder("a/final")


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"config.json": b'{"a'}, "config.json is cut off"),
        ({"model.safetensors": b""}, "model.safetensors is cut off"),
        ({"model.safetensors": None, "pytorch_model.bin": None}, "it has no weights"),
        ({"pytorch_model.bin": b"PK\x03\x04 and no end"}, "pytorch_model.bin is cut off"),
        ({"model-1-of-2.safetensors": safetensors(b"1")}, "it lacks the index"),
        ({"model.safetensors.index.json": b'{"weight_map": {"w": "two"}}'}, "it lacks two"),
        ({"chat_template.jinja": None}, "it lacks chat_template.jinja"),
    ],
)
def test_a_folder_that_is_still_being_written(tmp_path, files, problem):
    earlier, folder = (whole_checkpoint(tmp_path / name) for name in ("step-1", "step-2"))
    with zipfile.ZipFile(folder / "pytorch_model.bin", "w") as whole:
        whole.writestr("data.pkl", "")
    assert why_unready(folder, earlier) is None
    for name, content in files.items():
        (folder / name).unlink() if content is None else (folder / name).write_bytes(content)
    assert why_unready(folder, earlier).startswith(problem)


def test_a_later_checkpoint_of_a_sweep_without_entry_stays_private(lab):
    lab.list_models(sweep=None)
    lab("run", "-m", "open")
    lab("run", "-m", "checkpoints/step-2*", "--runner", "vllm")
    checkpoint(lab.path / "checkpoints/step-250", skill=3)
    lab("run", "-m", "checkpoints/step-250", "--runner", "vllm")
    assert ("checkpoints/step-250" in scores(lab), published(lab)) == (True, ["open"])


def test_part_of_a_sweep_in_one_shard_is_that_sweeps_and_is_incomplete(lab):
    assert "for good" in lab("run", "-m", "run7", "--set", "model=other/*", status=2).stderr
    lab("run", "-m", "checkpoints/step-2*", "--runner", "vllm", "--shard", "0/2", "--db", "0.db")
    assert "Incomplete: run7/step-200 on sums" in lab("merge", "0.db", "--check", status=1).stdout
