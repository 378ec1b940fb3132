"""The Debian system from which every shell episode starts, and building its root file system."""

import logging
import os
import shutil
import subprocess
from pathlib import Path

from evalsite.core.hashing import digest
from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.sandbox.machine import owner, run_installer, shift_owners
from evalsite.sandbox.types import MIB, Limits
from evalsite.sandbox.user import is_real_root
from evalsite.util.cache import build_once, cache_folder

SUITE = "bookworm"
PACKAGES = (
    *("ca-certificates", "curl", "git", "procps", "python3", "python3-pip"),
    *("tree", "unzip", "vim", "wget", "zip"),
)
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
VARIABLES = {"PATH": PATH, "HOME": "/root", "LANG": "C.UTF-8", "TERM": "dumb"}
LIMITS = Limits(
    seconds=7 * 24 * 3600,  # it waits for the model. Each command has a limit of its own.
    cpu_seconds=600,
    memory=1024 * MIB,
    processes=128,
    file_size=4096 * MIB,  # tasks make sparse files
    disk=512 * MIB,
)
# What debootstrap copies from this machine, or notes about it and its mirror.
_REMOVED = (
    *("dev/*", "etc/apt/apt.conf.d/*proxy*", "etc/machine-id", "var/cache/apt/*.bin"),
    *("var/cache/apt/archives/*.deb", "var/lib/apt/lists/*_*", "var/log/bootstrap.log"),
)
_REWRITTEN = {
    "etc/apt/sources.list": "",
    "etc/resolv.conf": "",
    "etc/hostname": "sandbox\n",
    "etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}

log = logging.getLogger(__name__)


def folder() -> Path:
    """The Debian root's cache folder, named by release and packages. It exists once complete."""
    return cache_folder() / "environments" / f"debian-{digest([SUITE, PACKAGES])[:12]}"


def tree() -> Path:
    return folder() / "root"


def is_built() -> bool:
    # A copy that has lost its owners is of no use.
    return os.path.isdir(tree()) and tree().stat().st_uid == owner()  # noqa: PTH112 (never raises)


def build() -> None:
    build_once(folder(), "the Debian root", is_built, _build)


def _build() -> None:
    debootstrap = shutil.which("debootstrap") or shutil.which("debootstrap", path=PATH)
    if not debootstrap:
        raise EvalsiteError(
            "The Debian root is made by the program debootstrap, which is missing. Install it "
            "(`apt install debootstrap` or `dnf install debootstrap`), then prepare again."
        )
    finished, draft = folder(), folder().with_suffix(".draft")
    for stale in filter(Path.exists, (draft, finished)):
        shutil.rmtree(stale)
    draft.mkdir(mode=0o700)  # the tree's set-id programs are for nobody outside
    _bootstrap(debootstrap, draft / "root")
    _forget_this_machine(draft / "root")
    if is_real_root():
        shift_owners(draft / "root")
    draft.rename(finished)


def _bootstrap(debootstrap: str, target: Path) -> None:
    log.info("Building a Debian root with debootstrap, which takes some minutes")
    options = ["--variant=minbase", f"--include={','.join(PACKAGES)}"]
    # `container` tells debootstrap that it may be unable to make devices.
    environment = {"PATH": PATH, "container": "lxc", **_proxies()}
    done = run_installer([debootstrap, *options, SUITE, str(target), *_mirror()], environment)
    if done.returncode:
        said = "\n".join(done.stdout.splitlines()[-8:])
        raise CheckFailed(
            f"debootstrap failed:\n{said}\nIts log is in {target / 'debootstrap'}. "
            "Mend that, then prepare again."
        )


def _mirror() -> list[str]:
    query = ["indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"]
    addresses = _output_of("apt-get", *query).split()
    return [address for address in addresses if address.startswith(("http:", "https:"))][:1]


def _proxies() -> dict[str, str]:
    found = {}
    for scheme in ("http", "https"):
        proxy = _output_of("apt-config", "dump", "--format", "%v%n", f"Acquire::{scheme}::Proxy")
        if "://" in (general := proxy.partition("\n")[0]):
            found[f"{scheme}_proxy"] = general
    names = (name for name in os.environ if name.lower().endswith("_proxy"))
    return found | {name.lower(): os.environ[name] for name in names}


def _output_of(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def _forget_this_machine(root: Path) -> None:
    for path in [path for pattern in _REMOVED for path in root.glob(pattern)]:
        if path.is_symlink() or not path.is_dir():
            path.unlink()
    for name, text in _REWRITTEN.items():
        (root / name).unlink(missing_ok=True)  # it may be a link to this machine's own
        (root / name).write_text(text, encoding="utf-8")
        (root / name).chmod(0o644)
