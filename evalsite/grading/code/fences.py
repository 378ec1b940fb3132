"""Finding the fenced code blocks of a reply."""

import re
from dataclasses import dataclass

# A fence may follow a list marker or a sentence. Its label may carry a title or attributes.
_OPENING = re.compile(r"(?<![`~])(`{3,}+|~{3,}+)[ \t{.]*+([\w+#-]*+)([^`~]*+)$")


@dataclass(frozen=True, slots=True)
class Block:
    language: str  # in lower case, and empty if the fence has no label
    code: str


def fenced_blocks(reply: str) -> list[Block]:
    """A reply's non-empty code blocks, in order. An unclosed one ends with the reply."""
    blocks = []
    lines = iter(reply.replace("\r\n", "\n").split("\n"))
    for line in lines:
        opening = _OPENING.search(line)
        if not opening or not _opens(line, opening):
            continue
        fence, indent = opening[1], _indent(line)
        inside = []
        for line in lines:
            text = line.rstrip()
            rest = text.rstrip(fence[0])
            if len(text) - len(rest) < len(fence) or (fence in rest):
                inside.append(line)
            elif not rest.strip():
                # Markdown in a docstring lies deeper than the fence around the program.
                if len(rest) < indent + 4:
                    break
                inside.append(line)
            elif fence[0] == "`" and "#" not in rest and "//" not in rest:
                inside.append(rest)  # a fence straight after the last line of code
                break
            else:
                inside.append(line)
        margin = min((_indent(line) for line in inside if line.strip()), default=None)
        if margin is not None:
            code = "".join(line[min(indent, margin) :] + "\n" for line in inside)
            blocks.append(Block(opening[2].lower(), code.rstrip() + "\n"))
    return blocks


def _opens(line: str, opening: re.Match[str]) -> bool:
    """Whether a fence opens a block. Within a sentence it may be inline code, or a mere mention."""
    before = line[: opening.start()]
    if not before.strip():
        return True
    return opening[1][0] == "`" and "```" not in before and not opening[3].strip()


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))
