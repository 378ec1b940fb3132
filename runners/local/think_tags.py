"""Keeps the think tags in a local model's reply, so that graders can tell thinking from answer.

An engine would drop tags that are special tokens, and a chat template may write the opening one.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from runners.conversation import THINK_TAGS


class _Headings(NamedTuple):
    """The headings with which one model family marks thinking and answer, instead of think tags."""

    tokens: set[str]  # the special tokens that identify the format
    thought: str
    reply: str
    others: str


_HEADINGS = (
    _Headings(  # Kimi K3
        {"<|open|>", "<|close|>", "<|sep|>"},
        r"<\|open\|>think<\|sep\|>",
        r"<\|close\|>think<\|sep\|>(<\|open\|>response<\|sep\|>)?|<\|open\|>response<\|sep\|>",
        r"<\|close\|>(response|message)<\|sep\|>",
    ),
    _Headings(  # Muse
        {"<|start|>", "<|message|>", "<|eom|>"},
        r" ?to=self<\|message\|>",
        r" ?to=user<\|message\|>",
        r"<\|start\|>assistant",
    ),
    _Headings(  # Inkling
        {"<|content_thinking|>", "<|content_text|>"},
        r"<\|content_thinking\|>",
        r"<\|content_text\|>",
        r"<\|end_message\|>",
    ),
)
# gpt-oss's headings are stored as they are, since servers send them too and the graders know them.
_HARMONY = {"<|start|>", "<|channel|>", "<|constrain|>", "<|message|>", "<|end|>"}
# Think tags are matched by their words, so that one which no grader knows yet is still stored.
_THINK_TAG = re.compile(r"think|thought|reason|channel|inner_(pre|suf)fix", re.I)
_NAME = r"[\w|:▁-]*"
_OPENING_TAG = re.compile(
    r"(<\|channel>thought|<\|channel\|>analysis<\|message\|>"
    rf"|[<\[◁](?!{_NAME}(end|no.?think)){_NAME}(think|thought|reason|inner_prefix){_NAME}[>\]▷]"
    r")\s*\Z",
    re.I,
)
_LONGEST_PROMPT_END = 200
_CLOSING_TAGS = THINK_TAGS | {"<|channel|>analysis<|message|>": "<|end|>"}
_OPENS_THINKING = re.compile("|".join(map(re.escape, _CLOSING_TAGS)), re.I | re.A)


class SpecialTokens:
    """A tokenizer's special tokens, of which a reply keeps only the think tags."""

    def __init__(self, tokens: Iterable[str]) -> None:
        special = set(filter(None, tokens))
        tags = set(filter(_THINK_TAG.search, special))
        if "<|channel|>" in special:
            tags |= _HARMONY
        self._headings = next((each for each in _HEADINGS if each.tokens <= special), None)
        # Without think tags among them, the engine can drop all special tokens itself.
        self.hold_think_tags = bool(tags or self._headings)
        others = sorted(special - tags, key=len, reverse=True)
        self._others = re.compile("|".join(map(re.escape, others)))

    def without_others(self, text: str, *, always: bool = False) -> str:
        """The text without any special tokens but the think tags.

        Set `always` if the engine kept the special tokens though none is a think tag.
        """
        if headings := self._headings:
            text = re.sub(headings.thought, "<think>", re.sub(headings.reply, "</think>", text))
            text = re.sub(headings.others, "", text)
        return self._others.sub("", text) if self.hold_think_tags or always else text


def with_opening_tag(cut_off: str, prompt: str) -> str:
    """Prefix a truncated reply with the think tag that its prompt ends in, if there is one."""
    end = prompt[-_LONGEST_PROMPT_END:]
    for headings in _HEADINGS:
        end = re.sub(headings.thought, "<think>", end)
    opening = _OPENING_TAG.search(end)
    if not opening or cut_off.lstrip().startswith(opening[1]):
        return cut_off
    return opening[0] + cut_off


def thinking_apart(text: str, prompt: str, until: str) -> tuple[str, str]:
    """Split a reply into its thinking and the rest, up to a match of `until` outside the thinking.

    A think tag after that match is left alone, as it may be part of a tool call's arguments.
    """
    text, end = with_opening_tag(text, prompt), re.compile(until)
    thoughts, visible = [], ""
    while (opening := _OPENS_THINKING.search(text)) and not end.search(text, 0, opening.start()):
        closing = re.escape(_CLOSING_TAGS[opening[0].lower()])
        thought, *rest = re.split(closing, text[opening.end() :], maxsplit=1, flags=re.I)
        thoughts.append(thought.strip())
        visible, text = visible + text[: opening.start()], "".join(rest)
    return "\n\n".join(filter(None, thoughts)), visible + text


def is_still_thinking(text: str, prompt: str) -> bool:
    """Whether a reply ends inside its thinking."""
    return not thinking_apart(text + "\0", prompt, until="\0")[1].endswith("\0")


def special_tokens(source: str, revision: str | None, root: Path) -> SpecialTokens:
    """Read a tokenizer's special tokens from its files, since vLLM's server does not list them."""
    config, vocabulary = (
        _read(source, revision, root, name) for name in ("tokenizer_config.json", "tokenizer.json")
    )
    added = [*vocabulary.get("added_tokens", ()), *config.get("added_tokens_decoder", {}).values()]
    tokens = [each for each in added if each.get("special")]
    for key, value in config.items():
        if key.endswith("_token"):
            tokens.append(value)
        elif key.endswith("_special_tokens") and isinstance(value, list | dict):
            tokens += value.values() if isinstance(value, dict) else value
    texts = (each.get("content") if isinstance(each, dict) else each for each in tokens)
    return SpecialTokens(text for text in texts if isinstance(text, str))


def _read(source: str, revision: str | None, root: Path, name: str) -> Any:
    file: Any = root / source / name
    if not (root / source).exists():
        from huggingface_hub import try_to_load_from_cache

        # Not a folder, so it is the Hub name of a model that an engine has just loaded.
        file = try_to_load_from_cache(source, name, revision=revision)
    is_there = isinstance(file, str | Path) and Path(file).is_file()
    return json.loads(Path(file).read_bytes()) if is_there else {}
