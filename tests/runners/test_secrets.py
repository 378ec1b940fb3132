"""A key in the path of a model's address."""

import pytest

from runners.secrets import public_address
from tests.support.api import adds, error

KEY = "canary7f3a9c2e41d0b8"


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
