"""Imported by the fork server: does once what each command would do at its start.

Nothing here may leave a thread running, or keep what it read from the environment or a board.
"""

import gc
import importlib
import pkgutil
import sys
from contextlib import suppress

from pydantic import BaseModel
from sqlalchemy.orm import configure_mappers

from evalsite.grading.extraction import patterns

# What the commands import only when they need it.
_LIBRARIES = (
    *("scipy.special", "filelock", "vl_convert", "babel.support", "sqlalchemy.dialects.sqlite"),
    *("material.templates", "mkdocs.config.defaults", "mkdocs.themes.mkdocs"),
    *(f"markdown.extensions.{name}" for name in ("toc", "fenced_code", "tables", "admonition")),
    *(f"markdown.extensions.{name}" for name in ("def_list", "footnotes")),
)
# Few commands need these. They would slow each fork, start threads or read the environment.
_LEFT_OUT = ("torch", "transformers", "huggingface_hub", "sympy", "pyarrow", "alembic", "altair")
# Programs, which start when they are imported.
_PROGRAMS = {"__main__", "inside", "migrations"}


def _import_all(name):
    with suppress(ImportError):
        module = importlib.import_module(name)
        for each in pkgutil.iter_modules(getattr(module, "__path__", [])):
            if each.name not in _PROGRAMS:
                _import_all(f"{name}.{each.name}")


def _build_validators(model):
    for each in model.__subclasses__():
        each.model_rebuild(raise_errors=False)
        _build_validators(each)


def _compile_patterns():
    lazy = type(patterns.pattern(""))
    for each in gc.get_objects():
        if type(each) is lazy:
            each.search("")


sys.modules |= dict.fromkeys(_LEFT_OUT)  # None makes an import fail
_import_all("evalsite")
_import_all("runners")
for _name in _LEFT_OUT:
    del sys.modules[_name]
for _name in _LIBRARIES:
    importlib.import_module(_name)

_build_validators(BaseModel)
_compile_patterns()
configure_mappers()
importlib.import_module("chardet").detect("é".encode())
importlib.import_module("tests.support.forking.warm_job").do_the_job()

# A collection in a fork would write to every object, and so copy the whole heap.
gc.collect()
gc.freeze()
