"""A path in the place of a model's name is not published, and a provider's name is."""

import json

import pytest

from evalsite.board.models.public_names import public_name, with_public_names
from tests.support.api import adds, completion, sums
from tests.support.data.peer_logs import LOGS, copied, only

PATHS = {
    "experiments/team/heron-v7/step-9000": "step-9000",
    "team/heron-v7/tuned": "tuned",
    "models/team/heron": "heron",
    "accounts/team/heron": "heron",
    "heron-v7/checkpoint-500": "checkpoint-500",
    "checkpoints/heron": "heron",
    "team/heron.Q4_K_M.gguf": "heron.Q4_K_M.gguf",
    "/srv/team/heron/": "heron",
    "/heron": "heron",
    "./heron": "heron",
    "../heron": "heron",
    "~/heron": "heron",
    "$SCRATCH/heron": "heron",
    "C:\\team\\heron": "heron",
    "D:/heron": "heron",
    "team\\heron": "heron",
    "\\\\server\\share\\heron": "heron",
    "s3://bucket/team/heron/": "heron",
    "https://store.example/team/heron?signature=a/b": "heron",
    "gs://bucket": "model",
    "hosted_vllm//srv/heron": "heron",
    "openai/experiments/team/heron": "heron",
    "registry.corp.example/team/heron:7b": "heron:7b",
    "projects/123/locations/us/publishers/google/models/gemini-2.5-pro": "gemini-2.5-pro",
    "/home/a/.cache/hub/models--Qwen--Qwen3-8B/snapshots/0123abc": "Qwen/Qwen3-8B",
}
PROVIDERS_NAMES = [
    "gpt-4o",
    "ft:gpt-4o:acme::abc",
    "meta-llama/Llama-3.1-8B",
    "stepfun/step-3",
    "accounts/fireworks/models/x",
    "fireworks_ai/accounts/fireworks/models/x",
    "openrouter/anthropic/claude",
    "anthropic/claude via Amazon Bedrock",
    "together_ai/meta-llama/Llama-3.1-8B",
    "Pro/deepseek-ai/DeepSeek-V3",
    "hf.co/org/name:Q4",
    "models/gemini-2.5-pro",
    "publishers/google/models/gemini-2.5-pro",
    "@cf/meta/llama",
]


@pytest.mark.parametrize(("path", "shown"), PATHS.items())
def test_a_path_loses_its_folders(path, shown):
    assert public_name(path) == shown


@pytest.mark.parametrize("name", PROVIDERS_NAMES)
def test_a_providers_name_stays_whole(name):
    assert public_name(name) == name


def test_only_the_models_among_another_tools_settings_are_shortened():
    path, kept = "runs/team/judge-3", {"dataset": "a/b/c", "judge_prompt": "Say yes/no/maybe"}
    settings = {"judges": [path], "model_roles": {"critic": {"model": path, "seed": 1}}, **kept}
    assert with_public_names(settings) == {
        "judges": ["judge-3"],
        "model_roles": {"critic": {"model": "judge-3", "seed": 1}},
        **kept,
    }


def test_the_folders_of_a_candidate_a_judge_and_a_served_name_are_in_no_published_file(board, api):
    candidate, judge = "experiments/team/heron-v7/step-9000", "s3://vault/graders/egret"
    api.models = {
        candidate: adds,
        judge: lambda call: "Grade: CORRECT",
        "meta-llama/Llama-3.1-8B": lambda call: completion(adds(call), model="nfs/osprey/tuned"),
    }
    board.write_rows("sums.jsonl", sums(4))
    board.configure(
        site={"languages": ["en"]},
        models={
            "next": api.entry(model=candidate),
            "llama": api.entry(model="meta-llama/Llama-3.1-8B"),
            "grader": api.entry(model=judge, evaluate=False),
        },
        benchmarks={"facts": {"kind": "factual", "file": "sums.jsonl", "judge": "grader"}},
    )
    board("run")
    board("release", "one")
    board("build")
    board("export", "--public", "-o", "site/public/public.db")
    board("export", "--format", "eee", "-o", "site/public/records")

    public = board.path / "site/public"
    for folder in ("heron-v7", "vault", "osprey"):
        assert [f for f in board.files_containing(folder) if f.is_relative_to(public)] == []
    (table,) = json.loads((public / "one/data/board.json").read_text())["benchmarks"]
    setups = {result["model"]: result["setup"] for result in table["results"]}
    assert {id: (each["identity"]["name"], each["served_as"]) for id, each in setups.items()} == {
        "next": ("step-9000", ["step-9000"]),
        "llama": ("meta-llama/Llama-3.1-8B", ["tuned"]),
    }
    assert table["judge_setup"]["identity"]["name"] == "egret"


def published(board):
    board("release", "one")
    board("build")
    return board.path / "site/public"


def holding(board, text):
    return [file for file in board.files_containing(text) if "public" in file.parts]


def test_a_path_on_the_command_line_gives_neither_the_id_nor_a_reason_its_folders(board, api):
    name = "experiments/team/heron-v7/step-9000"
    api.models[name] = lambda call: completion(
        "Answer: 1", model=f"nfs/heron-v7/step-{1000 * min(len(api.calls), 2)}"
    )
    board("run", "-m", name, "--api-url", api.url, "-b", "starter-guess", "--limit", 3)
    result = board.score()
    assert result["model"] == "step-9000"
    assert result["unranked_reason"] == "the served name changed from 'step-1000' to 'step-2000'"
    published(board)
    assert holding(board, "heron-v7") == []


def test_the_folders_of_an_imported_model_and_judge_are_not_published(board):
    logs = copied(LOGS / "evalscope/judged", board)
    settings = logs / "configs/task_config.yaml"
    text = settings.read_text()
    settings.write_text(text.replace("model_id: judge", "model_id: team/heron-v7/egret"))
    others = copied(LOGS / "lm-eval/shaky", board)
    results = only(others, "results*.json")
    results.write_text(results.read_text().replace('"shaky"', '"team/heron-v7/tuned"'))
    board("import", logs, others)
    frozen = json.loads((published(board) / "one/data/board.json").read_text())
    assert list(frozen["models"]) == ["steady", "tuned"]
    assert frozen["benchmarks"][0]["methodology"]["environment"]["settings"]["judges"] == ["egret"]
    assert holding(board, "heron-v7") == []
