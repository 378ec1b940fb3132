"""What identifies local weights, and the checks before an engine starts."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants, hf_api

from evalsite.config.schema import SamplingSettings
from runners import ModelUnusable
from runners.local.checkpoints import fingerprint
from runners.local.runner import explicit_sampling
from tests.support.engines.checkpoints import (
    TEMPLATE,
    local_runner,
    question,
    small_model_folder,
    stub_checkpoint,
)
from tests.support.needs import SMALL_MODEL

COMMITS = {"main": "a" * 40, "v1": "b" * 40}
ADAPTER = b'{"r": 8, "base_model_name_or_path": "org/public", "revision": "v1"}'


def identity(root, model="model", **settings):
    return local_runner("transformers", root, model, **settings).identity()


@pytest.fixture
def folder(tmp_path):
    return stub_checkpoint(tmp_path / "model")


class Hub(BaseHTTPRequestHandler):
    """The Hub's answers for a public, a gated and an unknown model, and for an adapter."""

    def do_HEAD(self):
        _, _, name, _, revision, file = self.path.split("/")
        commit = COMMITS.get(revision, revision)
        if name == "gated":
            status, code = 401, "GatedRepo"
        elif name == "unknown":
            status, code = 401, "RepoNotFound"
        elif commit not in COMMITS.values():
            status, code = 404, "RevisionNotFound"
        elif name == "gguf" or (name, file) == ("lora", "config.json"):
            status, code = 404, "EntryNotFound"
        else:
            status, code = 200, ""
        self.send_response(status)
        etag = hashlib.sha1(file.encode()).hexdigest()
        self.content = ADAPTER if name == "lora" else b"{}"
        headers = {"X-Error-Code": code, "X-Repo-Commit": commit, "ETag": etag}
        headers["Content-Length"] = len(self.content)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        if self.path.startswith("/api/models/"):
            self.send_response(200)
            self.end_headers()
            file = "adapter_model.safetensors" if "/lora/" in self.path else "config.json"
            self.wfile.write(
                json.dumps({"id": "org/any", "siblings": [{"rfilename": file}]}).encode()
            )
        else:
            self.do_HEAD()
            self.wfile.write(self.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    address = f"http://127.0.0.1:{server.server_port}"
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(hf_api.api, "endpoint", address)

    def shut_down():
        server.shutdown()
        server.server_close()

    yield shut_down
    shut_down()


def test_a_real_hub_name_resolves_to_its_commit(tmp_path):
    commit = small_model_folder().name
    runner = local_runner("transformers", tmp_path, SMALL_MODEL)
    assert runner.identity() == {"name": SMALL_MODEL, "commit": commit}
    assert runner.checkpoint.has_chat_template()


def test_the_engine_gets_the_commit_and_not_the_revision(tmp_path, hub):
    runner = local_runner("vllm", tmp_path, "org/public", revision="v1")
    assert runner.identity() == {"name": "org/public", "commit": COMMITS["v1"]}
    assert runner.checkpoint.source() == ("org/public", COMMITS["v1"])


def test_without_the_hub_the_cached_commit_serves(tmp_path, hub, caplog):
    online = identity(tmp_path, "org/public")
    hub()
    runner = local_runner("vllm", tmp_path, "org/public")
    assert runner.identity() == online
    assert runner.checkpoint.source()[0].endswith(f"snapshots/{COMMITS['main']}")
    assert "Using the cached copy" in caplog.text
    with pytest.raises(ModelUnusable, match=r"not in the cache.*unreachable.*Check the connection"):
        identity(tmp_path, "org/other")


def test_an_adapter_on_the_hub_is_pinned_with_its_base(tmp_path, hub):
    runner = local_runner("vllm", tmp_path, "org/lora")
    base = {"name": "org/public", "commit": COMMITS["v1"]}
    assert runner.identity() == {"name": "org/lora", "commit": COMMITS["main"], "base": base}
    assert runner.checkpoint.source() == ("org/public", COMMITS["v1"])
    runner.adapted.fetch_adapter()
    assert (runner.adapted.folder / "adapter_model.safetensors").exists()
    hub()
    assert identity(tmp_path, "org/lora") == runner.identity()


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("org/gated", {}, "gated.*hf auth login"),
        ("org/unknown", {}, "neither a folder nor a model.*Correct the name"),
        ("not a name", {}, "neither a folder nor a model"),
        ("org/public", {"revision": "v9"}, "no revision 'v9'"),
        ("org/gguf", {}, "has no config.json"),
        ("./gone", {}, "there is no folder"),
        ("runs/a/step-9", {}, "there is no folder"),
        ("model/model.safetensors", {}, "not a folder with a config.json"),
        ("model", {"revision": "main"}, "is a folder"),
        ("model", {"chat_template": "gone.jinja"}, "gone.jinja.*No such file"),
        ("model", {"chat_template": "model/model.safetensors"}, "holds no Jinja"),
    ],
)
def test_a_wrong_model_names_cause_and_remedy(tmp_path, hub, folder, model, settings, message):
    with pytest.raises(ModelUnusable, match=message):
        identity(tmp_path, model, **settings)


def test_a_folder_is_known_by_content_alone(tmp_path, folder):
    copy = shutil.copytree(folder, tmp_path / "elsewhere", copy_function=shutil.copyfile)
    for leftover in ("optimizer.pt", "rng_state_0.pth", "trainer_state.json", "README.md"):
        (copy / leftover).write_text("left over")
    stub_checkpoint(copy / "checkpoint-500")
    # Pinned, because a change would void every stored reply of a folder.
    pinned = {"fingerprint": "7619298dc31ab81fda3d7eab43600e43f627697731bbe3c2ffce66a50c14b5b0"}
    assert identity(tmp_path) == identity(tmp_path, str(copy)) == pinned


@pytest.mark.parametrize(
    "name", ["model.safetensors", "config.json", "tokenizer.json", "modeling.py", "shards/1.bin"]
)
def test_any_model_file_changes_the_fingerprint(tmp_path, folder, name):
    (folder / "shards").mkdir()
    index = {"weight_map": {"layer": "shards/1.bin"}}
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps(index))
    (folder / name).write_text("one")
    runner = local_runner("transformers", tmp_path, "model")
    before = runner.identity()
    (folder / name).write_text("two")
    assert identity(tmp_path) != before
    with pytest.raises(ModelUnusable, match="changed after the run began"):
        runner.checkpoint.check_unchanged(tmp_path / "cache")


def test_weights_are_read_once_until_they_change(tmp_path, folder, monkeypatch):
    monkeypatch.setattr(fingerprint, "SETTLED_SECONDS", -1)
    read, digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda f, a: read.append(f.name) or digest(f, a))
    before = identity(tmp_path)
    assert identity(tmp_path) == before
    assert len(read) == 3

    weights = folder / "model.safetensors"
    old = weights.stat()
    while weights.stat().st_ctime_ns == old.st_ctime_ns:
        weights.write_text("WEIGHTS")
        os.utime(weights, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert identity(tmp_path) != before
    assert read[3:] == [str(weights)]


def test_a_chat_template_counts_by_content(tmp_path, folder):
    for name, text in {"a": TEMPLATE, "b": "\ufeff" + TEMPLATE, "c": "<s>" + TEMPLATE}.items():
        (tmp_path / name).write_text(text)
    a, b, c = (identity(tmp_path, chat_template=name) for name in "abc")
    assert a == b
    assert c != a != identity(tmp_path)


@pytest.mark.parametrize("runner", ["transformers", "vllm"])
def test_a_missing_chat_template_is_found_before_loading(tmp_path, hub, folder, runner):
    settings = {"executable": sys.executable} if runner == "vllm" else {}
    (folder / "chat_template.jinja").rename(tmp_path / "chat.jinja")
    for model in ("model", "org/public"):
        with pytest.raises(ModelUnusable, match=r"no chat template.*set `chat_template`"):
            local_runner(runner, tmp_path, model, **settings).check_setup()
        local_runner(runner, tmp_path, model, chat_template="chat.jinja", **settings).check_setup()


def test_every_sampling_setting_is_sent():
    assert explicit_sampling(question("?")).keys() == SamplingSettings.model_fields.keys()
    with pytest.raises(ModelUnusable, match="cannot honour logit_bias"):
        explicit_sampling(question("?", logit_bias={}))


def test_reading_the_settings_imports_nothing_heavy():
    heavy = {"torch", "transformers", "vllm", "aiohttp", "huggingface_hub"}
    runners = "runners.local.vllm.runner, runners.local.transformers.runner"
    code = f"import sys, {runners}; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
