"""Shell completion of names. If the board cannot be read, it silently offers none."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from evalsite.util.board_files import CONFIG_NAME, DATABASE_NAME

# Bash puts a name on the command line unquoted, and fish cuts one at a comma.
_PLAIN = r"\w[\w@+:./-]*"

Names = Callable[[click.Context], Iterable[str]]
Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _completer(names: Names) -> Completer:
    def complete(context: click.Context, _: click.Parameter, begun: str) -> list[str]:
        offered = dict.fromkeys(names(context))
        return [name for name in offered if name.startswith(begun) and re.fullmatch(_PLAIN, name)]

    return complete


@_completer
def models(context: click.Context) -> list[str]:
    return [*_configured(context, "models"), *_stored(context, "models")]


@_completer
def benchmarks(context: click.Context) -> list[str]:
    from evalsite.benchmarks.registry import BUILT_IN, SUITES

    own = [*_configured(context, "benchmarks"), *_stored(context, "benchmarks")]
    return [*own, *BUILT_IN, *SUITES]


def benchmarks_or_files(
    context: click.Context, parameter: click.Parameter, begun: str
) -> list[str] | list[CompletionItem]:
    """Complete benchmark names, or paths if none matches. Offered both, Bash drops the names."""
    return benchmarks(context, parameter, begun) or [CompletionItem(begun, type="file")]


@_completer
def kinds(_: click.Context) -> Iterable[str]:
    from evalsite.benchmarks.registry import KINDS

    return KINDS


@_completer
def releases(context: click.Context) -> list[str]:
    return _stored(context, "releases")


@_completer
def commands(context: click.Context) -> list[str]:
    return _stored(context, "commands")


@_completer
def runners(_: click.Context) -> Iterable[str]:
    from runners import RUNNERS

    return RUNNERS


@_completer
def providers(_: click.Context) -> Iterable[str]:
    from runners.api.providers import providers

    return providers()


def _configured(context: click.Context, table: str) -> list[str]:
    import tomllib

    with suppress(OSError, ValueError, RecursionError):
        text = (_folder(context) / CONFIG_NAME).read_text(encoding="utf-8-sig")
        if isinstance(entries := tomllib.loads(text).get(table), dict):
            return list(entries)
    return []


def _stored(context: click.Context, kind: str) -> list[str]:
    from evalsite.store.file.completion import names_for_completion

    given = context.params.get("db")
    database = _at_home(given) if given else _folder(context) / DATABASE_NAME
    return names_for_completion(database, kind)


def _folder(context: click.Context) -> Path:
    return _at_home(context.find_root().params.get("directory") or Path())


def _at_home(path: Path) -> Path:
    """Expand ~, which the shell has not done yet during completion."""
    with suppress(RuntimeError):
        return path.expanduser()
    return path
