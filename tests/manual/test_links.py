"""What the manual points to exists, and all of the manual is pointed to."""

import posixpath
import re
from urllib.parse import unquote, urlsplit

from tests.manual.markdown import blocks, pages
from tests.support.needs import REPOSITORY


def relative_links(page):
    """Each one's file, from the repository's top, and its anchor."""
    for link in map(urlsplit, page.links):
        if not link.scheme:
            file = posixpath.join(posixpath.dirname(page.name), link.path or page.path.name)
            yield posixpath.normpath(file), unquote(link.fragment)


def test_every_link_and_anchor_resolves():
    broken = [
        f"{page.name}: {file}#{anchor}"
        for page in pages().values()
        for file, anchor in relative_links(page)
        if not (REPOSITORY / file).exists() or (anchor and anchor not in pages()[file].anchors)
    ]
    assert broken == []


def test_every_page_is_reached_from_the_readme():
    reached = ["README.md"]
    for name in reached:
        linked = {file for file, _ in relative_links(pages()[name])}
        reached += (linked & pages().keys()) - {*reached}
    assert pages().keys() - reached == set()


def test_the_files_modules_and_make_targets_that_it_names_exist():
    code = [span for page in pages().values() for span in page.code_spans]
    text = "\n".join([*code, *(block.text for block in blocks("sh"))])
    files = re.findall(r"(?m)(?:^| )((?:evalsite|runners|tests)/[a-z0-9_/.]*)$", text)
    modules = [name.replace(".", "/") for name in re.findall(r"python -m (tests[\w.]+)", text)]
    targets = re.findall(r"(?m)^make (\w+)", text)
    assert files and modules and targets

    makefile = (REPOSITORY / "Makefile").read_text()
    missing = [file for file in files if not (REPOSITORY / file).exists()]
    missing += [
        module
        for module in modules
        if not any((REPOSITORY / f"{module}{end}").exists() for end in (".py", "/__main__.py"))
    ]
    missing += [f"make {target}" for target in targets if f"\n{target}:" not in makefile]
    assert missing == []


def test_the_pages_that_the_source_names_exist():
    folders = [REPOSITORY / name for name in ("evalsite", "runners", "tests")]
    named = {
        page.decode()
        for folder in folders
        for file in folder.rglob("*.py")
        for page in re.findall(rb"(?<![\w/])docs/[\w/-]+\.md", file.read_bytes())
    }
    assert named and named - pages().keys() == set()
