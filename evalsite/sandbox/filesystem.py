"""The sandbox's file system: its mounts, and the files in its work folder."""

import os
import stat
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path, PurePosixPath

from evalsite.sandbox.types import Readable, SandboxError, SandboxJob
from evalsite.sandbox.user import NOBODY, hand_over, is_real_root

WORK = "/work"
WRITABLE = (WORK, "/tmp", "/dev/shm")
HOSTNAME = "sandbox"

_BESIDE_USR = ("bin", "sbin", "lib", "lib32", "lib64")
_PROGRAM_FOLDERS = (*_BESIDE_USR, "libexec", "share", "include")
_FROM_ETC = ("ld.so.cache", "alternatives", "fonts", "java", "java-*")
_OWN_ETC = {
    "passwd": f"sandbox:x:{NOBODY}:{NOBODY}::{WORK}:/bin/sh\n",
    "group": f"sandbox:x:{NOBODY}:\n",
    "hosts": f"127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n",
}


def mount_options(job: SandboxJob, pipe_of: Callable[[bytes], int]) -> list[str]:
    """Bubblewrap's mount options for a job. `pipe_of` turns bytes into a descriptor to read."""
    options = list(_system_root())
    hidden = _user_folders_in_usr()
    for path in hidden:
        options += ["--size", "4096", "--tmpfs", str(path)]
    for name, text in _OWN_ETC.items():
        options += ["--perms", "0644", "--file", str(pipe_of(text.encode())), f"/etc/{name}"]
    # Through a writable /proc, the program could change the memory of the first process.
    options += ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]
    for folder in WRITABLE:
        options += ["--perms", "1777", "--size", str(job.limits.disk), "--tmpfs", folder]
    for inside, source in _by_place(job.readable):
        in_view = source.is_relative_to("/usr") and not any(map(source.is_relative_to, hidden))
        if in_view and str(source) == inside and source.exists():
            continue
        for parent in reversed(PurePosixPath(inside).parents[:-1]):
            options += ["--dir", str(parent)]  # left to itself, bubblewrap closes them to others
        options += _read_only(source, inside)
    # These two are in memory as well, and have no size limit.
    return [*options, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORK]


@cache
def _system_root() -> tuple[str, ...]:
    """Bubblewrap options that mount the host's programs and libraries, beneath all other mounts."""
    options = ["--ro-bind", "/usr", "/usr", "--dir", "/etc"]
    for folder in (Path("/", name) for name in _BESIDE_USR):
        if folder.is_symlink():
            options += ["--symlink", str(folder.readlink()), str(folder)]
        elif folder.is_dir():
            options += ["--ro-bind", str(folder), str(folder)]
    for pattern in _FROM_ETC:
        for path in sorted(Path("/etc").glob(pattern)):
            options += ["--ro-bind-try", str(path), str(path)]
    return tuple(options)


def _home() -> Path:
    return Path(os.path.expanduser("~")).resolve()  # noqa: PTH111 (Path.home raises without one)


def _user_folders_in_usr() -> list[Path]:
    """The home and the current folder, if they lie in /usr as /usr/src/app does."""
    found = []
    for folder in sorted({_home(), Path.cwd()}, reverse=True):
        below = [part for part in folder.parts[2:] if part != "local"]
        in_usr = folder.is_relative_to("/usr") and folder.is_dir()
        if in_usr and below and below[0] not in _PROGRAM_FOLDERS:
            found.append(folder)
    return found


def _by_place(readable: Readable) -> list[tuple[str, Path]]:
    """Read-only mounts as (sandbox path, host path), outer folders first so as to hide none."""
    if isinstance(readable, Mapping):
        return sorted((str(PurePosixPath(WORK, name)), path) for name, path in readable.items())
    return sorted({(str(path.absolute()), path) for path in readable})


def _read_only(source: Path, inside: str) -> list[str]:
    source = source.resolve()
    # A Python can be installed straight into ~ or ~/.local, beside keys and passwords.
    if (_home() / ".local" / "share").is_relative_to(source):
        raise SandboxError(
            f"The sandbox will not show {source} to model-written code, because private files in "
            "your home folder would be shown with it. Keep what the code needs in a folder of "
            "its own."
        )
    if not is_real_root() or _open_to_all(source):
        return ["--ro-bind", str(source), inside]
    # A temporary folder is closed to `nobody`, but what it holds is usually not.
    options = ["--dir", inside]
    for entry in sorted(source.iterdir()) if source.is_dir() else [source]:
        if entry.is_symlink():
            options += ["--symlink", str(entry.readlink()), f"{inside}/{entry.name}"]
        elif _open_to_all(entry):
            options += ["--ro-bind", str(entry), f"{inside}/{entry.name}"]
        else:
            raise SandboxError(
                f"Under root, model-written code runs as nobody, who may not read {entry}. "
                f"Allow it with `chmod -R o+rX {source}`, or run evalsite as an ordinary user."
            )
    return options


def _open_to_all(path: Path) -> bool:
    mode = path.stat().st_mode
    needed = stat.S_IROTH | (stat.S_IXOTH if stat.S_ISDIR(mode) else 0)
    return mode & needed == needed


def write_files(root: Path, files: Mapping[str, bytes]) -> None:
    """Fill the work folder from outside. No program has run yet that could have planted a link."""
    work = root / WORK.lstrip("/")
    hand_over(work)
    for name, content in files.items():
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise SandboxError(f"The file name {name!r} must be a path within the work folder.")
        try:
            for folder in reversed(path.parents[:-1]):
                (work / folder).mkdir(exist_ok=True)
                hand_over(work / folder)
            with (work / path).open("xb") as file:
                file.write(content)
                hand_over(file.fileno())
        except OSError as error:
            raise SandboxError(
                f"The file {name!r} could not be put in the sandbox: {error.strerror}."
            ) from error
