"""Where there can be no sandbox, its modules still load, and it says that it needs Linux."""

import subprocess
import sys

AS_ON_WINDOWS = """
import asyncio, ctypes, importlib, os, pkgutil, platform, select, signal, sys
import evalsite.util.files, evalsite.core.grade

sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
del os.getuid, os.killpg, os.statvfs, os.O_PATH, select.poll, signal.SIGKILL
ctypes.CDLL = type("CDLL", (), {})
platform.system, platform.machine = lambda: "Windows", lambda: "AMD64"
for name in ("evalsite.sandbox", "evalsite.grading.code"):
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
        if ".inside." not in module.name:
            importlib.import_module(module.name)

from evalsite.sandbox import Limits, SandboxError, machine, run

for use in (
    lambda: asyncio.run(run(["true"], limits=Limits(1))),
    lambda: asyncio.run(machine.start_machine("", [], limits=None, environment={}).__aenter__()),
    lambda: machine.run_installer(["true"], {}),
):
    try:
        use()
    except SandboxError as error:
        print(error)
"""


def test_windows_is_told_that_the_sandbox_needs_linux():
    done = subprocess.run([sys.executable, "-c", AS_ON_WINDOWS], capture_output=True, text=True)
    assert done.stdout.count("The sandbox needs Linux") == 3, done.stderr
