"""Programs and outside data that tests depend on. Without one, a test skips and names it."""

import os
import shutil
from functools import cache
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("EVALSITE_TEST_SHARED", REPOSITORY.parent / "shared"))
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def shared(path):
    """A file or folder of public data: the copy in SHARED, or else a downloaded one."""
    if (SHARED / path).exists():
        return SHARED / path
    from tests.support.data import public_data

    try:
        return public_data.downloader().fetch(path)
    except public_data.Unavailable as error:
        pytest.skip(f"needs {path}, which is not in {SHARED}: {error}")


def program(name):
    found = shutil.which(name)
    if not found:
        pytest.skip(f"needs the program {name}")
    return found


def hub():
    """Skip unless the Hugging Face Hub serves the small model, whether or not it is cached."""
    if problem := _hub_problem():
        pytest.skip(f"needs {SMALL_MODEL} from the Hugging Face Hub: {problem}")


@cache
def _hub_problem():
    from huggingface_hub import HfApi

    try:
        HfApi().model_info(SMALL_MODEL, timeout=30)
    except Exception as error:  # the Hub's errors and its HTTP client's share no base class
        return repr(error)
    return None
