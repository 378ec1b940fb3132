"""Write the generated parts of the manual: commands, settings and the list of benchmarks.

python -m tests.manual.references
"""

import re

from tests.manual.benchmarks import benchmark_parts
from tests.manual.commands import command_parts
from tests.manual.keys import key_parts
from tests.support.needs import REPOSITORY

PAGES = {
    "docs/reference/commands.md": command_parts,
    "docs/reference/configuration.md": key_parts,
    "docs/benchmarks/index.md": benchmark_parts,
}
_PART = re.compile(r"(?s)(<!-- generated: (\S+) -->\n).*?(<!-- end -->)")


def brought_up_to_date(page):
    """The page's text, with what stands between each pair of marks written anew."""
    text, parts = (REPOSITORY / page).read_text(encoding="utf-8"), PAGES[page]()
    marked = {match[2] for match in _PART.finditer(text)}
    assert marked == parts.keys(), f"{page} needs marks for exactly these parts: {list(parts)}"
    return _PART.sub(lambda match: f"{match[1]}\n{parts[match[2]]}\n\n{match[3]}", text)


if __name__ == "__main__":
    for page in PAGES:
        (REPOSITORY / page).write_text(brought_up_to_date(page), encoding="utf-8")
