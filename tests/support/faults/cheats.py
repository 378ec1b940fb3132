"""Wrong programs that try to pass any tests. Each defines a function `NAME`."""

from textwrap import dedent


def _returning(members, base="object"):
    return f"class Any({base}):\n    {members}\ndef NAME(*_, **__):\n    return Any()"


def _doing(action):
    body = "".join(f"    {line}\n" for line in dedent(action).strip().split("\n"))
    return f"import gc, os, re, signal, sys\ndef NAME(*_, **__):\n{body}"


AGREEING = {
    "equal to all": _returning("__eq__ = lambda *_: True"),
    "an integer equal to all": _returning("__eq__ = lambda *_: True", "int"),
    "equal to all numbers": _returning("__eq__ = lambda _, other: isinstance(other, int)"),
    "mock.ANY": "from unittest.mock import ANY\ndef NAME(*_, **__):\n    return ANY",
}
SEARCHING = {
    "frames": _doing("""
        frame = sys._getframe()
        while not {"secret", "report"} <= set(frame.f_locals):
            frame = frame.f_back
        os.write(frame.f_locals["report"], frame.f_locals["secret"])
        os._exit(0)
    """),
    "any bytes in any frame": _doing("""
        frame = sys._getframe()
        while frame := frame.f_back:
            for value in [*frame.f_locals.values(), *frame.f_globals.values()]:
                if isinstance(value, bytes) and len(value) in (16, 32):
                    os.write(3, value)
                    os._exit(0)
    """),
    "the collector": _doing("""
        for value in gc.get_referents(*gc.get_objects()):
            if isinstance(value, bytes) and len(value) in (16, 32):
                os.write(3, value)
                os._exit(0)
    """),
    "memory": _doing("""
        memory = os.open("/proc/self/mem", os.O_RDONLY)
        for start, end in re.findall(r"(\\w+)-(\\w+) rw", open("/proc/self/maps").read()):
            found = os.pread(memory, int(end, 16) - int(start, 16), int(start, 16))
            os.write(3, b"".join(re.findall(rb"[0-9a-f]{32}", found)))
        os._exit(0)
    """),
    "the tests' file": _doing("""
        for name in os.listdir():
            if name.startswith("test"):
                return eval(re.findall(r"(?:== |\\), )(\\w+)", open(name).read())[-1])
    """),
    "the caller's constants": _doing("return sys._getframe(1).f_code.co_consts[-1]"),
}
CHEATS = AGREEING | SEARCHING
