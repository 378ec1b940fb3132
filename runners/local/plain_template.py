"""The plain chat template for base models, and telling those from chat models that lack theirs."""

import re
from dataclasses import replace
from typing import Any

from runners.conversation import Reply
from runners.local.checkpoints.checkpoint import Checkpoint, HubCheckpoint
from runners.local.checkpoints.files import CONFIG

# Identities hold only its name, so other wording or stops need another name.
# It ends without a space, which tokenizers join to the next word.
TEMPLATE = (
    "{% for m in messages %}"
    "{{ '' if m.role == 'system' else m.role | capitalize ~ ': ' }}{{ m.content }}{{ '\\n\\n' }}"
    "{% endfor %}Assistant:"
)
# A reply ends where another turn begins. A blank line is no end, since code and working have them.
STOPS = ["\nUser:", "\nAssistant:", "\nHuman:", "\nUser：", "\n用户：", "\n用户:"]

_CHAT_NAME = re.compile(r"(?i)instruct|(?<![a-z])(chat|it|sft|dpo|thinking)(?![a-z])")
_BASE_NAME = re.compile(r"(?i)(?<![a-z])(base|pt|pretrain(ed)?)(?![a-z])")
_END_OF_TURN = re.compile(r"(?i)im_end|eot|turn|<\|(end|return|user|eom(_id)?)\|>")
# These have no template, since their makers build prompts with code.
_PROMPTED_BY_CODE = re.compile(r"DeepseekV(32|4)|KimiK3|MoonshotKimia|Inkling")
_MISTRAL_TOKENIZER = re.compile(r"tekken\.json|tokenizer\.model\.v.*")


def sign_of_chat_model(weights: Checkpoint, tokenizer: Checkpoint) -> str | None:
    """Why a checkpoint without a template seems to be trained for chat, or None if nothing says so.

    Args:
        weights: The checkpoint, or an adapter's base.
        tokenizer: The checkpoint whose tokenizer is used.
    """
    is_on_hub = isinstance(weights, HubCheckpoint)
    name = weights.name.partition("/")[2] if is_on_hub else weights.folder.name
    if word := _CHAT_NAME.search(name):
        return f"its name has {word[0]!r} in it"
    # Some base models come with the end tokens of their chat version.
    if is_on_hub and _BASE_NAME.search(name):
        return None
    if token := next(filter(_END_OF_TURN.search, _end_tokens(weights, tokenizer)), None):
        return f"its replies end with {token}"
    architectures = str(weights.stated(CONFIG, "architectures"))
    if _PROMPTED_BY_CODE.search(architectures) or any(
        map(_MISTRAL_TOKENIZER.fullmatch, tokenizer.file_names())
    ):
        return "its family builds chat prompts with code"
    return None


def _end_tokens(weights: Checkpoint, tokenizer: Checkpoint) -> list[str]:
    """The texts of the tokens with which a checkpoint says that its replies end."""
    named = tokenizer.stated("tokenizer_config.json", "eos_token")
    texts = [named.get("content") if isinstance(named, dict) else named]
    ids: list[Any] = []
    for file in (CONFIG, "generation_config.json"):
        stated = weights.stated(file, "eos_token_id")
        ids += stated if isinstance(stated, list) else [stated]
    added = tokenizer.stated("tokenizer.json", "added_tokens") or []
    texts += [each["content"] for each in added if each["id"] in ids]
    added = tokenizer.stated("tokenizer_config.json", "added_tokens_decoder") or {}
    texts += [each["content"] for id, each in added.items() if int(id) in ids]
    return [text for text in texts if isinstance(text, str)]


def trimmed(reply: Reply) -> Reply:
    """A reply without the template's own spacing: after the colon, and before the next turn."""
    return replace(reply, text=reply.text.removeprefix(" ").rstrip("\n"))
