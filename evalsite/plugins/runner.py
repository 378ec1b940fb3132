"""Wrappers that check what runners return, and the loading of plugin runners."""

from copy import deepcopy
from dataclasses import replace
from time import monotonic
from typing import Any, cast

from pydantic import StrictBool

from evalsite.config.board import Config
from evalsite.config.models import ModelConfig, common_model_keys
from evalsite.config.schema import Table
from evalsite.config.validation import validate
from evalsite.datasets.cells import BadRow
from evalsite.datasets.json_cells import json_value
from evalsite.errors import EvalsiteError
from evalsite.plugins import returns
from evalsite.plugins.boundary import Boundary, MethodRule
from evalsite.plugins.loading import RUNNER, Plugin, load_plugin
from evalsite.plugins.settings import identity_settings, own_values, read_settings
from evalsite.tabular import read_table
from evalsite.util.cache import cache_folder
from runners import Access, Reply, Request, Runner, RunnerSettings, Workspace, runner_class
from runners.errors import ModelUnusable, NotSent, ReplyMissing, RequestFailed, Unsupported
from runners.facts import FACT_KEYS, Facts

SOURCE_KEY = "plugin_source"  # among a run's recorded settings
_MUTABLE = ("messages", "sampling", "unabridged", "tools", "continuations")  # of a request
_ASKING = MethodRule(
    returns.reply, RequestFailed, (ModelUnusable, NotSent, ReplyMissing, Unsupported)
)


class CheckedRunner(Boundary):
    """A proxy for a runner that validates what its methods return."""

    interface = Runner
    contract = {
        "identity": MethodRule(returns.table, ModelUnusable),
        "check_setup": MethodRule(error=ModelUnusable),
        "check_service": MethodRule(error=ModelUnusable),
        "start": MethodRule(returns.optional_text, ModelUnusable),
        "ask": _ASKING,
        "score_continuations": _ASKING,
        "stop": MethodRule(is_cleanup=True),
    }
    ignored_sampling = Boundary.forwarded("ignored_sampling")

    def with_request_keys(self, *arguments: Any) -> Any:
        runner = self.call("with_request_keys", *arguments)
        return self if runner is self.target else runner


class PluginRunner(CheckedRunner):
    """A proxy for a plugin's runner that adds identity, latency and recorded settings."""

    _plugin: Plugin
    _model: ModelConfig
    _facts: Facts

    def __init__(
        self, target: Runner[Any], plugin: Plugin, model: ModelConfig, facts: Facts
    ) -> None:
        super().__init__(target, plugin.code)
        vars(self).update(_plugin=plugin, _model=model, _facts=facts)

    def identity(self) -> dict[str, Any]:
        name, root = self._model.name, self.workspace.root
        own = {k: v for k, v in self.call("identity").items() if (k, v) != ("name", name)}
        parts = {"settings": own_values(self.settings, RunnerSettings), "own": own}
        public = {
            key: found for key, part in parts.items() if (found := identity_settings(part, root))
        }
        # The source hash is left out: a new comment must not cost every reply again.
        return {"name": name, "plugin": self._plugin.name} | public

    def recorded_settings(self) -> dict[str, Any]:
        # The leak check looks for the key in that variable, also after the entry has gone.
        variable = self._model.keys.get("api_key_env")
        return {SOURCE_KEY: self._plugin.source_hash, "api_key_env": variable}

    def recorded_facts(self) -> dict[str, Any]:
        return self._facts.model_dump(mode="json")

    async def start(self) -> str:
        source = f"{self._plugin.name} {self._plugin.source_hash}"
        return f"{engine} ({source})" if (engine := await self.call_async("start")) else source

    async def ask(self, request: Request) -> Reply:
        return await self._send("ask", request)

    async def score_continuations(self, request: Request) -> Reply:
        return await self._send("score_continuations", request)

    async def _send(self, method: str, request: Request) -> Reply:
        # The plugin may change these, and other models are sent the same ones.
        copies = {name: deepcopy(getattr(request, name)) for name in _MUTABLE}
        request, began = replace(request, **copies), monotonic()
        reply: Reply = await self.call_async(method, request)
        return replace(reply, latency=monotonic() - began) if reply.latency is None else reply


class _DeclaredAttributes(Table):
    """The class attributes of a plugin's runner that are validated."""

    access: Access
    takes_tools: StrictBool


def make_runner(model: ModelConfig, config: Config) -> Runner[Any]:
    """Build the runner (built-in or plugin) that a model's entry names, in a `CheckedRunner`."""
    workspace = Workspace(config.root, cache_folder(), read_table, _read_json_cell)
    if model.has_plugin:
        return cast(Runner[Any], _load(model, workspace))
    model.check_address()
    runner = runner_class(model.entry.runner)(model.name, model.runner_settings, workspace)
    return cast(Runner[Any], CheckedRunner(runner))


def _read_json_cell(cell: Any, column: str) -> Any:
    try:
        return json_value(cell, column)
    except BadRow as error:
        raise ValueError(str(error)) from None


def _load(model: ModelConfig, workspace: Workspace) -> PluginRunner:
    where, common = f"model {model.id}", common_model_keys()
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
        declared = {name: getattr(runner, name) for name in _DeclaredAttributes.model_fields}
        validate(_DeclaredAttributes, declared, plugin.name)
        return PluginRunner(runner, plugin, model, facts)


def _fact_keys(plugin: Plugin) -> set[str]:
    """The names of model facts that are not also the plugin's settings, by name or alias."""
    table = getattr(plugin.cls, "Settings", None)
    if getattr(table, "model_config", {}).get("extra") == "allow":
        return set()
    own: set[object] = set()
    for name, field in getattr(table, "model_fields", {}).items():
        aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
        own.add(name)
        own.update(alias if isinstance(alias, str | None) else alias.path[0] for alias in aliases)
    return set(FACT_KEYS) - own
