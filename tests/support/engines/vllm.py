"""Real vLLM, with settings that suit two CPU cores."""

import os

import pytest

SMALL_ENGINE = {
    "dtype": "float32",  # bfloat16 is slow on a CPU that emulates it
    "enforce_eager": True,
    "max_num_seqs": 16,
    "max_num_batched_tokens": 512,
}


def require_vllm():
    if not os.environ.get("EVALSITE_VLLM"):
        pytest.skip("needs vLLM: set EVALSITE_VLLM to the path of its `vllm` program")
