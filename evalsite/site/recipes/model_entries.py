"""Turning a model's published identity back into an entry of evalsite.toml for a recipe."""

from typing import Any, NamedTuple

from evalsite.board.types import SUBMISSION_RUNNER, Setup
from evalsite.util.text import slug
from runners.api.anthropic import OLD_VERSION, ONLY_IN_OLD_VERSION
from runners.api.providers import Provider, providers

API_RUNNERS = ("openai", "anthropic")
_DIGITS = 12
# How an identity stands for a file or an address that it must not name.
_STAND_INS = ({"fingerprint"}, {"hash"})


class Need(NamedTuple):
    """Something that a reader must supply to follow a recipe. `kind` chooses the wording."""

    kind: str
    owner: str  # a model's id, or a benchmark's title
    name: str = ""
    check: str = ""  # the start of a hash by which to know it


def model_entry(model: str, setup: Setup, role: str) -> dict[str, Any]:
    """Rebuild the [models] entry that would give a model the published identity in `setup`."""
    rest = dict(setup.identity)
    entry = {"runner": setup.runner, "model": rest.pop("name", None)}
    if rest.pop("plugin", None):
        rest.pop("own", None)
        rest |= rest.pop("settings", {})
        return entry | {key: _with_placeholders(value) for key, value in rest.items()}
    if rest.pop("fingerprint", None):
        entry["model"] = _checkpoint_folder(model)
    if commit := rest.pop("commit", None):
        entry["revision"] = commit
    if base := rest.pop("base", None):
        entry["base_model"] = base.get("name") or _base_folder(model)
        entry |= {"base_revision": base["commit"]} if "commit" in base else {}
    if rest.pop("chat_template", None):
        entry["chat_template"] = _template_file(model)
    if rest.pop("replies", None):
        entry["file"] = _replies_file(model)
    if setup.runner in API_RUNNERS:
        provider = providers().get(rest.get("provider", ""), Provider())
        entry["base_url"] = provider.base_url or f"https://{role}.example/v1"
        if provider.key_variable or not provider.base_url:
            entry["api_key_env"] = provider.key_variable or f"{role.upper()}_API_KEY"
        if provider.runner == "anthropic" and rest.get("sampling", {}).keys() & ONLY_IN_OLD_VERSION:
            entry["headers"] = {"anthropic-version": OLD_VERSION}
    return entry | {key: _with_placeholders(value) for key, value in rest.items()}


def model_needs(model: str, setup: Setup) -> list[Need]:
    files = {
        "fingerprint": ("checkpoint", _checkpoint_folder(model)),
        "chat_template": ("chat_template", _template_file(model)),
        "replies": ("replies", submission_file(model, setup) or _replies_file(model)),
    }
    needs = [
        Need(kind, model, name, setup.identity[key][:_DIGITS])
        for key, (kind, name) in files.items()
        if key in setup.identity
    ]
    if "plugin" in setup.identity:
        needs.append(Need("runner_plugin", model, setup.identity["plugin"]))
    if fingerprint := setup.identity.get("base", {}).get("fingerprint"):
        needs.append(Need("checkpoint", model, _base_folder(model), fingerprint[:_DIGITS]))
    return needs + [
        Need("engine", model, f"engine.{key}")
        for key, value in setup.identity.get("engine", {}).items()
        if _with_placeholders(value) != value
    ]


def submission_file(model: str, setup: Setup) -> str | None:
    """The file that a recipe imports instead of running, if the replies were submitted."""
    return f"submissions/{slug(model)}.jsonl" if setup.runner == SUBMISSION_RUNNER else None


def _checkpoint_folder(model: str) -> str:
    return f"./checkpoints/{slug(model)}"


def _base_folder(model: str) -> str:
    return f"{_checkpoint_folder(model)}-base"


def _template_file(model: str) -> str:
    return f"{slug(model)}.jinja"


def _replies_file(model: str) -> str:
    return f"{slug(model)}-replies.csv"


def _with_placeholders(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_placeholders(item) for item in value]
    if not isinstance(value, dict):
        return value
    if set(value) in _STAND_INS:
        return "PATH_OR_ADDRESS"
    return {key: _with_placeholders(item) for key, item in value.items() if item is not None}
