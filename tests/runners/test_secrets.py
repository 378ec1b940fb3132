"""Which names hold secrets, and a key in the path of a model's address."""

import pytest

from evalsite.core.hashing import digest
from runners.api.request_body import checked_body
from runners.local.vllm.flags import engine_identity
from runners.secrets import (
    holds_login,
    is_secret,
    is_secret_parameter,
    may_be_secret,
    public_address,
)
from tests.support.api import adds, error

KEY = "canary7f3a9c2e41d0b8"
PLAIN = "open-sesame"
ALWAYS = """api_key apiKey x-api-key access_key private_key auth_key hf_key api_key_env token
    hf_token auth_token access_token bearer_token Authorization headers client_secret password
    db_passwd credentials"""
IF_RANDOM = "key searchKey wandb_token api_tokens auth cookie session_cookie signature"
HARMLESS = {
    "max_tokens": 512,
    "answer_key": "ground_truth_v2",
    "key": "label",
    "stop_token": "<|reserved_special_token_12|>",
    "stop_token_ids": [128009],
    "tokenizer": "Qwen2p5Coder32BInstruct",
    "keywords": ["sha256checksum1"],
    "setup_code": "digest = sha256checksum1()",
    "function_signature": "def add(a, b)",
    "func_sig": "parseInt32Array(x)",
    "author": "Ada",
}


@pytest.mark.parametrize("name", ALWAYS.split())
def test_some_names_are_secret_whatever_they_hold(name):
    assert all(rule(name, PLAIN) for rule in (is_secret, may_be_secret, is_secret_parameter))
    assert engine_identity({"extra": {name: PLAIN, "n": 1}}, None) == {"extra": {"n": 1}}
    with pytest.raises(ValueError, match="must not hold a key"):
        checked_body({"extra": {name: PLAIN}})


@pytest.mark.parametrize("name", IF_RANDOM.split())
def test_other_names_are_secret_if_the_value_looks_random(name):
    assert (is_secret(name, KEY), is_secret(name, PLAIN)) == (True, False)
    assert holds_login(f"https://example.org/?{name}=x")
    with pytest.raises(ValueError, match="must not hold a key"):
        checked_body({name: KEY})


@pytest.mark.parametrize("name", ["key", "search_key", "sig", "auth", "cookie", "code"])
def test_the_gate_needs_no_random_value(name):
    assert may_be_secret(name, PLAIN)


def test_harmless_names_stay_in_identities_and_links():
    assert [name for name, value in HARMLESS.items() if is_secret(name, value)] == []
    assert not may_be_secret("tokenizer", "Qwen/Qwen3-8B")
    assert not holds_login("https://example.org/?rlkey=a1&authuser=0&author=me&lang_code=en")
    assert not holds_login("https://example.org/?author_id=5&authors=x&code=qwen2-7b-chat")
    assert all(holds_login(f"https://example.org/?{name}={KEY}") for name in ("code", "sig"))
    checked_body({"prompt_cache_key": KEY, "stop_token": "<eos>"})


RUNNER = """
import pathlib, re
import runners.secrets
from evalsite import Reply, Runner, RunnerSettings

if pathlib.Path("older").exists():  # a rule that does not know `auth_key`
    runners.secrets._KEY_NAME = re.compile("api_key")

class Mine(Runner):
    class Settings(RunnerSettings):
        auth_key: str
        answer_key: str | None = None
        max_new_tokens: int | None = None

    def ask(self, request):
        with open("asked", "a") as file:
            file.write(".")
        return Reply("2")
"""


@pytest.mark.parametrize("own", [{}, {"answer_key": "ground_truth_v2", "max_new_tokens": 9}])
def test_replies_outlast_a_setting_that_is_newly_found_secret(sums_board, own):
    board = sums_board(4, a=adds)
    board.write("mine.py", RUNNER)
    flags = [f"--set={key}={value}" for key, value in ({"auth_key": PLAIN} | own).items()]
    board.write("older", "")
    board("run", "-m", "m", "--runner", "mine.py", *flags)
    (board.path / "older").unlink()
    board("run", "-m", "m", "--runner", "mine.py", *flags)

    assert (board.path / "asked").read_text() == "...."
    identity = {"name": "m", "plugin": "mine.py"} | ({"settings": own} if own else {})
    hashes = {hash for (hash,) in board.query("SELECT model FROM run")}
    assert len(hashes) == 2 and digest({"id": "m"} | identity) in hashes


@pytest.mark.parametrize(
    "key",
    [KEY, "sk-canary", "3f2b8c1e-0000-4000-8000-9d4e7a6b5c21", "cAnaryWithoutAnyDigitInItAtAll"],
)
def test_a_key_is_no_part_of_an_address_as_shown(key):
    assert public_address(f"https://gate.example/{key}/v1?key=x") == "https://gate.example/.../v1"


@pytest.mark.parametrize(
    "path",
    [
        "compatible-mode/v1",
        "v1beta/openai",
        "openai/deployments/gpt-4o-mini-2024-07-18",
        "models/Qwen3-235B-A22B-Instruct-2507-FP8/v1",
    ],
)
def test_names_and_versions_stay(path):
    assert public_address(f"https://gate.example/{path}") == f"https://gate.example/{path}"


def test_a_key_in_the_path_is_neither_stored_nor_shown(sums_board, api):
    def echoes(call):
        return error(500, f"at /{KEY}/v1") if "is 1 " in call.prompt else f"{KEY} {adds(call)}"

    replicas = [api.url, api.url.replace("/v1", f"/{KEY}/v1")]
    board = sums_board(4, a=echoes, model={"base_url": replicas, "retries": 0})
    done = board("run", status=1)
    assert KEY not in done.stdout + done.stderr
    assert board.files_containing(KEY) == [board.path / "evalsite.toml"]
    assert "/.../v1" in board.query("SELECT runner_settings FROM run")[0][0]
