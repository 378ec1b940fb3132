"""The findings of `verify`, and the helpers that compare or parse files and record them."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from evalsite.core.hashing import sha256
from evalsite.site.build.contents import CONTENTS
from evalsite.util.text import excerpt

NOISE = 1e-7  # as between two machines' arithmetic
TOP = ""  # in the place of a release's name
_CONTEXT = 40  # characters on each side of a difference
_HEADING = re.compile(r'<h[123] [^>]*?id="([^"]+)"')

_Fields = Mapping[str, object]
_Model = TypeVar("_Model", bound=BaseModel)


@dataclass
class Report:
    """What `verify` found in one release, or in the files at the site's top."""

    release: str
    differences: list[str] = field(default_factory=list)
    checked: Counter[str] = field(default_factory=Counter)  # by singular noun
    # Sentences. Anything `unchecked` fails the site; `notes` name what was skipped on purpose.
    unchecked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def fault(self, place: str, what: str) -> None:
        self.differences.append(f"{self.release}/{place}: {what}".removeprefix("/"))

    def compare(self, path: str, found: bytes, expected: bytes, by: str = "made again") -> bool:
        """Whether `found` equals `expected`. If not, report where; `by` labels `expected`."""
        if found == expected:
            return True
        one, other = (each.decode(errors="backslashreplace") for each in (found, expected))
        at = next((at for at, (a, b) in enumerate(zip_longest(one, other)) if a != b), 0)
        part, headings = slice(max(at - _CONTEXT, 0), at + _CONTEXT), _HEADING.findall(other, 0, at)
        place = f"{path}, under #{headings[-1]}" if headings else path
        self.differs(place, one[part], other[part], by)
        return False

    def compare_lists(self, listed: Collection[str], made: Collection[str]) -> None:
        """Report the paths that are only `listed` in contents.json, or only `made` by a build."""
        for path in sorted(set(listed) - set(made)):
            self.fault(path, "is no file that a build writes")
        for path in sorted(set(made) - set(listed)):
            self.fault(CONTENTS, f"does not list {path}")

    def differs(self, place: str, found: object, expected: object, by: str = "recomputed") -> None:
        self.fault(place, f"published {_shown(found)}, {by} {_shown(expected)}")

    def expect(self, place: str, found: object, expected: object, by: str = "recomputed") -> None:
        """Report a value that differs from the expected one by more than rounding noise."""
        if not is_same(found, expected):
            self.differs(place, found, expected, by)

    def expect_fields(
        self, place: str, found: _Fields, expected: _Fields, by: str = "recomputed"
    ) -> None:
        for name, value in expected.items():
            self.expect(f"{place}, {name}", found.get(name), value, by)

    def has_hash(self, path: str, content: bytes, listed: str, by: str, noun: str = "hash") -> bool:
        """Check a file against the hash `listed` in file `by`, and add one to `checked[noun]`."""
        self.checked[noun] += 1
        if (found := sha256(content)) != listed:
            self.fault(path, f"has the hash {found}, and {by} says {listed}")
        return found == listed

    def present(self, files: Iterable[tuple[str, bytes | None]]) -> Iterator[tuple[str, bytes]]:
        """Yield the files that could be read, and report the others as missing."""
        for path, content in files:
            if content is None:
                self.missing(path)
            else:
                yield path, content

    def missing(self, path: str) -> None:
        self.fault(path, "is missing")

    def loaded(self, path: str, content: bytes) -> Any:
        try:
            return json.loads(content)
        except (ValueError, RecursionError) as error:
            self.fault(path, f"cannot be read: {error}")
            return None

    def parsed(self, path: str, content: bytes | None, shape: type[_Model]) -> _Model | None:
        if content is None:
            self.missing(path)
            return None
        try:
            # pydantic's own reader refuses the lone surrogates that a reply may hold.
            return shape.model_validate(json.loads(content))
        except ValidationError as error:
            first = error.errors()[0]
            self.fault(path, f"cannot be read: {'/'.join(map(str, first['loc']))}: {first['msg']}")
        except (ValueError, RecursionError) as error:
            self.fault(path, f"cannot be read: {error}")
        return None


def is_same(found: object, expected: object, noise: float = NOISE) -> bool:
    if isinstance(expected, float) and isinstance(found, int | float):
        is_number = not isinstance(found, bool) and abs(found) < 1e300
        return is_number and math.isclose(found, expected, rel_tol=noise, abs_tol=NOISE)
    return found == expected


def _shown(value: object) -> str:
    return excerpt(json.dumps(value, ensure_ascii=False, default=str), 200)
