import os
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from evalsite.errors import EvalsiteError
from evalsite.util.files import locked


def cache_folder() -> Path:
    """Where downloads and engine logs are kept for all of a user's boards."""
    named = os.environ.get("EVALSITE_CACHE")
    return Path(named).expanduser().absolute() if named else user_cache_path("evalsite")


def build_once(
    target: Path, what: str, is_built: Callable[[], bool], build: Callable[[], None]
) -> None:
    """Call `build` unless `is_built()`, under a lock so that only one process builds `target`."""
    if is_built():
        return
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with locked(target.with_suffix(".lock"), f"another evalsite to build {what}"):
            if not is_built():
                build()
    except OSError as error:
        raise EvalsiteError(
            f"Cannot build {what} in {target.parent}: {error}. "
            "Set EVALSITE_CACHE to a folder that you may write to and that has room."
        ) from error
