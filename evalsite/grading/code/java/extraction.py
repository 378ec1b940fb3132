"""Finding the Java code in a reply."""

import re

from evalsite.grading.code.fences import fenced_blocks
from evalsite.grading.code.java.scanning import outline

# Each block keeps its own imports, and one block's unbalanced braces cannot harm the next.
NEXT_BLOCK = "\n\n// ---------- next block ----------\n\n"

_CODE_LINE = re.compile(
    r"^[ \t]*+(?:import\s++[\w.* ]++;|@\w|(?:(?:public|final|abstract|sealed)\s++){0,3}"
    r"(?:class|interface|enum|record)\s++[\w$]++\s*+(?:[{<(]|extends\b|implements\b|permits\b))",
    re.MULTILINE,
)


def extract(reply: str) -> str | None:
    """A reply's Java code, or None. [Java] tags come first, then code blocks, then bare code."""
    _, opened, rest = reply.partition("[Java]")
    tagged, closed, _ = rest.partition("[/Java]")
    if opened and closed and (code := _code_in(tagged)):
        return code
    return _code_in(reply)


def _code_in(text: str) -> str | None:
    blocks = fenced_blocks(text)
    java = [block.code for block in blocks if block.language == "java"]
    usual = [block.code for block in blocks if block.language in ("java", "")]
    found = (
        [code for code in usual if outline(code).types]
        or [block.code for block in blocks if outline(block.code).types]
        or _unfenced(text)
        or java  # such as a lone method: code, though it will not compile
    )
    return NEXT_BLOCK.join(code.strip("\n") for code in found) or None


def _unfenced(text: str) -> list[str]:
    first_line = _CODE_LINE.search(text)
    code = text[first_line.start() :] if first_line else text
    types = outline(code).types
    if not types:
        return []
    return [code[0 if first_line else types[0].start : types[-1].start + len(types[-1].text)]]
