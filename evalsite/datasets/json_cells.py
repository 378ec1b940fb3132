"""Reading a cell that holds JSON, in the forms in which people and programs save it."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from evalsite.datasets.cells import BadRow, as_text, quoted
from evalsite.tabular.row import NumberText, PaddedObject, without_surrogates

_FENCED = re.compile(r"```\w*\s(.*)```", re.DOTALL)
# Editors curl the quotes around a text. Those within one are the author's, and stay.
_CURLY_QUOTE = re.compile(r"(?<=[\[{,:])\s*+[“”„]|[“”](?=\s*+[\]},:])")
_NUMPY_GAP = re.compile(r"(?<=\})\n *(?=\{)")  # NumPy prints an array's items without commas
_JSON_WORDS = {"true": True, "false": False, "null": None}


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not as_text(cell, "cell"))


def json_value(cell: Any, what: str) -> Any:
    """A cell's JSON value, with numbers as numbers. `what` names the cell in a `BadRow` error.

    The cell may be a list or object of the file's own format, JSON text, also with curly quotes or
    in a code fence, or a Python literal as pandas writes it.
    """
    try:
        value = _parsed(as_text(cell, what)) if isinstance(cell, str) else _typed(cell)
        json.dumps(value, allow_nan=False)
        return without_surrogates(value)
    except json.JSONDecodeError as error:
        near = quoted(error.doc[max(error.pos - 20, 0) : error.pos + 20])
        cause = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}, in {near}"
    except RecursionError:
        cause = "it is nested too deeply"
    except (ValueError, TypeError):
        cause = "it holds a value that JSON lacks, such as NaN"
    raise BadRow(f"the cell `{what}` is not valid JSON ({cause}). Correct it.")


def _typed(value: Any) -> Any:
    if isinstance(value, NumberText):
        return json.loads(value)
    if isinstance(value, dict):
        is_padded = isinstance(value, PaddedObject)
        return {k: _typed(item) for k, item in value.items() if item is not None or not is_padded}
    return list(map(_typed, value)) if isinstance(value, list) else value


def _parsed(text: str) -> Any:
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    try:
        return json.loads(text, strict=False)  # a cell may hold real line breaks
    except json.JSONDecodeError:
        straight = _CURLY_QUOTE.sub('"', text.replace("\xa0", " "))
        for each in (text, straight) if text.startswith(("[", "{")) else ():
            with suppress(ValueError):
                return json.loads(each, strict=False)
            with suppress(ValueError, TypeError, SyntaxError, MemoryError):
                return _python_literal(each)
        raise


def _python_literal(text: str) -> Any:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(_NUMPY_GAP.sub(", ", text), mode="eval")
    return json.loads(json.dumps(ast.literal_eval(_AsLiteral().visit(tree))))


class _AsLiteral(ast.NodeTransformer):
    """Turns JSON's `true`, `false` and `null`, and NumPy's `array([...])`, into Python literals."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(_JSON_WORDS[node.id]) if node.id in _JSON_WORDS else node

    def visit_Call(self, node: ast.Call) -> Any:
        is_array = isinstance(node.func, ast.Name) and node.func.id == "array" and node.args
        return self.visit(node.args[0]) if is_array else node
