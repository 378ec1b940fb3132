"""The Jinja environment of the site's templates, and the filters that format numbers."""

import json
import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.ext import Extension

from evalsite.board.types import Standing
from evalsite.core.description import PERCENT, Scale
from evalsite.site import text
from evalsite.site.cache import TemplateCache
from evalsite.site.i18n.words import Words
from evalsite.site.markup.render import markdown, typeset
from evalsite.site.pages import methodology
from evalsite.site.recipes import recipes
from evalsite.util.text import rounded, slug

UNKNOWN = "–"


def number(value: float | None, scale: Scale = PERCENT) -> str:
    return UNKNOWN if value is None else rounded(value, scale.decimals)


def signed(value: float | None, scale: Scale = PERCENT) -> str:
    shown = number(value, scale)
    return f"+{shown}" if value and float(shown) > 0 else shown


def span(low: float | None, high: float | None, scale: Scale = PERCENT) -> str:
    if low is None or high is None:
        return UNKNOWN
    return f"{number(low, scale)} – {number(high, scale)}"


def rank_range(standing: Standing) -> str:
    best, worst = standing.rank_best, standing.rank_worst
    return str(best) if best == worst else f"{best}–{worst}"


def position(value: float, scale: Scale = PERCENT) -> float:
    """How far along its scale a score lies, from 0 to 100, for bars and shading."""
    share = (value / scale.factor - scale.low) / (scale.high - scale.low)
    return round(100 * min(max(share, 0), 1), 1)


def setting(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def pointer(*keys: str) -> str:
    """The JSON Pointer to a field of a table's row. It tells `verify` which number a cell shows."""
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


class _WithoutIndentation(Extension):
    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        # The break moves into a comment, so that errors keep their line numbers.
        return re.sub(r"(?<=[>}])\n+ *(?=[<{])", r"{#\g<0>#}", source)


class Templates:
    """Renders Jinja templates in one language, with autoescape and no newlines between tags."""

    def __init__(self, words: Words, **shared: object) -> None:
        self.words = words
        self._environment = Environment(
            loader=FileSystemLoader(Path(__file__).parent / "templates"),
            autoescape=True,
            undefined=StrictUndefined,
            extensions=[_WithoutIndentation],
            bytecode_cache=TemplateCache(),
        )
        self._environment.globals.update(shared, words=words)
        formats = (number, rounded, signed, span, rank_range, position, setting, pointer, slug)
        of_texts = (markdown, typeset, methodology.quotation)
        of_boards = (methodology.left_out, recipes.model_recipes, recipes.benchmark_recipes)
        for function in (*formats, *of_texts, *of_boards):
            self._environment.filters[function.__name__] = function
        # Given the context, so that Jinja never folds one language's text into a compiled template.
        translated = pass_context(lambda _, english: words.translate(english))
        self._environment.filters["translated"] = translated
        model_name = pass_context(lambda context, id: context["outline"].name(id))
        self._environment.filters["model_name"] = model_name
        self._environment.tests["web_address"] = text.is_web_address

    def render(self, template: str, /, **values: object) -> str:
        return text.visible(self._environment.get_template(f"{template}.html").render(values))
