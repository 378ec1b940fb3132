"""The `html` field of a published transcript: its texts, rendered."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic_core import from_json, to_json

from evalsite.site.markup.render import question_html, reply_html

_RENDERERS: dict[str, Callable[[str], str | None]] = {
    "question": question_html,
    "reference": question_html,
    "reply": reply_html,
    "reasons": reply_html,
}


def html_of(transcript: Mapping[str, Any]) -> dict[str, Any]:
    """HTML by field. A plain text is left out, or is None among the options."""
    found: dict[str, Any] = {
        field: html
        for field, render in _RENDERERS.items()
        if (text := transcript.get(field)) and (html := render(text))
    }
    if any(options := list(map(question_html, transcript.get("options", ())))):
        found["options"] = options
    return found


def with_html(content: bytes) -> bytes:
    """The JSON of a transcript file, with each `html` as this renderer makes it."""
    transcripts = from_json(content)
    for transcript in filter(None, transcripts):
        transcript.pop("html", None)
        if html := html_of(transcript):
            transcript["html"] = html
    return to_json(transcripts) + b"\n"
