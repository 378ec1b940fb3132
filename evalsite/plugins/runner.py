"""A plugin's runner, made safe to run."""

from copy import deepcopy
from dataclasses import replace
from time import monotonic
from typing import Any

from evalsite.config.models import ModelConfig, keys_beside_plugins
from evalsite.config.schema import Table
from evalsite.config.validation import validate
from evalsite.errors import EvalsiteError
from evalsite.plugins import returns
from evalsite.plugins.boundary import Rule, guard
from evalsite.plugins.loading import RUNNER, Plugin, load_plugin
from evalsite.plugins.settings import deciding, own_values, read_settings
from runners import (
    Access,
    ModelUnusable,
    NotSent,
    Reply,
    ReplyMissing,
    Request,
    RequestFailed,
    Runner,
    RunnerSettings,
    Workspace,
)
from runners.facts import FACT_KEYS, Facts

SOURCE_KEY = "plugin_source"  # among a run's recorded settings

_RULES = {
    "identity": Rule(returns.table, ModelUnusable),
    "check_setup": Rule(error=ModelUnusable),
    "check_service": Rule(error=ModelUnusable),
    "start": Rule(returns.optional_text, ModelUnusable),
    "ask": Rule(returns.reply, RequestFailed, passing=(ModelUnusable, NotSent, ReplyMissing)),
    "stop": Rule(is_cleanup=True),
}


class _Declared(Table):
    access: Access


def make_plugin_runner(model: ModelConfig, workspace: Workspace) -> Runner[Any]:
    where, common = f"model {model.id}", keys_beside_plugins()
    plugin = load_plugin(RUNNER, model.entry.runner, workspace.root, where)
    stated = {key: model.keys[key] for key in _fact_keys(plugin) if key in model.keys}
    facts = validate(Facts, stated, where)
    keys = {key: value for key, value in model.keys.items() if key not in {*common, *stated}}
    settings = read_settings(plugin, "Settings", RunnerSettings, keys, where, beside=common)
    if facts.url and "base_url" in type(settings).model_fields.keys() - keys.keys():
        raise EvalsiteError(
            f"{where}: `url` is published as its home page. If that is its server, rename the key "
            "to `base_url`. Otherwise state `base_url` too."
        )
    with plugin.code.explaining(EvalsiteError):
        runner: Runner[Any] = plugin.cls(model.name, settings, workspace)
        if not hasattr(runner, "gpus"):
            raise EvalsiteError(f"{plugin.name}: `__init__` must pass its arguments on to super().")
        validate(_Declared, {"access": runner.access}, plugin.name)
        guard(runner, Runner, plugin.code, _RULES)
    _complete(runner, plugin, model)
    vars(runner)["recorded_facts"] = lambda: facts.model_dump(mode="json")
    return runner


def _fact_keys(plugin: Plugin) -> set[str]:
    """Those that are not the plugin's own settings, by name or by alias."""
    table = getattr(plugin.cls, "Settings", None)
    if getattr(table, "model_config", {}).get("extra") == "allow":
        return set()
    own: set[object] = set()
    for name, field in getattr(table, "model_fields", {}).items():
        aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
        own |= {
            name,
            *(alias if isinstance(alias, str | None) else alias.path[0] for alias in aliases),
        }
    return set(FACT_KEYS) - own


def _complete(runner: Runner[Any], plugin: Plugin, model: ModelConfig) -> None:
    """Adds what a built-in sees to itself."""
    own_identity, own_start, own_ask = runner.identity, runner.start, runner.ask

    def identity() -> dict[str, Any]:
        own = {k: v for k, v in own_identity().items() if (k, v) != ("name", model.name)}
        parts = {"settings": own_values(runner.settings, RunnerSettings), "own": own}
        public = {name: deciding(part, runner.workspace.root) for name, part in parts.items()}
        # Not its source: a new comment must not cost every reply again.
        return {"name": model.name, "plugin": plugin.name} | {k: v for k, v in public.items() if v}

    async def start() -> str:
        source = f"{plugin.name} {plugin.source_hash}"
        return f"{engine} ({source})" if (engine := await own_start()) else source

    async def ask(request: Request) -> Reply:
        # Other models are sent the same messages and sampling.
        messages, sampling = deepcopy((request.messages, request.sampling))
        began = monotonic()
        reply = await own_ask(replace(request, messages=messages, sampling=sampling))
        return replace(reply, latency=monotonic() - began) if reply.latency is None else reply

    # The gate looks for the key in that variable, also after the entry has gone.
    recorded = {SOURCE_KEY: plugin.source_hash, "api_key_env": model.keys.get("api_key_env")}
    vars(runner).update(identity=identity, start=start, ask=ask, recorded_settings=lambda: recorded)
