"""The one renderer of questions and replies, for the example pages and the answer browser alike.

`literals` sets code, formulas and links aside, and `prose` renders the Markdown around them.
Anything ambiguous stays as it was written. No character that a model wrote can become a tag.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from html import escape
from typing import Any

from markupsafe import Markup
from pydantic_core import from_json, to_json

from evalsite.site.markup.literals import put_back, set_aside
from evalsite.site.markup.maths import bare_formula_html
from evalsite.site.markup.prose import prose_html
from evalsite.site.text import visible

LONGEST_RENDERED = 30_000  # characters; the raw view has the rest
_QUESTIONS_KEPT = 2**15


def reply_html(text: str) -> str | None:
    """HTML of a reply's Markdown, code and maths. None if the text is to be shown as it is."""
    return _rendered(text, prose_html)


@lru_cache(_QUESTIONS_KEPT)  # every model's transcripts repeat the questions
def question_html(text: str) -> str | None:
    """HTML of a question's code and maths, but not Markdown. None if it is plain text."""
    return bare_formula_html(text) or _rendered(text, None)


def markdown(text: str) -> Markup:
    """Template filter that renders a reply or a judge's reasons as HTML."""
    return Markup(reply_html(text) or escape(text))


def typeset(text: str) -> Markup:
    """Template filter that renders a question, an option or a reference answer as HTML."""
    return Markup(question_html(text) or escape(text))


def _rendered(text: str, render_prose: Callable[[str], str | None] | None) -> str | None:
    shown = visible(text[:LONGEST_RENDERED])
    rest, literals = set_aside(shown, links=render_prose is not None)
    html = render_prose(rest) if render_prose else None
    if html is None and not literals and shown == text:
        return None
    return put_back(html or escape(rest, quote=False), literals)


_RENDERERS: dict[str, Callable[[str], str | None]] = {
    "question": question_html,
    "reference": question_html,
    "reply": reply_html,
    "baseline_reply": reply_html,
    "reasons": reply_html,
}


def html_of(transcript: Mapping[str, Any]) -> dict[str, Any]:
    """The `html` field of a published transcript: the rendered HTML of its texts, by field.

    A field without markup is left out. In the list of options, one without markup is None.
    """
    found: dict[str, Any] = {
        field: html
        for field, render in _RENDERERS.items()
        if (text := transcript.get(field)) and (html := render(text))
    }
    if transcript.get("is_literal"):
        found.pop("reference", None)
    if any(options := list(map(question_html, transcript.get("options", ())))):
        found["options"] = options
    return found


def with_html(content: bytes) -> bytes:
    """A transcript file's JSON, with each transcript's `html` field rendered anew."""
    transcripts = from_json(content)
    for transcript in filter(None, transcripts):
        transcript.pop("html", None)
        if html := html_of(transcript):
            transcript["html"] = html
    return to_json(transcripts) + b"\n"
