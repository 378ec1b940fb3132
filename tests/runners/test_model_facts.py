"""A model's page, release date, size, context and licence: as stated, and from its checkpoint."""

import datetime
import json
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from evalsite.board.releases.releases import frozen
from evalsite.config.models import read_model
from evalsite.errors import EvalsiteError
from evalsite.store.database import open_database
from runners.facts import FACT_KEYS
from tests.support.api import adds, sums
from tests.support.cli import BoardFolder
from tests.support.engines.checkpoints import (
    local_runner,
    random_adapter,
    small_model_folder,
    stub_checkpoint,
    tiny_checkpoint,
)
from tests.support.engines.stand_in_vllm import stand_in_vllm
from tests.support.needs import SMALL_MODEL, hub
from tests.support.submissions import clone_of, read_lines, write_lines

DAY = datetime.date(2025, 11, 3)
STATED = {
    "url": "https://www.example.org/orion",
    "released": "2025-11-03",
    "parameters": 32_000_000_000,
    "context": 128_000,
    "license": "Apache-2.0",
}
SUMS = {"sums": {"kind": "number", "file": "sums.jsonl"}}
SMALL_SIZE = 134_515_008
M = 1000  # a side of a matrix of a million parameters


def facts_on(board):
    """By model, the known facts of a release that is frozen now."""
    board("release", f"r{len(board.query('select 1 from release'))}")
    with open_database(board.path / "results.db") as database:
        models = frozen(database)[-1].board.models
    return {id: m.model_dump(include=set(FACT_KEYS), exclude_none=True) for id, m in models.items()}


def headers_only(folder, tensors, card=None, **config):
    """A checkpoint whose file describes these tensors, each a type and a shape."""
    (stub_checkpoint(folder) / "config.json").write_text(json.dumps(config))
    described = {
        name: {"dtype": dtype, "shape": shape, "data_offsets": [0, 0]}
        for name, (dtype, *shape) in tensors.items()
    }
    header = json.dumps(described).encode()
    (folder / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header)
    if card:
        (folder / "README.md").write_text(card)
    return folder


def told_by(root, model, **settings):
    return local_runner("vllm", root, str(model), **settings).recorded_facts()


@pytest.mark.parametrize(
    ("key", "forms", "value"),
    [
        ("parameters", [32e9, 32 * 10**9, "32B", "32 billion", "32e9", "320亿"], 32 * 10**9),
        ("parameters", ["135M", "0.135b", "135,000,000", "135M parameters"], 135 * 10**6),
        ("parameters", ["235B-A22B", "0.235T"], 235 * 10**9),
        ("context", [128000, 128e3, "128k", "128K tokens", "128,000"], 128_000),
        ("released", [DAY, "2025-11-03", "2025/11/3", "3 November 2025", "Nov 3, 2025"], DAY),
        ("released", [datetime.datetime(2025, 11, 3, 9), "2025年11月3日"], DAY),
        ("license", ["apache-2.0", "Apache 2.0"], "Apache-2.0"),
        ("url", [" https://api-docs.example.org/v2-news"], "https://api-docs.example.org/v2-news"),
    ],
)
def test_facts_are_read_as_people_write_them(key, forms, value):
    assert {getattr(read_model("m", {key: form}, "m").entry, key) for form in forms} == {value}


@pytest.mark.parametrize(
    ("key", "forms", "remedy"),
    [
        ("parameters", [32, 7.5, -1e9, True, "8x7B", "big", "1,5B", float("inf"), {}], '"32B"'),
        ("context", [128, 0, True, 4096.5, "long", "128kb"], '"128k"'),
        ("released", [2025, 20251103, "2025-11", "03/11/2025", "2025-02-30"], "2026-11-03"),
        ("released", ["0225-11-03", "2205-11-03"], "Correct the year"),
        ("license", ["", "two\nlines", 2.0], '"Apache-2.0"'),
        (
            "url",
            ["example.org", "javascript:alert(1)", "./canary", "http://[canary", 7],
            "https://",
        ),
        ("url", ["https://u:canary@example.org", "https://example.org/?api_key=canary"], "no user"),
        (
            "url",
            [
                *("http://localhost:8000", "http://10.1.2.3", "http://[::1]/", "http://canary"),
                *("https://canary.internal", "https://api.canary.example", "https://a.example/v1/"),
                "https://canary.example/openai/chat/completions",
            ],
            "`base_url`",
        ),
    ],
)
def test_nonsense_is_refused_with_a_remedy_and_never_repeated(key, forms, remedy):
    for form in forms:
        with pytest.raises(EvalsiteError, match=f"^m: {key} ") as refusal:
            read_model("m", {key: form}, "m")
        assert remedy in str(refusal.value) and "canary" not in str(refusal.value)


def test_a_server_given_as_url_has_nobody_asked(sums_board, api):
    board = sums_board(2, a=adds)
    assert "--api-url" in board("run", "-m", "new", "--set", f"url={api.url}", status=2).stderr
    assert "must outlast" in board("run", "-m", "a", "--set", "context=8192", status=2).stderr
    board.configure(models={"a": {"url": "https://llm.example.org"}}, benchmarks=SUMS)
    assert "rename that key to `base_url`" in board("run", "--dry-run", status=2).stderr
    read_model("a", {"url": "https://platform.openai.com/docs/a"}, "a").check_address()


def test_adding_or_correcting_a_fact_asks_nothing_and_moves_no_score(sums_board, api):
    board = sums_board(4, a=adds)
    board("run")
    assert facts_on(board) == {"a": {}}
    before, asked = board.scores(), len(api.calls)
    board.configure(models={"a": api.entry(**STATED)}, benchmarks=SUMS)
    assert board.scores() == before
    board("run")
    assert (board.scores(), len(api.calls)) == (before, asked)
    assert facts_on(board) == {"a": STATED}
    assert json.loads(board("diff", "r0", "r1", "--format", "json").stdout) == []


PLUGIN = """
from evalsite import Reply, Runner, RunnerSettings

class Own(RunnerSettings):
    {}

class Mine(Runner):
    Settings = Own

    def ask(self, request):
        own = dict(self.settings)
        return Reply(f"The answer is {{len(own.get('url', '')) + own.get('context', 0)}}.")
"""


def test_a_plugin_keeps_its_own_url_and_context_and_they_are_no_facts(board):
    def configure(**more):
        own = {"runner": "mine.py", "url": "https://canary.example/answer", "context": 4096}
        board.configure(models={"m": own | more}, benchmarks=SUMS)

    board.write("mine.py", PLUGIN.format("url: str; context: int"))
    board.write_rows("sums.jsonl", sums(2))
    configure()
    board("run")
    assert board.answers()[0]["reply"] == "The answer is 4125."
    # As release 0.1 stored it, so that its results are still those of the entry.
    assert board.query("select model_digest from run") == [("23570b18796d141d27d6d64efb3da98b",)]
    configure(released="2025-11-03", parameters="32B")
    board("run")
    assert board.query("select count(*) from reply") == [(2,)]
    assert facts_on(board) == {"m": {key: STATED[key] for key in ("released", "parameters")}}
    configure()
    assert facts_on(board) == {"m": {}}


def test_a_plugin_without_a_url_of_its_own_has_a_home_page(board):
    board.write("mine.py", PLUGIN.format("base_url: str = 'http://localhost'"))
    board.write_rows("sums.jsonl", sums(2))
    entry = {"runner": "mine.py", **STATED}
    board.configure(models={"m": entry}, benchmarks=SUMS)
    assert "rename the key to `base_url`" in board("run", status=2).stderr
    board.configure(models={"m": entry | {"base_url": "http://localhost"}}, benchmarks=SUMS)
    board("run")
    board("export", "--submission", "-m", "m", "-o", "m.jsonl")
    assert read_lines(board.path / "m.jsonl")[0]["model"].items() >= STATED.items()


@pytest.mark.parametrize(("setting", "status"), [("pass", 0), ("url: str", 1)])
def test_a_plugin_judges_url_is_a_secret_only_as_its_own_setting(board, api, setting, status):
    board.write("mine.py", PLUGIN.format(setting) + "Mine.ask = lambda *_: Reply('A')")
    board.write_rows("sums.jsonl", sums(2))
    api.models["a"] = adds
    judge = {"runner": "mine.py", "evaluate": False, "url": "https://www.example.org/judge"}
    board.configure(
        models={"a": api.entry(url=STATED["url"]), "j": judge},
        benchmarks={"sums": SUMS["sums"] | {"kind": "factual", "judge": "j"}},
    )
    board("run")
    said = board("release", status=status).stderr
    assert ("the private address of the model j" in said) == bool(status)


def test_a_submission_carries_facts_and_the_board_s_entry_overrides_them(sums_board, api):
    board = sums_board(3, ours=adds)
    api.models["guest"] = adds
    guest = clone_of(board)
    guest.configure(models={"guest": api.entry(**STATED)}, benchmarks=SUMS)
    guest("run")
    guest("export", "--submission", "-m", "guest", "-o", "guest.jsonl")
    file = guest.path / "guest.jsonl"
    board("import", file)
    assert facts_on(board) == {"guest": STATED}

    before, (header, answers) = board.scores(), read_lines(file)
    header["model"]["context"] = 4096
    board("import", write_lines(file, header, answers))
    assert board.scores() == before
    board.configure(models={"guest": {"evaluate": False, "license": "MIT"}}, benchmarks=SUMS)
    assert facts_on(board) == {"guest": STATED | {"context": 4096, "license": "MIT"}}
    board("export", "--format", "eee", "-o", "out")
    (record,) = board.path.glob("out/**/guest/*.json")
    assert json.loads(record.read_text())["model_info"]["additional_details"]["context"] == "4096"

    header["model"]["url"] = "javascript:alert(1)"
    assert "model.url" in board("import", write_lines(file, header, answers), status=2).stderr


def test_a_run_stores_what_checkpoints_tell_and_a_merge_carries_it(board, tmp_path):
    for step in (1, 2):
        shape = {"w.weight": ("BF16", M, M * step)}
        card = "---\nlicense: mit\n---\n"
        headers_only(board.path / f"steps/{step}", shape, card, max_position_embeddings=2048)
    board.env["EVALSITE_VLLM"] = str(stand_in_vllm(tmp_path))
    board.write_rows("sums.jsonl", sums(2))
    sweep = {"runner": "vllm", "model": "steps/*", "private": False, "released": "2025-11-03"}
    tables = {"models": {"run": sweep, "run/2": {"context": "4k"}}, "benchmarks": SUMS}
    board.configure(**tables)
    board("run")
    board.query("update run set runner_settings = json_remove(runner_settings, '$.facts')")
    assert facts_on(board)["run/1"] == {"released": "2025-11-03"}
    assert "Starting" not in board("run").stderr

    elsewhere = BoardFolder(tmp_path / "elsewhere")
    elsewhere.configure(**tables)
    elsewhere("merge", board.path / "results.db")
    shared = {"released": "2025-11-03", "license": "MIT"}
    assert facts_on(elsewhere) == {
        "run/1": shared | {"parameters": M * M, "context": 2048},
        "run/2": shared | {"parameters": 2 * M * M, "context": 4000},
    }

    # A trial with other weights says nothing of those behind the score.
    board.configure(models={"one": {"runner": "vllm", "model": "steps/1"}}, benchmarks=SUMS)
    board("run")
    board("run", "-m", "one", "--set", "model=steps/2", "--limit", 1)
    assert facts_on(board)["one"]["parameters"] == M * M


def test_a_hub_model_tells_its_facts_before_its_weights_are_fetched(tmp_path, monkeypatch):
    hub()
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    facts = {"parameters": SMALL_SIZE, "context": 8192, "license": "Apache-2.0"}
    assert told_by(tmp_path, SMALL_MODEL) == facts | {
        "url": f"https://huggingface.co/{SMALL_MODEL}"
    }
    assert not list(tmp_path.rglob("*.safetensors"))

    runner = local_runner("transformers", tmp_path, SMALL_MODEL)
    vars(runner.checkpoint)["info"] = SimpleNamespace(
        private=True, siblings=runner.checkpoint.info.siblings
    )
    assert runner.recorded_facts() == facts | {"url": None}


def test_an_adapter_has_its_base_s_size_but_not_its_licence_or_page(tmp_path):
    adapter = random_adapter(tmp_path / "adapter", SMALL_MODEL, small_model_folder())
    assert told_by(tmp_path, adapter) == {"parameters": SMALL_SIZE, "context": 8192}


@pytest.mark.parametrize(
    ("kind", "shape"),
    [("mixtral", {"num_local_experts": 4}), ("qwen3", {"tie_word_embeddings": True})],
)
@pytest.mark.slow
def test_the_count_of_a_sharded_checkpoint_is_that_of_the_loaded_model(tmp_path, kind, shape):
    from transformers import AutoModelForCausalLM

    folder = tiny_checkpoint(tmp_path / "model", kind, **shape)
    network = AutoModelForCausalLM.from_pretrained(folder)
    (folder / "model.safetensors").unlink()
    network.save_pretrained(folder, max_shard_size="8KB")
    assert told_by(tmp_path, folder)["parameters"] == network.num_parameters()
    (folder / "model.safetensors.index.json").write_text('{"weight_map": {"a": "gone"}}')
    assert "parameters" not in told_by(tmp_path, folder)


def quantised(method, **keys):
    return {"quantization_config": {"quant_method": method, **keys}}


def packed_in(*widths):
    groups = {str(bits): {"weights": {"num_bits": bits}} for bits in widths}
    return quantised("compressed-tensors", config_groups=groups)


WHOLE = ("BF16", M, M)
HEAD = {"model.embed_tokens.weight": WHOLE, "lm_head.weight": WHOLE}
GPTQ = {"a.qweight": ("I32", M // 8, M), "a.qzeros": ("I32", 8, 125), "a.scales": ("F16", 8, M)}
PACKED = {"a.weight_packed": ("I32", M, M // 8), "a.weight_scale": WHOLE}


@pytest.mark.parametrize(
    ("tensors", "config", "count"),
    [
        (HEAD, {"tie_word_embeddings": True}, M * M),
        (HEAD, {"text_config": {"tie_word_embeddings": False}}, 2 * M * M),
        (HEAD, {}, None),
        ({"h.0.attn.bias": WHOLE, "h.0.attn.c_attn.weight": WHOLE}, {}, M * M),
        (GPTQ | {"a.g_idx": ("I32", M)}, quantised("gptq", bits=4), M * M),
        (GPTQ, quantised("awq", bits=8), M * M // 2),
        (GPTQ, {}, None),
        (PACKED, packed_in(4), M * M),
        (PACKED, packed_in(4, 8), None),
        ({"a.weight": ("F8_E4M3", M, M), "a.weight_scale_inv": WHOLE}, quantised("fp8"), M * M),
        ({"a.weight": ("I8", M, M)}, quantised("fp8"), None),
        ({"a.weight": ("I8", M, M), "a.SCB": WHOLE}, quantised("bitsandbytes"), M * M),
        (
            {"a.weight": ("U8", M * M // 2, 1), "a.weight.absmax": ("F32", M)},
            quantised("bitsandbytes"),
            M * M,
        ),
        ({"a_blocks": ("U8", M, M // 2), "a_scales": ("U8", M)}, quantised("mxfp4"), M * M),
        ({"a.weight": WHOLE}, quantised("aqlm"), None),
        (
            {"model.layers.0.a": WHOLE, "model.layers.1.a": WHOLE},
            {"num_hidden_layers": 1, "num_nextn_predict_layers": 1},
            M * M,
        ),
    ],
)
def test_packed_and_repeated_tensors_give_the_true_count_or_none(tmp_path, tensors, config, count):
    folder = headers_only(tmp_path / "model", tensors, **config)
    assert told_by(tmp_path, folder).get("parameters") == count


YARN = {"factor": 4, "original_max_position_embeddings": 2048}


@pytest.mark.parametrize(
    ("config", "card", "facts"),
    [
        ({"text_config": {"n_positions": 1024}}, "license: [mit]", (1024, "MIT")),
        (
            {"max_position_embeddings": 8192, "rope_scaling": YARN},
            "license: other\nlicense_name: orion",
            (8192, "orion"),
        ),
        ({"max_position_embeddings": 2048, "rope_scaling": YARN}, "license: other", (None, None)),
        ({"max_position_embeddings": 4096, "seq_length": 8192}, "license: unknown", (None, None)),
        ({"max_position_embeddings": [1]}, "license: [", (None, None)),
    ],
)
def test_a_doubtful_context_or_licence_is_left_out(tmp_path, config, card, facts):
    folder = headers_only(tmp_path / "model", {}, f"---\n{card}\n---\nlicense: no", **config)
    told = told_by(tmp_path, folder)
    assert (told.get("context"), told.get("license")) == facts
