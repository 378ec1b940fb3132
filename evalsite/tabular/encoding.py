"""Decoding files that do not state their encoding."""

import logging
from functools import cache

import chardet

from evalsite.errors import EvalsiteError

SAVE_AS_TEXT = "Save it as CSV or JSON Lines in UTF-8 (in Excel: Save As, CSV UTF-8)."
SAVE_OR_NAME = (
    "Save it in UTF-8 (in Excel: Save As, CSV UTF-8), or, where the file has an entry, name its "
    'encoding there, as in encoding = "big5".'
)

# Each added encoding causes wrong guesses: with Turkish, 4 in 100 Western tables were misread.
_CANDIDATES = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le",
    "utf-32-be", "gb18030", "big5hkscs", "cp949", "cp932", "euc_jis_2004", "cp1250", "cp1251",
    "cp1252",
)  # fmt: skip

log = logging.getLogger(__name__)


def decode(
    content: bytes, name: str, remedy: str = SAVE_OR_NAME, stated: str | None = None
) -> tuple[str, str]:
    """Decode a file in the `stated` or a guessed encoding. Returns the text and the encoding.

    Line ends become line feeds. `name` and `remedy` go into error messages.
    """
    encoding = stated or chardet.detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=_CANDIDATES,
        no_match_encoding="utf-8",
        compat_names=False,
    )["encoding"]  # fmt: skip
    if encoding is None:
        raise EvalsiteError(f"{name} is a binary file, or text with control characters. {remedy}")
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace")
        line = unify_line_ends(before).count("\n") + 1
        raise EvalsiteError(
            f"{name}, line {line}: a character is damaged, or the file's encoding is not "
            f"{encoding}. Retype the character. {remedy}"
        ) from None
    except (LookupError, ValueError):
        raise EvalsiteError(
            f"{name}: {encoding!r} is no known `encoding`. Use a name such as utf-8, gbk, big5 "
            "or windows-1252."
        ) from None
    if not (stated or encoding.startswith("utf") or text.isascii()):
        _tell_guess(name, encoding, remedy)
    # Joined files have a mark at the start of each part, and DOS programs end with Ctrl-Z.
    text = unify_line_ends(text).lstrip("\ufeff").replace("\n\ufeff", "\n").rstrip("\x1a")
    return text, encoding


def unify_line_ends(text: str) -> str:
    # Python's csv module ends lines with \r\r\n on Windows, unless told otherwise.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


@cache  # a command may read one file several times
def _tell_guess(name: str, encoding: str, remedy: str) -> None:
    log.warning("%s is not UTF-8, and was read as %s, which is a guess. %s", name, encoding, remedy)
