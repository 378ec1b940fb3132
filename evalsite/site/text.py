"""Making text from users and models safe to show on a page."""

import re
from urllib.parse import urlsplit

_VISIBLE = {
    **{code: 0x2400 + code for code in range(0x20) if chr(code) not in "\t\n"},  # such as ␀
    **dict.fromkeys([*range(0x7F, 0xA0), *range(0xD800, 0xE000), 0xFFFE, 0xFFFF], 0xFFFD),
    # Direction overrides would reverse the numbers that follow a name.
    **dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A)], 0xFFFD),
}
_INVISIBLE = re.compile(f"[{''.join(map(chr, _VISIBLE))}]")


def visible(text: str) -> str:
    """Replace characters that HTML, XML or UTF-8 cannot hold by a sign that a reader can see."""
    return _INVISIBLE.sub(lambda found: found[0].translate(_VISIBLE), text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(visible(text).split())


def is_web_address(text: str) -> bool:
    try:
        return bool(re.fullmatch(r"https?://\S+", text) and urlsplit(text).hostname)
    except ValueError:
        return False
