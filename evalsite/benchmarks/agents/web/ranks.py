"""The ranks that Mind2Web's small model gave each step's elements. They come as a pickle."""

import json
import pickle
import struct
from pathlib import Path
from typing import Any

from evalsite.errors import EvalsiteError
from evalsite.util.text import excerpt

TOP = 10
_NUMBER_FORMATS = {"f2": "e", "f4": "f", "f8": "d", "i4": "i", "i8": "q"}


def best_ranked(file: Path) -> dict[str, set[str]]:
    """The ids of each step's best elements."""
    try:
        with file.open("rb") as stream:
            whole = json.load(stream) if file.suffix == ".json" else _PlainData(stream).load()
        return {
            step: {node for node, rank in ranks.items() if rank < TOP}
            for step, ranks in whole["ranks"].items()
        }
    except Exception as error:  # a damaged pickle can raise anything
        raise EvalsiteError(
            f"{file} is not a table of ranks ({excerpt(ascii(error), 200)}). Download it again."
        ) from None


class _PlainData(pickle.Unpickler):
    """It imports nothing. The few names that a table of numbers may use get stand-ins of ours.

    They are made anew each time, since a pickle can set attributes on what it is given.
    """

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "defaultdict" | "OrderedDict":
                return lambda _factory=None: {}
            case "builtins", "dict" | "float" | "int":
                return None  # only ever named as a defaultdict's factory
            case "numpy", "dtype":
                return lambda code, *_flags: _NumberType(code)
            case "numpy.core.multiarray" | "numpy._core.multiarray", "scalar":
                return lambda kind, content: struct.unpack(kind.format, content)[0]
        raise pickle.UnpicklingError(f"it names {module}.{name}, which is not plain data")


class _NumberType:
    def __init__(self, code: str) -> None:
        self.format = _NUMBER_FORMATS[code]

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.format = (">" if state[1] == ">" else "<") + self.format[-1]
