"""Finding a plugin's class, in a file or through an entry point."""

import ast
import inspect
import sys
from collections.abc import Collection
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from evalsite.benchmarks.base import Benchmark
from evalsite.benchmarks.registry import KINDS, TAKEN_NAMES
from evalsite.config.plugins import PluginFile, names_a_plugin, plugin_file
from evalsite.core.hashing import digest, sha256
from evalsite.errors import EvalsiteError, suggest
from evalsite.plugins.boundary import SourceCode
from evalsite.util.text import last_name
from runners import RUNNERS, Runner

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints


@dataclass(frozen=True)
class PluginRole:
    """A kind of plugin, benchmark or runner: its base class and its entry point group."""

    base: type[Any]
    key: str  # of the entry that names the plugin
    group: str
    built_in: tuple[str, ...]

    def entry_points(self) -> "EntryPoints":
        from importlib.metadata import entry_points  # slow, and most runs need none

        return entry_points(group=self.group)

    def installed(self) -> list[str]:
        """The names of the installed plugins that can be used."""
        return sorted(n for n in self.entry_points().names if names_a_plugin(n, self.built_in))

    def clashes(self) -> list[str]:
        """The installed plugins that cannot be used, as their names resemble a built-in's."""
        return sorted(self.entry_points().names - set(self.installed()))


BENCHMARK = PluginRole(Benchmark, "kind", "evalsite.benchmarks", TAKEN_NAMES)
RUNNER = PluginRole(Runner, "runner", "evalsite.runners", tuple(RUNNERS))


class Plugin(NamedTuple):
    """A loaded plugin: its class, where its code lies, and the hash of that code."""

    name: str  # as it is published
    cls: type[Any]
    code: SourceCode
    source_hash: str


def load_plugin(role: PluginRole, reference: str, root: Path, where: str) -> Plugin:
    """Import a benchmark's or runner's plugin: a file relative to `root`, or an entry point.

    `where` is the table of evalsite.toml that has `reference`, for error messages.
    """
    try:
        file = plugin_file(reference)
        plugin = _from_file(role, file, root) if file else _from_entry_point(role, reference)
    except EvalsiteError as error:
        raise EvalsiteError(f"{where}: {error}") from None
    if absent := sorted(plugin.cls.__abstractmethods__):
        raise EvalsiteError(
            f"{where}: {plugin.cls.__name__} in {plugin.name} lacks the method {absent[0]}. Add it."
        )
    return plugin._replace(name=last_name(reference))


def _from_file(role: PluginRole, file: PluginFile, root: Path) -> Plugin:
    try:
        path = (root / Path(file.path).expanduser()).resolve()
        source = path.read_bytes()
    except (OSError, RuntimeError) as error:
        raise EvalsiteError(
            f"cannot read the plugin {file.path}: {getattr(error, 'strerror', error)}. Correct "
            f"`{role.key}`; a relative path starts at the board's folder."
        ) from None
    code = SourceCode(path.name, path)
    module = _executed(code, source)
    classes = {
        name: member
        for name, member in vars(module).items()
        if _is_subclass(member, role.base) and member.__module__ == module.__name__
    }
    if file.class_name and file.class_name not in classes:
        raise EvalsiteError(
            f"{path.name} defines no {role.base.__name__} called {file.class_name}. "
            + suggest(file.class_name, classes)
        )
    complete = [name for name, cls in classes.items() if not inspect.isabstract(cls)]
    names = [file.class_name] if file.class_name else complete or list(classes)[-1:]
    if not names:
        raise EvalsiteError(
            f"{path.name} defines no subclass of evalsite.{role.base.__name__}. Add one."
        )
    if len(names) > 1:
        raise EvalsiteError(
            f"{path.name} defines {' and '.join(names)}. Choose one, as in "
            f'{role.key} = "{file.path}:{names[0]}".'
        )
    sources = _with_neighbours({path: source}, path)
    return Plugin(path.name, classes[names[0]], code, _hash(names[0], sources.values()))


@cache
def _executed(code: SourceCode, source: bytes) -> ModuleType:
    """Run a plugin's source as a module. An import could serve other bytes than those hashed."""
    module = ModuleType(f"evalsite_plugin_{digest([str(code.place), sha256(source)])}")
    module.__file__ = str(code.place)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look for it there
    with code.explaining(EvalsiteError), redirect_stdout(sys.stderr):
        exec(compile(source, code.place, "exec", dont_inherit=True), vars(module))
    return module


def _with_neighbours(sources: dict[Path, bytes], file: Path) -> dict[Path, bytes]:
    """Add to `sources` the modules beside a plugin's file that it imports, directly or not."""
    try:
        nodes = list(ast.walk(ast.parse(sources[file])))
    except SyntaxError:
        return sources
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    for top in (name.partition(".")[0] for name in names):
        for path in (*file.parent.glob(f"{top}.py"), *sorted(file.parent.glob(f"{top}/*.py"))):
            if path not in sources:
                sources[path] = path.read_bytes()
                _with_neighbours(sources, path)
    return sources


@cache  # a module is imported once, so its hash must not follow later edits
def _from_entry_point(role: PluginRole, name: str) -> Plugin:
    points = list(role.entry_points().select(name=name))
    if not points:
        known = [*(KINDS if role is BENCHMARK else role.built_in), *role.installed()]
        raise EvalsiteError(
            f"unknown {role.key} {name!r}. {suggest(name, known)} If it is a plugin, install its "
            "package, or give its file's path."
        )
    if len(points) > 1:
        packages = sorted(point.dist.name for point in points if point.dist)
        raise EvalsiteError(f"{' and '.join(packages)} both offer {name!r}. Uninstall one.")
    (point,) = points
    spec = find_spec(point.module.partition(".")[0])
    places = spec and list(spec.submodule_search_locations or filter(None, [spec.origin]))
    if not places:
        raise EvalsiteError(f"the module {point.module} of {name!r} is gone. Install it again.")
    code = SourceCode(name, Path(places[0]))
    with code.explaining(EvalsiteError), redirect_stdout(sys.stderr):
        cls = point.load()
    if not _is_subclass(cls, role.base):
        raise EvalsiteError(
            f"the entry point {name} = {point.value} is no subclass of "
            f"evalsite.{role.base.__name__}. Point it at one."
        )
    files = sorted(code.place.rglob("*.py")) if code.place.is_dir() else [code.place]
    return Plugin(name, cls, code, _hash(cls.__name__, [file.read_bytes() for file in files]))


def _is_subclass(member: object, base: type[Any]) -> bool:
    return inspect.isclass(member) and base in member.__mro__[1:]


def _hash(class_name: str, sources: Collection[bytes]) -> str:
    # Git changes line ends between machines.
    return digest([class_name, *(sha256(each.replace(b"\r\n", b"\n")) for each in sources)])[:12]
