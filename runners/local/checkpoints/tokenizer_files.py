"""Which tokens are special, read from a tokenizer's files, since vLLM's server does not say."""

import json
from pathlib import Path
from typing import Any

from runners.local.think_tags import SpecialTokens


def special_tokens(source: str, revision: str | None, root: Path) -> SpecialTokens:
    """`source` is a folder, or a name on the Hub whose tokenizer an engine has just loaded."""
    config, vocabulary = (
        _read(source, revision, root, name) for name in ("tokenizer_config.json", "tokenizer.json")
    )
    added = [*vocabulary.get("added_tokens", ()), *config.get("added_tokens_decoder", {}).values()]
    tokens = [each for each in added if each.get("special")]
    for key, value in config.items():
        if key.endswith("_token"):
            tokens.append(value)
        elif key.endswith("_special_tokens") and isinstance(value, list | dict):
            tokens += value.values() if isinstance(value, dict) else value
    texts = (each.get("content") if isinstance(each, dict) else each for each in tokens)
    return SpecialTokens(text for text in texts if isinstance(text, str))


def _read(source: str, revision: str | None, root: Path, name: str) -> Any:
    file: Any = root / source / name
    if not (root / source).exists():
        from huggingface_hub import try_to_load_from_cache

        file = try_to_load_from_cache(source, name, revision=revision)
    is_there = isinstance(file, str | Path) and Path(file).is_file()
    return json.loads(Path(file).read_bytes()) if is_there else {}
