"""Serialising requests and replies as text, from which only plain data and handles are built.

Nothing is unpickled or evaluated. Both sides number the objects of a round trip alike, so that a
reply can name an argument: one that it returns, or one that was changed in place.
"""

import math
from _operator import eq, is_

from evalsite.grading.code.python.inside import handles, plain_data, session
from evalsite.grading.code.python.inside.plain_data import ARGUMENTS, CONTAINERS, kind_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

_CONSTANTS = {"None": None, "True": True, "False": False, "Nan": math.nan, "Ellipsis": ...}
_WORDS = {id(value): word for word, value in _CONSTANTS.items()}
# Numbers of one type are written and read a batch at a time: its mark, and how each is done.
_PACKED: "dict[type, tuple[str, Callable[[Any], str]]]" = {
    int: (",", hex),
    float: (";", float.hex),
    bool: ("|", "01".__getitem__),
}
_UNPACKED: "dict[str, Callable[[str], Any]]" = {
    ",": lambda word: int(word, 16),
    ";": float.fromhex,
    "|": "1".__eq__,
}
_FEWEST_PACKED, _BATCH = 20, 4096


class Loans:
    """The solution's objects that the tests hold proxies for, kept alive for the whole run."""

    def __init__(self, ask: "Callable[..., Any]", is_tests: bool) -> None:
        self._methods = handles.handle_methods(ask)
        self.is_tests = is_tests
        self.lent: dict[int, Any] = {}  # by id
        self.borrowed: dict[int, Any] = {}  # by the id in the other process
        self.origins: dict[int, int] = {}  # that id, by the id of what stands for it here
        self._classes: dict[tuple[str, object], type] = {}

    def lend(self, value: object) -> str:
        self.lent[id(value)] = value
        return hex(id(value))

    def borrow(self, origin: int, value: object) -> None:
        self.borrowed[origin] = value, self.borrowed.get(origin)  # an earlier one keeps its id
        self.origins[id(value)] = origin

    def handle(self, title: str, abilities: tuple[str, ...]) -> object:
        if (title, abilities) not in self._classes:
            members = {f"__{name}__": self._methods[name] for name in abilities}
            self._classes[title, abilities] = type(title, (handles.Handle,), members)
        return self._classes[title, abilities]()

    def subclass(self, name: str, title: str) -> type:
        """The class for copies of the solution's subclass of a plain type, such as a namedtuple."""
        if (title, name) not in self._classes:
            base = plain_data.maker(name)

            def forwarded(method: str, otherwise: "Callable[..., Any]") -> "Callable[..., Any]":
                return lambda value, *more: (
                    self._methods[method] if id(value) in self.origins else otherwise
                )(value, *more)

            # Copies compare as plain data, and forward all else to the solution's process.
            members = {
                "__repr__": forwarded("repr", base.__repr__),
                "__str__": forwarded("str", base.__str__),
                "__getattr__": forwarded("getattr", object.__getattribute__),
                "__missing__": forwarded("getitem", lambda copy, key: dict(copy)[key]),
            }
            self._classes[title, name] = type(title, (base,), members)
        return self._classes[title, name]


class RoundTrip:
    """Writes and reads the values of one request and its reply."""

    def __init__(self, loans: Loans, put: "Callable[[str], None]", words: "Iterator[str]") -> None:
        self._loans, self._put, self._unread = loans, put, words
        self._objects: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._as_received: list[tuple[str, Any, list[Any]]] = []

    def write(self, value: object) -> None:
        """Send a value, preceded by any in-place changes to the containers received before."""
        for name, container, before in self._as_received:
            now = plain_data.items_of(name, container)
            if len(now) != len(before) or not all(map(is_, now, before)):
                self._put("changed")
                self._write(container)
                self._write_all(now)
        self._write(value)

    def read(self) -> "Any":
        while (word := next(self._unread)) == "changed":
            self._read_items(self._read(next(self._unread)))
        return self._read(word)

    def _note(self, value: object) -> None:
        self._numbers[id(value)] = len(self._objects)
        self._objects.append(value)

    def _write(self, value: "Any") -> None:
        kind, put = type(value), self._put
        if kind is int:
            put(f"i{value:x}")
        elif kind is str:
            put("s" + value.encode(errors="surrogatepass").hex())
        elif kind is float and value == value:  # a NaN equals only itself, so it needs a number
            put("f" + value.hex())
        elif kind is bytes:
            put("b" + value.hex())
        elif id(value) in _WORDS:
            put(_WORDS[id(value)])
        elif id(value) in self._numbers:
            put(f"#{self._numbers[id(value)]:x}")
        elif kind is tuple:
            put("(")
            self._write_all(value)
            self._note(value)
        else:
            self._write_object(value)

    def _write_object(self, value: "Any") -> None:
        put, loans = self._put, self._loans
        name, is_subclass = kind_of(type(value))
        if id(value) in loans.origins:
            put(f"<{loans.origins[id(value)]:x}")
        elif name:
            put(f":{name}")
            if is_subclass and not loans.is_tests:
                put(loans.lend(value))
                self._write(type(value).__name__)
            else:
                put("")
            self._write_all(ARGUMENTS[name](value))
        elif type(value) is type and kind_of(value)[0] and not kind_of(value)[1]:
            put(f"={kind_of(value)[0]}")
        elif loans.is_tests:
            session.fail(
                "exception", f"The tests passed a {type(value).__name__}, which is no data."
            )
        else:
            put(">" + loans.lend(value))
            put(",".join(handles.abilities(type(value))))
            self._write(type(value).__name__)
        self._note(value)
        if name in CONTAINERS:
            self._write_all(plain_data.items_of(name, value))

    def _write_all(self, values: "Sequence[Any]") -> None:
        self._put(f"{len(values):x}")
        for start in range(0, len(values), _BATCH):
            batch = values[start : start + _BATCH]
            kinds = set(map(type, batch)) if len(batch) >= _FEWEST_PACKED else ()
            packing = len(kinds) == 1 and _PACKED.get(type(batch[0]))
            if packing and all(map(eq, batch, batch)):  # a NaN needs a number
                self._put(packing[0] + ",".join(map(packing[1], batch)))
            else:
                for value in batch:
                    self._write(value)

    def _read(self, word: str) -> "Any":
        mark, rest = word[0], word[1:]
        if mark == "i":
            return int(rest, 16)
        if mark == "s":
            return bytes.fromhex(rest).decode(errors="surrogatepass")
        if mark == "f":
            return float.fromhex(rest)
        if mark == "b":
            return bytes.fromhex(rest)
        if word in _CONSTANTS:
            return _CONSTANTS[word]
        if mark == "#":
            return self._objects[int(rest, 16)]
        value = tuple(self._read_all()) if mark == "(" else self._read_object(mark, rest)
        self._note(value)
        if kind_of(type(value))[0] in CONTAINERS:
            self._read_items(value)
        return value

    def _read_object(self, mark: str, rest: str) -> "Any":
        loans = self._loans
        if mark == ":":
            origin = next(self._unread)
            title = origin and self._read(next(self._unread))
            kind = loans.subclass(rest, title) if origin else plain_data.maker(rest)
            value = plain_data.make(rest, kind, self._read_all())
            if origin:
                loans.borrow(int(origin, 16), value)
            return value
        if mark == ">":
            abilities, title = next(self._unread).split(","), self._read(next(self._unread))
            if int(rest, 16) not in loans.borrowed:
                loans.borrow(int(rest, 16), loans.handle(title, tuple(abilities)))
            return loans.borrowed[int(rest, 16)][0]
        if mark == "<":
            return loans.lent[int(rest, 16)]
        if mark == "=":
            return plain_data.maker(rest)
        raise ValueError(mark)

    def _read_items(self, container: object) -> None:
        name = kind_of(type(container))[0]
        if name not in CONTAINERS:
            raise ValueError(name)
        items, held = self._read_all(), plain_data.items_of(name, container)
        if len(items) != len(held) or not all(map(is_, items, held)):
            plain_data.fill(name, container, items)
        self._as_received.append((name, container, plain_data.items_of(name, container)))

    def _read_all(self) -> "list[Any]":
        count, values = int(next(self._unread), 16), list[object]()
        while len(values) < count:
            word = next(self._unread)
            if word[0] in _UNPACKED:
                values += map(_UNPACKED[word[0]], word[1:].split(","))
            else:
                values.append(self._read(word))
        return values
