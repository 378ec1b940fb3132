"""The published tables that evalsite ships, for figures that are public only as pictures."""

from tests.support.needs import REPOSITORY


def shipped_table(name):
    (file,) = (REPOSITORY / "evalsite").rglob(f"tables/{name}.csv")
    return file
