"""Options that several commands share, such as those that override a model's entry."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evalsite.cli import completion
from evalsite.core.grade import STATUSES

if TYPE_CHECKING:
    from evalsite.config.board import Config

Command = Callable[..., None]
Decorator = Callable[[Command], Command]
PATH = click.Path(path_type=Path)
POSITIVE = click.IntRange(min=1)


def load_config(directory: Path, db: Path | None = None) -> "Config":
    """Load the configuration that -C and --db name. The import is lazy because it is slow."""
    from evalsite.config import loading

    return loading.load_config(directory, db)


def flag(name: str, help: str) -> Decorator:
    return click.option(name, is_flag=True, help=help)


def repeatable(*names: str, metavar: str, help: str, **more: Any) -> Decorator:
    return click.option(*names, multiple=True, metavar=metavar, help=f"{help} Repeatable.", **more)


def _selection(short: str, noun: str, complete: completion.Completer) -> Decorator:
    names, help = (short, f"--{noun}", f"{noun}s"), f"Only this {noun}."
    return repeatable(*names, metavar=noun.upper(), help=help, shell_complete=complete)


models = _selection("-m", "model", completion.models)
benchmarks = _selection("-b", "benchmark", completion.benchmarks)
level = click.option(
    "--level",
    type=click.Choice(["benchmark", "dimension", "overall"]),
    default="benchmark",
    show_default=True,
)
release = click.option(
    "--release",
    metavar="NAME",
    shell_complete=completion.releases,
    help="As frozen in this release.",
)
database = click.option(
    "--db",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Use this database instead of the board's results.db.",
)
limit = click.option(
    "--limit",
    type=POSITIVE,
    metavar="N",
    help="A trial run on a seeded sample of N questions from each benchmark.",
)
seed = click.option(
    "--seed", type=int, default=0, show_default=True, metavar="N", help="Seed of the random sample."
)


def output_format(*formats: str) -> Decorator:
    choice = click.Choice(formats)
    return click.option(
        "--format", "output_format", type=choice, default=formats[0], show_default=True
    )


def output(metavar: str, help: str) -> Decorator:
    return click.option("-o", "--output", type=PATH, metavar=metavar, help=help)


def ids(help: str) -> Decorator:
    return repeatable("--id", "ids", metavar="ID", help=help)


def statuses(help: str) -> Decorator:
    choice = click.Choice(STATUSES)
    return repeatable("--status", "statuses", metavar="STATUS", help=help, type=choice)


_KEY_OF_FLAG = {
    "provider": "provider",
    "api_url": "base_url",
    "api_key_env": "api_key_env",
    "runner": "runner",
    "concurrency": "concurrency",
}


def assignments(flag: str, name: str, help: str) -> Decorator:
    return repeatable(flag, name, metavar="KEY=VALUE", help=help, callback=_read_assignments)


def model_settings(command: Command) -> Command:
    """Add --provider, --runner and other model flags, passed on as one dict, `settings`."""

    @click.option(
        "--provider",
        metavar="NAME",
        shell_complete=completion.providers,
        help="Who serves the model, such as anthropic.",
    )
    @click.option(
        "--api-url", multiple=True, metavar="URL", help="The API's URL. Repeat it for replicas."
    )
    @click.option(
        "--api-key-env", metavar="NAME", help="The environment variable with the API key."
    )
    @click.option(
        "--runner",
        metavar="NAME",
        shell_complete=completion.runners,
        help="openai, anthropic, vllm, transformers, replay or a plugin.",
    )
    @click.option("--max-tokens", type=POSITIVE, metavar="N", help="The most tokens in a reply.")
    @click.option("--concurrency", type=POSITIVE, metavar="N", help="Concurrent requests.")
    @assignments(
        "--set", "settings", "Any other key of a model's entry, such as engine.max_model_len=4096."
    )
    @wraps(command)
    def with_settings(settings: dict[str, Any], max_tokens: int | None, **given: Any) -> None:
        given["api_url"] = list(given["api_url"]) or None
        flags = {key: given.pop(flag) for flag, key in _KEY_OF_FLAG.items()}
        settings |= {key: value for key, value in flags.items() if value is not None}
        if max_tokens and isinstance(settings.setdefault("sampling", {}), dict):
            settings["sampling"]["max_tokens"] = max_tokens
        command(settings=settings, **given)

    return with_settings


def _read_assignments(_: click.Context, __: click.Parameter, pairs: list[str]) -> dict[str, Any]:
    import tomllib

    keys: dict[str, Any] = {}
    for pair in pairs:
        path, equals, text = pair.partition("=")
        *tables, key = path.strip().split(".")
        table = keys
        for name in tables:
            table = table.setdefault(name, {}) if isinstance(table, dict) else table
        if not equals or not isinstance(table, dict):
            raise click.BadParameter("write KEY=VALUE, such as engine.max_model_len=4096.")
        try:
            table[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            table[key] = text
    return keys
