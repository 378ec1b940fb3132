"""Every Eval Ever's own schemas, from its wheel. Run as a module, it only fetches that."""

import hashlib
import json
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from jsonschema import Draft7Validator
from platformdirs import user_cache_path

VERSION = "0.3.0"
SHA256 = "564b8bc624c1f822f749a769dc69dc058a736e83d920cbeb147c3a30d3152317"
WHEEL = user_cache_path("evalsite-ci") / f"every_eval_ever-{VERSION}-py3-none-any.whl"


def fetch():
    """The package needs Python 3.12, so it is not installed, and none of its code runs."""
    if not WHEEL.exists():
        WHEEL.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=WHEEL.parent) as folder:
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--retries", "1"]
            only = ["--no-deps", "--python-version", "3.12", "--dest", folder]
            subprocess.run([*pip, *only, f"every-eval-ever=={VERSION}"], check=True, timeout=120)
            Path(folder, WHEEL.name).replace(WHEEL)
    assert hashlib.sha256(WHEEL.read_bytes()).hexdigest() == SHA256, (
        f"{WHEEL} is not the pinned one"
    )


@cache
def validators():
    """That of a record, and that of an item."""
    try:
        fetch()
    except (subprocess.SubprocessError, OSError):
        pytest.skip(f"needs {WHEEL}, which pip could not download")
    with zipfile.ZipFile(WHEEL) as wheel:
        return [
            Draft7Validator(json.loads(wheel.read(f"every_eval_ever/schemas/{name}.schema.json")))
            for name in ("eval", "instance_level_eval")
        ]


if __name__ == "__main__":
    fetch()
