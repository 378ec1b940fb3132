"""Telling paths, addresses and names that identify this board from those anyone might write."""

import ipaddress
import re
from collections.abc import Collection
from urllib.parse import urlsplit

from evalsite.publishing.gate.reading import word_set, words
from runners.api.providers import providers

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


def is_distinctive_path(path: str, published_words: Collection[str]) -> bool:
    parts = [part for part in re.split(r"[/\\]", path) if part.strip(".~")]
    return len(parts) > 1 and any(word not in published_words for word in _rare_words(path))


def is_distinctive_name(name: str) -> bool:
    """Whether a name is unusual enough to search for.

    A plain word is not, as any reply may have it.
    """
    has_digit = any(character.isdigit() for character in name)
    is_coined = len(name) >= 7 if has_digit else len(name) >= 10 and len(words(name)) > 1
    return is_coined and (has_digit or bool(_rare_words(name))) and not name.isdigit()


def is_provider(address: str) -> bool:
    host = urlsplit(address).hostname
    return host in _PROVIDERS_WITHOUT_PRESET or any(host in p.hosts for p in providers().values())


def distinctive_part(address: str, own_hosts: Collection[str | None]) -> str | None:
    """The shortest part of a private endpoint's address that no one would write by chance."""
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
