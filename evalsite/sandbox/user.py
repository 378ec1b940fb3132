"""The user id under which a sandboxed program runs.

The kernel does not limit root's processes. So for root, bubblewrap mounts the folders as root, and
only then does the program become `nobody`. An ordinary user merely goes by that id inside.
"""

import os
import sys
from functools import cache
from pathlib import Path

NOBODY = 65534


@cache
def _id_ranges(kind: str) -> list[range]:
    rows = (line.split() for line in Path(f"/proc/self/{kind}_map").read_text().splitlines())
    return [range(int(first), int(first) + int(count)) for first, _, count in rows]


def is_real_root() -> bool:
    """Whether evalsite is root and can switch user, so sandboxed programs must run as nobody."""
    if sys.platform != "linux":
        return False
    # The root of a container with a single id is an ordinary user outside it.
    return os.getuid() == 0 and any(NOBODY in ids for ids in _id_ranges("uid"))


def user_options(gate: int) -> list[str]:
    """Bubblewrap's options for the user, and for waiting on the descriptor `gate` to start."""
    if is_real_root():
        kept = ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
        return ["--cap-drop", "ALL", *kept, "--userns-block-fd", str(gate)]
    ids = ["--uid", str(NOBODY), "--gid", str(NOBODY)]
    return ["--cap-drop", "ALL", *ids, "--block-fd", str(gate)]


def command_prefix() -> list[str]:
    if not is_real_root():
        return []
    ids = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return ["setpriv", *ids, "--inh-caps=-all", "--pdeathsig=keep"]


def map_ids(pid: int) -> None:
    """If evalsite is root, map all ids into `pid`'s user namespace. Else bubblewrap maps one."""
    if is_real_root():
        for kind in ("uid", "gid"):
            rows = (f"{ids.start} {ids.start} {len(ids)}\n" for ids in _id_ranges(kind))
            Path(f"/proc/{pid}/{kind}_map").write_bytes("".join(rows).encode())


def hand_over(file: int | Path) -> None:
    """Make the sandbox's user own a file, or a pipe, which the program may then open by name."""
    if is_real_root():
        os.chown(file, NOBODY, NOBODY)
