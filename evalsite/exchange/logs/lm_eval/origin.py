"""Which model a results file of lm-evaluation-harness is of, and when it ran."""

import re
from datetime import UTC, datetime
from pathlib import Path

from evalsite.exchange.logs.fields import Json, at_revision
from runners import Access

_API_BACK_END = re.compile("completions|chat|anthropic|litellm|textsynth|watsonx|gpt3")
_STAMP = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d)-(\d\d)-(\d\d)(\.\d+)?")


def config_of(content: Json) -> Json:
    """A run's settings. Some forks put the model's arguments at the top."""
    return content.get("config") or {"model_args": content.get("model_args")}


def model_of(content: Json) -> str:
    """Empty if the file names no model."""
    config = config_of(content)
    arguments = config.get("model_args") or {}
    if isinstance(arguments, str):
        arguments = dict(re.findall(r"(\w+)=([^,]*)", arguments))
    # The last two are of OpenAI's first API, and of GPT-NeoX, which also gives an iteration.
    keys = ("peft", "delta", "pretrained", "model", "engine", "load")
    names = [content.get("model_name"), *map(arguments.get, keys), config.get("model")]
    revision = config.get("model_revision") or arguments.get("revision")
    name = str(next(filter(None, names), ""))
    return name and at_revision(name, revision or arguments.get("iteration"))


def access_of(content: Json) -> Access:
    return "api" if _API_BACK_END.search(str(config_of(content).get("model"))) else "weights"


def stamp_of(file: Path) -> str | None:
    """The time in a file's name, which a run's results and samples share."""
    return found[0] if (found := _STAMP.search(file.name)) else None


def date_of(content: Json, file: Path) -> str | None:
    if (date := content.get("date")) is not None:
        return date if isinstance(date, str) else datetime.fromtimestamp(date, UTC).isoformat()
    return found.expand(r"\1T\2:\3:\4") if (found := _STAMP.search(file.name)) else None
