"""Collecting the API keys, local paths, endpoints and private names that must not leak."""

import ipaddress
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.config.plugins import PluginEntry
from evalsite.core.description import ADDRESS_KEYS
from evalsite.datasets.file_patterns import fixed_folder
from evalsite.publishing.gate import api_keys
from evalsite.publishing.gate.faults import GateProblem
from evalsite.publishing.gate.reading import strings, unescaped, word_set, words
from evalsite.store.results.records import FACTS, Run
from evalsite.util.cache import cache_folder
from runners import is_local
from runners.api.providers import providers

_PATH_START = re.compile(r"/|~[/\w]|\.\.?[/\\]|[A-Za-z]:[/\\]")
_WORD_BEFORE = re.compile(r"[A-Za-z0-9][_.-]?\Z")
_IN_WEB_ADDRESS = re.compile(r"https?://[\w./~@-]+/\Z")  # such as a question file's on GitHub
_WORD_AFTER = re.compile(r"[_-]?[A-Za-z0-9]|\.\d")
# A header may name the board's own site, and `body` is published on purpose.
_NOT_PLACES = ("headers", "body", "errors")
_COMMON_WORDS = word_set("""
    admin app apps base baseline benchmark benchmarks best bin board build cache candidate chat
    checkpoint checkpoints ckpt closed code codespace config content csv data dataset datasets
    debian desktop dev documents downloads ec2 etc eval file files final fine finetuned home input
    instruct jovyan json jsonl judge last latest lib local log me media mnt model models my name
    new old opt out output outputs path pi private project projects prompt prompts public
    questions replies repo results root run runner runs scratch share site src srv temp template
    test tests tmp to train tuned txt ubuntu user username users usr vagrant validation var vscode
    weights work workspace workspaces www
""")
_COMMON_PORTS = (None, 80, 443, 1234, 3000, 4000, 5000, 8000, 8001, 8080, 8888, 11434, 30000)
_THIS_MACHINE = ("localhost", "127.0.0.1", "0.0.0.0", "::1", "host.docker.internal")
_TEXTBOOK_NETWORKS = ("10.0.0.", "10.0.1.", "127.", "172.16.0.", "172.17.0.", "192.168.")
_PROVIDERS_WITHOUT_PRESET = word_set("""
    api.ai21.com api.cerebras.ai api.cohere.ai api.cohere.com api.deepinfra.com api.fireworks.ai
    api.groq.com api.hunyuan.cloud.tencent.com api.mistral.ai api.perplexity.ai api.sambanova.ai
    api.siliconflow.cn api.siliconflow.com api.stepfun.com api.together.ai api.together.xyz
    api.x.ai huggingface.co integrate.api.nvidia.com models.github.ai router.huggingface.co
""")


class Secret(NamedTuple):
    text: str  # unescaped
    leak: GateProblem

    def is_in(self, text: str) -> bool:
        """Whether `text` has this secret: as a whole word, or for an API key anywhere."""
        at = text.find(self.text)
        while at >= 0:
            before, end = text[max(at - 200, 0) : at], at + len(self.text)
            is_part = _WORD_BEFORE.search(before[-2:]) or _WORD_AFTER.match(text, end)
            if self.leak.kind == "path":
                is_part = is_part or _IN_WEB_ADDRESS.search(before)
            if self.leak.kind == "key" or not is_part:
                return True
            at = text.find(self.text, at + 1)
        return False


def secrets_of(visibility: Visibility) -> list[Secret]:
    config = visibility.config
    found: dict[str, GateProblem] = {}
    for text, leak in _candidates(config, visibility.private_models, visibility.all_runs):
        found.setdefault(unescaped(text), leak)
    # What lies inside the board's folder needs no search of its own.
    inside = f"{config.root}/" if str(config.root) in found else ()
    return [Secret(text, leak) for text, leak in found.items() if not text.startswith(inside)]


def private_leak(config: Config, model: str) -> GateProblem:
    model = config.current_id(model)
    if model not in config.models:
        return GateProblem("model", "a private model that has no entry")
    if config.models[model].member:
        return GateProblem("model", "a private checkpoint of a sweep")
    number = list(config.models).index(model) + 1
    return GateProblem("model", f"a private model (entry {number} under [models])")


def _candidates(
    config: Config, private: set[str], runs: Sequence[Run]
) -> Iterator[tuple[str, GateProblem]]:
    for variable in api_keys.DEFAULT_VARIABLES:
        yield from _key_in(variable)
    for text in strings(config.publish.model_dump(mode="json")):
        for key in (key for word in text.split() for key in api_keys.keys_in_address(word)):
            yield key, GateProblem("key", "a key from an address under [publish]")
    own_hosts = {urlsplit(config.site.url or "").hostname}
    paths = [
        (str(config.root), "the board's folder"),
        (str(cache_folder()), "the cache"),
        (_absolute(config, "~"), "your home folder"),
    ]
    for model, runner, name, all_settings in _setups(config, runs):
        settings = {key: item for key, item in all_settings.items() if key not in _NOT_PLACES}
        is_named = model not in private and not _PATH_START.match(model)
        owner = f"the model {model}" if is_named else "a model"
        yield from _key_in(settings.get("api_key_env") or "")
        for key in api_keys.keys_in_settings(settings):
            yield key, GateProblem("key", f"a key from the settings of {owner}")
        for key in api_keys.keys_in_headers(all_settings.get("headers") or {}):
            yield key, GateProblem("key", f"a key from the headers of {owner}")
        for text in strings(settings):
            if "://" in text and (part := distinctive_part(text, own_hosts)):
                yield part, GateProblem("address", f"the private address of {owner}")
        for path in _paths(config, runner, name, settings):
            if path != model or _PATH_START.match(path):
                paths.append((path, f"a file or folder of {owner}"))
    # These are paths even where the disk no longer has them.
    for id, each in config.models.items():
        if (each.member or each.pattern(config.root)) and each.name != id:
            paths.append((each.name, "a sweep's checkpoint"))
    for benchmark, entry in config.benchmarks.items():
        addresses = {key: value for key, value in entry if key in ADDRESS_KEYS}
        written = entry.written if isinstance(entry, PluginEntry) else addresses
        yield from _key_in(str(written.get("api_key_env", "")))
        for key in api_keys.keys_in_entry(written):
            yield key, GateProblem("key", f"a key from the settings of the benchmark {benchmark}")
        # A pattern is published from its last fixed folder on, as a file is by its name.
        files = (fixed_folder(value) for value in dict(entry).values() if isinstance(value, Path))
        paths += [(str(file), f"a file of the benchmark {benchmark}") for file in files]
    yield from _path_variants(config, paths)
    yield from _private_names(config, private, runs)


def _key_in(variable: str) -> Iterator[tuple[str, GateProblem]]:
    if key := api_keys.key_in(variable):
        yield key, GateProblem("key", f"the key in {variable}")


def _setups(config: Config, runs: Sequence[Run]) -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    """The id, runner, name and runner's settings of each configured and stored model and judge."""
    home_pages = {}
    for run in runs:
        home_pages[run.model] = run.facts.get("url")
        if (judge := run.row.judge) and FACTS in judge:
            home_pages[judge["id"]] = judge[FACTS]["url"]
    for id, model in config.models.items():
        settings = model.runner_settings.model_dump(mode="json")
        # Only a run tells whether `url` is a plugin's own setting, or the model's home page.
        if "url" in settings and settings["url"] == home_pages.get(id):
            del settings["url"]
        yield id, model.entry.runner, model.name, settings
    seen = []
    for run in runs:
        row = run.row
        setups = [(run.model, row.runner, run.identity.get("name", ""), row.runner_settings)]
        if judge := run.row.judge:
            setups.append((judge["id"], judge["runner"], "", judge.get("runner_settings", {})))
        seen += [setup for setup in setups if setup not in seen]
    yield from seen


def _paths(config: Config, runner: str, name: str, settings: Mapping[str, Any]) -> Iterator[str]:
    # Only the disk can tell a relative path from a name on the Hub.
    def is_path(text: str) -> bool:
        is_there = ("/" in text or os.sep in text) and os.access(config.root / text, os.F_OK)
        return bool(_PATH_START.match(text)) or is_there

    if is_path(name) or (name.count("/") > 1 and is_local(runner)):
        yield name
    yield from (text for text in strings(dict(settings)) if is_path(text))
    if file := settings.get("file"):
        yield file


def _path_variants(
    config: Config, paths: list[tuple[str, str]]
) -> Iterator[tuple[str, GateProblem]]:
    published = set(words(" ".join(config.benchmarks)))
    for path, what in paths:
        whole = _absolute(config, path)
        forms = [os.path.normpath(path), whole, os.path.realpath(whole)]
        # Windows takes either slash.
        for form in dict.fromkeys([*forms, *(each.replace(os.sep, "/") for each in forms)]):
            if is_distinctive_path(form, () if Path(form).is_absolute() else published):
                yield form, GateProblem("path", f"the local path of {what}")


def _absolute(config: Config, setting: str) -> str:
    path = Path(setting)
    with suppress(RuntimeError):  # ~name of no user
        path = path.expanduser()
    return os.path.normpath(config.root / path)


def _private_names(
    config: Config, private: set[str], runs: Sequence[Run]
) -> Iterator[tuple[str, GateProblem]]:
    names, known_to_all = {id: id for id in private}, set()
    for id, _, name, settings in _setups(config, runs):
        addresses = settings.get("base_url")
        if addresses and all(map(is_provider, addresses)) and not name.startswith("ft:"):
            known_to_all.add(name)  # a provider's name for its model is no secret
        elif addresses and name and "/" not in name and id in private:
            names.setdefault(name, id)
    for name in filter(is_distinctive_name, sorted(names.keys() - known_to_all)):
        yield name, private_leak(config, names[name])


def is_distinctive_path(path: str, published_words: Collection[str]) -> bool:
    parts = [part for part in re.split(r"[/\\]", path) if part.strip(".~")]
    return len(parts) > 1 and any(word not in published_words for word in _rare_words(path))


def is_distinctive_name(name: str) -> bool:
    """Whether a model's name is unlikely to occur in text by chance, so it can be scanned for."""
    has_digit = any(character.isdigit() for character in name)
    is_coined = len(name) >= 7 if has_digit else len(name) >= 10 and len(words(name)) > 1
    return is_coined and (has_digit or bool(_rare_words(name))) and not name.isdigit()


def is_provider(address: str) -> bool:
    host = urlsplit(address).hostname
    return host in _PROVIDERS_WITHOUT_PRESET or any(host in p.hosts for p in providers().values())


def distinctive_part(address: str, own_hosts: Collection[str | None]) -> str | None:
    """The shortest part of a private URL that is unlikely to occur by chance. None if none is."""
    try:
        parts = urlsplit(address)
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if not host or is_provider(address):
        return None
    with_port = parts.netloc.rpartition("@")[2].lower()
    if host in _THIS_MACHINE:
        return None if port in _COMMON_PORTS else with_port
    try:
        ipaddress.ip_address(host)
        is_enough = not host.startswith(_TEXTBOOK_NETWORKS)
    except ValueError:
        is_enough = host.count(".") > 1 or host.endswith((".internal", ".local", ".lan", ".corp"))
    if is_enough and host not in own_hosts:
        return host
    if port not in _COMMON_PORTS:
        return with_port
    path = parts.path.rstrip("/")
    return with_port + path if port or path else None


def _rare_words(text: str) -> list[str]:
    return [word for word in words(text) if len(word.encode()) > 1 and word not in _COMMON_WORDS]
