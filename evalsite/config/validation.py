"""Validating a table of settings, with errors in the user's terms."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evalsite.errors import EvalsiteError, suggest
from evalsite.util.board_files import CONFIG_NAME

TableT = TypeVar("TableT", bound=BaseModel)


def validate(table: type[TableT], values: Any, where: str, also: Iterable[str] = ()) -> TableT:
    """Validate `values` as a settings class, or raise an error that starts with `where`.

    `also` lists further keys that are valid in the same table, to suggest for a mistyped one.
    """
    try:
        return table.model_validate(values)
    except ValidationError as invalid:
        # A mistyped key also shows up as a missing one, and is the better thing to report.
        errors = sorted(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        raise EvalsiteError(f"{where}: {_explain(table, errors[0], also)}") from None


def _explain(table: type[BaseModel], error: ErrorDetails, also: Iterable[str]) -> str:
    # The value is never repeated: it may be a key that was pasted in the wrong place.
    path = [part for part in error["loc"] if isinstance(part, str)]
    key = ".".join(path)
    if error["type"] == "extra_forbidden":
        known = [*_nested(table, path[:-1]).model_fields, *(also if len(path) == 1 else ())]
        return f"unknown key {key!r}. {_key_remedy(path, error['input'], known)}"
    if error["type"] == "missing":
        return f"the key {key!r} is missing. Add it."
    if error["type"] in ("model_type", "dict_type"):
        return f"{key or 'this'} must be a table of keys and values, such as {{ key = 1 }}."
    problem = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{key} {problem[0].lower()}{problem[1:]}.".strip()


def _key_remedy(path: list[str], value: Any, known: list[str]) -> str:
    if len(path) == 1 and isinstance(value, Mapping) and path[0][:1].isdigit():
        return 'A name with a dot needs quotes, as in [models."gpt-5.5"].'
    if path[-1] == "api_key":
        return "Keep the key in an environment variable, and name that in 'api_key_env'."
    if "sampling" in known and path[-1] in ("temperature", "max_tokens", "top_p"):
        return f"Write it as sampling = {{ {path[-1]} = ... }}."
    return suggest(path[-1], known)


def _nested(table: type[BaseModel], path: list[str]) -> type[BaseModel]:
    for key in path:
        if field := table.model_fields.get(key):
            for candidate in (field.annotation, *get_args(field.annotation)):
                if isinstance(candidate, type) and issubclass(candidate, BaseModel):
                    table = candidate
    return table


def check_name(name: str, where: str) -> None:
    """Raise unless a model's or benchmark's name is one line of visible text."""
    if not name.strip() or not name.isprintable():
        raise EvalsiteError(f"{where}: a name must be one line of visible text. Rename it.")


def place_of(table: str, name: str) -> str:
    """How error messages name the entry `[table.name]` of evalsite.toml."""
    return f"{CONFIG_NAME}, [{table}.{name}]"
