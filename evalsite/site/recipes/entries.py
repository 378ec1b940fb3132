"""A recipe's evalsite.toml entries for a model or a benchmark, and what each needs of a reader."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from evalsite.board.releases.view import ReleaseView
from evalsite.board.types import SUBMISSION_RUNNER, BenchmarkTable, Setup
from evalsite.core.description import ADDRESS_KEYS, FILE_KEYS
from evalsite.datasets import starters
from evalsite.util.files import is_pattern
from evalsite.util.text import as_json, slug
from runners.api.anthropic import OLD_VERSION, ONLY_IN_OLD_VERSION
from runners.api.providers import Provider, providers
from runners.base import PLAIN_TEMPLATE

API_RUNNERS = ("openai", "anthropic")
FOLDER = "recipes/"
# The kinds of need that the recipe meets by itself, or with a file from this site.
AVAILABLE_NEEDS = {"starter", "url", "dataset", "judge_template", "edition"}

_DIGITS = 12
# How an identity stands for a file or an address that it must not name.
_STAND_INS = ({"fingerprint"}, {"hash"})


class Need(NamedTuple):
    """Something that a reader must supply to reproduce a result. `kind` selects its message."""

    kind: str
    owner: str  # a model's id, or a benchmark's title
    name: str = ""
    check: str = ""  # the start of a hash by which to know it


def model_entry(model: str, setup: Setup, role: str) -> dict[str, Any]:
    """Rebuild a model's [models] entry from `setup`. `role` names its placeholder URL and key."""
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
    if template := rest.pop("chat_template", None):
        entry["chat_template"] = template if template == PLAIN_TEMPLATE else _template_file(model)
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
        if setup.identity.get(key, PLAIN_TEMPLATE) != PLAIN_TEMPLATE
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
    """Path of the replies that a recipe imports for a submitted model. None for other models."""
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


def recipe_settings(release: ReleaseView, table: BenchmarkTable) -> dict[str, Any]:
    """A benchmark's evalsite.toml entry for a recipe, naming the files that the site offers."""
    settings = table.settings | _offered(table)
    if table.name in release.need_a_folder:
        settings["folder"] = slug(table.name)
    if not table.judge:  # graded by rules, which read no judge's prompt
        settings.pop("judge_template", None)
    return settings


def data_needs(table: BenchmarkTable, settings: dict[str, Any]) -> list[Need]:
    """What a reader needs to run a benchmark. `settings` are its entry in the recipe."""
    title, offered = table.title, _offered(table)
    needs = [Need("closed", title)] if table.closed else []
    if table.closed and table.methodology.amendments:
        needs.append(Need("amendments", title))
    if "dataset" in settings and not table.closed:
        needs.append(Need("dataset", title, settings["dataset"]))
    for key in (key for key in FILE_KEYS if key in settings):
        if key in offered:
            needs.append(Need(key, title, offered[key]))
        elif key != "file":
            needs.append(Need("data", title, settings[key]))
        elif not table.closed and is_pattern(settings[key]):
            needs.append(Need("files", title, settings[key]))
        elif not table.closed:
            kind = "starter" if is_starter(settings[key]) else "url" if "url" in settings else key
            needs.append(Need(kind, title, settings[key], settings.get("url", "")))
    if "plugin" in settings:
        source = table.methodology.environment["source"]
        needs.append(Need("plugin", title, settings["kind"], source))
    return needs + [Need("address", title, key) for key in ADDRESS_KEYS if key in settings]


def is_starter(file: str) -> bool:
    return file.startswith(starters.PREFIX)


def offered_files(release: ReleaseView) -> dict[str, bytes]:
    """The judge prompts and question lists that the site offers for recipes, by path."""
    # Each only repeats what the release's data files publish.
    return dict(pair for table in release.board.benchmarks for pair in _files(release, table))


def _files(release: ReleaseView, table: BenchmarkTable) -> Iterator[tuple[str, bytes]]:
    offered = _offered(table)
    if name := offered.get("judge_template"):
        yield FOLDER + name, str(table.methodology.judge_template).encode()
    if name := offered.get("edition"):
        ids = release.gradebook(table.name).protocols[table.protocol].ids
        yield FOLDER + name, b"".join(as_json({"id": id}) for id in ids)


def _offered(table: BenchmarkTable) -> dict[str, str]:
    """The names of a benchmark's files that can be rebuilt from published data, by setting."""
    offered = {}
    if "judge_template" in table.settings and table.methodology.judge_wording == "file":
        offered["judge_template"] = f"{slug(table.name)}-judge.txt"
    # A trial run's gradebook lists only a part of the edition.
    if "edition" in table.settings and not (table.closed or table.limit):
        offered["edition"] = f"{slug(table.name)}-edition.jsonl"
    return offered
