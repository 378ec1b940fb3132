"""The files that the compiler gets: one for each top-level type of the tests and of the reply."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from evalsite.grading.code.java.extraction import NEXT_BLOCK
from evalsite.grading.code.java.scanning import NAME, TopLevelType, bare, names_in, outline

_TEST = "org.junit.jupiter.api.Test"
_ASSERTIONS = "static org.junit.jupiter.api.Assertions.*"
_TEST_ANNOTATION = re.compile(r"@[\w.]*(?:Test|TestFactory|TestTemplate)\b")
# A class of such a name would take the place of the package in `org.junit.Assert.fail()`.
_PACKAGE_ROOTS = {"org", "java", "javax"}
# What tests compute their checks with. Other names, such as Stack, may be the reply's to define.
_CHECKING_CLASSES = {
    *(f"java.lang.{name}" for name in ("Math", "StrictMath", "System", "String", "Boolean")),
    *(f"java.lang.{name}" for name in ("Integer", "Long", "Float", "Double", "AssertionError")),
    *(f"java.util.{name}" for name in ("Arrays", "Objects", "Collections")),
    "java.util.regex.Pattern",
    "java.nio.file.Files",
}


@dataclass(frozen=True, slots=True)
class JavaSource:
    """One top-level type and its imports, compiled as a file of its own."""

    type: TopLevelType
    imports: tuple[str, ...]
    of_tests: bool

    def text(self) -> str:
        """The file's text. Imports share a line if needed, so errors keep their line numbers."""
        lines = [*(f"import {imported};" for imported in self.imports), self.type.text]
        surplus = len(self.imports) - self.type.line
        if surplus > 0:
            lines[: surplus + 1] = [" ".join(lines[: surplus + 1])]
        return "\n" * -surplus + "\n".join(lines)


def sources(code: str, tests: str, junit_classes: Collection[str]) -> list[JavaSource]:
    """The files to compile: the tests, and only those of the reply's types that they need."""
    written = _reply_types(code)
    checks = list(_test_types(_renamed(tests, written), written, junit_classes))
    for check in checks:
        written.pop(check.type.name, None)
    needed = list(checks)  # unused types are left out, since they may be broken
    for source in needed:  # which grows meanwhile
        needed += [written.pop(name) for name in sorted(_mentions(source) & written.keys())]
    return needed


def _reply_types(code: str) -> dict[str, JavaSource]:
    """The reply's types by name. Of two with one name the later wins, unless it is truncated."""
    written: dict[str, JavaSource] = {}
    for block in map(outline, code.split(NEXT_BLOCK)):
        for found in block.types:
            if found.name not in _PACKAGE_ROOTS and (found.closed or found.name not in written):
                written[found.name] = JavaSource(found, block.imports, of_tests=False)
    return {
        name: replace(source, imports=_with_junit(source.imports, written))
        for name, source in written.items()
    }


def _with_junit(imports: Sequence[str], declared: Collection[str]) -> tuple[str, ...]:
    taken = "Test" in declared or "Test" in _simple_names(imports)
    return (*([] if taken else [_TEST]), _ASSERTIONS, *imports)


def _renamed(tests: str, written: Collection[str]) -> str:
    """Rename any test class that has the same name as one of the reply's classes."""
    types = outline(tests).types
    taken = {*written, *(found.name for found in types)}
    for found in types:
        if found.name in written and _TEST_ANNOTATION.search(bare(found.text)):
            name = found.name
            while name in taken:
                name += "_"
            taken.add(name)
            for use in reversed([use for use in names_in(tests) if use[0] == found.name]):
                tests = tests[: use.start()] + name + tests[use.end() :]
    return tests


def _test_types(
    tests: str, written: Collection[str], junit_classes: Collection[str]
) -> Iterator[JavaSource]:
    found = outline(tests)
    declared = {each.name for each in found.types}
    imports = found.imports
    if not any("junit." in imported for imported in imports):
        imports = _with_junit(imports, declared)
    # A class of the same package outranks an import with a star, but not one by name.
    packages = ["java.lang.", *(name[:-1] for name in imports if name.endswith("*"))]
    exposed = sorted(set(written) - declared - _simple_names(imports))
    candidates = (package + name for package in packages for name in exposed)
    pinned = [name for name in candidates if name in junit_classes or name in _CHECKING_CLASSES]
    for each in found.types:
        yield JavaSource(each, (*imports, *pinned), of_tests=True)


def _mentions(source: JavaSource) -> set[str]:
    names = {use[0] for use in names_in(source.type.text)}
    by_reflection = set(re.findall(rf'forName\(\s*+"({NAME})"', source.type.text))
    return (names - _simple_names(source.imports)) | by_reflection


def _simple_names(imports: Iterable[str]) -> set[str]:
    return {imported.rpartition(".")[2] for imported in imports}
