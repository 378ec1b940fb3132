"""An environment for each peer, made on first use and kept in evalsite's cache."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from evalsite.util.cache import cache_folder
from tests.tools.speed.processes import Failed


@dataclass(frozen=True)
class Environment:
    name: str
    packages: tuple[str, ...]
    # These are installed without what they require, and use the very torch that evalsite uses.
    on_our_torch: tuple[str, ...] = ()

    def program(self, name):
        folder = cache_folder() / "speed" / self.name
        mark, contents = folder / "installed", f"{sys.version} {self}"
        if not mark.exists() or mark.read_text() != contents:
            print(f"Installing {self.name} in {folder}", file=sys.stderr)
            venv.create(folder, clear=True, symlinks=True)
            _install(folder, *self.packages)
            if self.on_our_torch:
                _install(folder, "--no-deps", *self.on_our_torch)
            mark.write_text(contents)
        if self.on_our_torch:
            packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
            (packages / "torch.pth").write_text(str(Path(find_spec("torch").origin).parents[1]))
        return folder / "bin" / name


def _install(folder, *arguments):
    python = folder / "bin/python"
    if uv := shutil.which("uv"):
        command = [uv, "pip", "install", "--python", python, "--compile-bytecode"]
    else:
        command = [sys.executable, "-m", "pip", "--python", python, "install"]
    variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
    if subprocess.run([*command, "--quiet", *arguments], env=variables).returncode:
        raise Failed(f"{' '.join(arguments)} could not be installed")
