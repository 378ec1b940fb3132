"""Declaring a text that is stored in English, and that the site also shows in Chinese.

The English template is the text's id. Releases and grades store only the filled-in English, and
the site finds the declaration again from that (site/i18n/translation.py).

The site reads the declarations from the source, without importing it. There are three forms:

- a call of `bilingual` or `bilingual_list`, for text that the code writes;
- a module's dict `TRANSLATIONS`, for text that comes from elsewhere, such as a dataset's
  categories. A value may be a pair: a readable English name, and the Chinese. For another scope
  than "board", the dict's name starts with the scope, as in `CODE_TRANSLATIONS`;
- in a TOML file, a table with the keys `en` and `zh`.
"""

import re
from typing import Any, Literal

# Where a text is looked for. "board" is titles, labels, reasons and methodology. "check",
# "code" and "episode" are the lines of a grade's reasons, and "imported" is the rule of an imported
# grade. A "cause" is only ever an argument of one of those.
Scope = Literal["board", "check", "code", "episode", "imported", "cause"]

PLACEHOLDER = re.compile(r"\{(\w+)(?::([^{}]+))?\}")
ARGUMENT_KINDS = ("", "quote", "number", "text", "note")  # or else a format for a number


def bilingual(english: str, chinese: str, scope: Scope = "board", /, **arguments: object) -> str:
    """Declare a text in both languages, and return the English with its arguments filled in.

    Args:
        english: A string literal. Its placeholders say what kind each argument is:
            `{tool}` is a name, which only a maintainer's own translations change;
            `{output:quote}` is any text, and is shown as it is;
            `{count:number}` is a number, as is one with a format, such as `{count:,}`;
            `{categories:text}` is a text or a comma-separated list, translated in turn;
            `{cause:note}` is a cause or another note of the same scope, translated in turn.
        chinese: A string literal with as many sentences, and placeholders such as `{count}`.
        scope: Where the site looks for the text.
        arguments: The placeholders' values. Without any, the template itself is returned.
    """

    def filled(placeholder: re.Match[str]) -> str:
        name, kind = placeholder.groups("")
        return format(arguments[name], "" if kind in ARGUMENT_KINDS else kind)

    return PLACEHOLDER.sub(filled, english) if arguments else english


def bilingual_list(*texts: str, **arguments: object) -> list[str]:
    """Call `bilingual` on each pair of `texts` (English, then Chinese), with `arguments`."""
    pairs = zip(texts[::2], texts[1::2], strict=True)
    return [bilingual(english, chinese, **arguments) for english, chinese in pairs]


def paragraph(*sentences: str) -> str:
    """Join sentences with spaces, leaving out the empty ones."""
    return " ".join(filter(None, sentences))


def in_english(table: dict[str, Any]) -> Any:
    """A TOML table with each inner table of `en` and `zh` replaced by its English."""
    if "en" in table:
        return table["en"]
    return {key: in_english(v) if isinstance(v, dict) else v for key, v in table.items()}
