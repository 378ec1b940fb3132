"""The test run's entry point in the sandbox: loads a runner, runs it, and reports a pass.

Only a pass is reported with the job's secret, so a solution that ends the process or writes to the
report gains nothing.
"""

import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def load(sources: "dict[str, Any]") -> "list[Any]":
    """Execute the runner's modules, and hide them so that a solution cannot find or alter them."""
    modules = []
    package = next(iter(sources)).rpartition(".")[0]
    sys.modules[package] = type(sys)(package)
    for name, code in sources.items():
        module = sys.modules[name] = type(sys)(name)
        vars(module)["__builtins__"] = dict(vars(builtins))
        exec(compile(code, f"<{name}>", "exec") if isinstance(code, str) else code, vars(module))
        modules.append(module)
    for name in (package, *sources):
        del sys.modules[name]
    return modules


def main(receive: "Callable[[], Any]") -> None:
    # Without `site` these two would be missing.
    vars(builtins).update(exit=sys.exit, quit=sys.exit)
    session, *_, runner = load(receive())
    sys.modules["__main__"] = type(sys)("__main__")
    session.begin(receive())
    run = runner.prepare()
    job = receive()
    # The secret is in no variable or container. While the tests run, it waits on the interpreter's
    # stack, which neither a frame nor the garbage collector shows. A failure does not return.
    session.succeed(receive(), session.attempt(run, job))
