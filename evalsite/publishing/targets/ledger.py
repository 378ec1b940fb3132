"""The releases that a command has sent, listed where git carries the list to a fresh clone."""

from collections.abc import Mapping

from pydantic import TypeAdapter, ValidationError

from evalsite.config.board import Config
from evalsite.errors import CheckFailed
from evalsite.util.files import write_whole

LEDGER = "published-releases.json"
_MANIFESTS = TypeAdapter(dict[str, str])  # their SHA-256, by release


def check_ledger(config: Config, manifests: Mapping[str, str]) -> None:
    """Refuse to leave the host with only these releases, if it has been sent others."""
    file = config.root / LEDGER
    if not (config.publish.command and file.exists()):
        return
    try:
        sent = _MANIFESTS.validate_json(file.read_bytes())
    except ValidationError:
        raise CheckFailed(
            f"{file} is no list of releases and their hashes. Restore it, or delete it."
        ) from None
    if lost := [name for name, manifest in sent.items() if manifests.get(name) != manifest]:
        raise CheckFailed(
            f"{LEDGER} says that the host has {', '.join(lost)}, which this folder lacks and the "
            "command would delete, so nothing was frozen or sent. Set `url` under [site], or copy "
            f"the host's files to site/.build/sent/. If the host has none of it, delete {LEDGER}."
        )


def write_ledger(config: Config, manifests: Mapping[str, str]) -> None:
    if config.publish.command:
        listed = _MANIFESTS.dump_json(dict(sorted(manifests.items())), indent=1)
        write_whole(config.root / LEDGER, listed + b"\n")
