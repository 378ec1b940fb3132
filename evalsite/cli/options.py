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
FILE = click.Path(dir_okay=False, path_type=Path)
POSITIVE = click.IntRange(min=1)
_LEVELS = click.Choice(["benchmark", "dimension", "overall"])


def load_config(directory: Path, db: Path | None = None) -> "Config":
    """Load the configuration that -C and --db name. The import is lazy because it is slow."""
    from evalsite.config import loading

    return loading.load_config(directory, db)


def flag(name: str, help: str) -> Decorator:
    return click.option(name, is_flag=True, help=help)


def option(
    usage: str, help: str, name: str = "", complete: completion.Completer | None = None, **more: Any
) -> Decorator:
    """An option that takes a value. `usage` is as --help shows it, such as "-o --output FILE".

    `name` is its parameter's name, where that is not the option's own.
    """
    *flags, metavar = usage.split()
    names = [*flags, name] if name else flags
    return click.option(*names, metavar=metavar, help=help, shell_complete=complete, **more)


def repeatable(usage: str, help: str, name: str, **more: Any) -> Decorator:
    return option(usage, f"{help} Repeatable.", name, multiple=True, **more)


models = repeatable("-m --model MODEL", "Only this model.", "models", complete=completion.models)
benchmarks = repeatable(
    "-b --benchmark BENCHMARK", "Only this benchmark.", "benchmarks", complete=completion.benchmarks
)
level = click.option("--level", type=_LEVELS, default="benchmark", show_default=True)
release = option("--release NAME", "As frozen in this release.", complete=completion.releases)
database = option("--db FILE", "Use this database instead of the board's results.db.", type=FILE)
limit = option(
    "--limit N", "A trial run on a seeded sample of N questions from each benchmark.", type=POSITIVE
)
seed = option("--seed N", "Seed of the random sample.", type=int, default=0, show_default=True)


def output_format(*formats: str) -> Decorator:
    choice = click.Choice(formats)
    return click.option(
        "--format", "output_format", type=choice, default=formats[0], show_default=True
    )


def output(metavar: str, help: str) -> Decorator:
    return option(f"-o --output {metavar}", help, type=PATH)


def ids(help: str) -> Decorator:
    return repeatable("--id ID", help, "ids")


def statuses(help: str) -> Decorator:
    return repeatable("--status STATUS", help, "statuses", type=click.Choice(STATUSES))


_KEY_OF_FLAG = {
    "provider": "provider",
    "api_url": "base_url",
    "api_key_env": "api_key_env",
    "runner": "runner",
    "concurrency": "concurrency",
}


def assignments(flag: str, name: str, help: str) -> Decorator:
    return repeatable(f"{flag} KEY=VALUE", help, name, callback=_read_assignments)


def model_settings(command: Command) -> Command:
    """Add --provider, --runner and other model flags, passed on as one dict, `settings`."""

    @option(
        "--provider NAME", "Who serves the model, such as anthropic.", complete=completion.providers
    )
    @option("--api-url URL", "The API's URL. Repeat it for replicas.", multiple=True)
    @option("--api-key-env NAME", "The environment variable with the API key.")
    @option(
        "--runner NAME",
        "openai, anthropic, vllm, transformers, replay or a plugin.",
        complete=completion.runners,
    )
    @option("--max-tokens N", "The most tokens in a reply.", type=POSITIVE)
    @option("--concurrency N", "Concurrent requests.", type=POSITIVE)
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
