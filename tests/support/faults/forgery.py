"""Changing a built site, as a faulty copy would, or a forger who also mends its hashes."""

import gzip
import hashlib
import json
import string
from typing import NamedTuple

CHARACTERS = (string.ascii_letters + string.digits + string.punctuation + " \n").encode()


class Change(NamedTuple):
    path: str
    kind: str
    at: int


def one_character_change(top, path, chance, unpacked=False):
    """Substitute, insert or delete one byte. `unpacked` does so within a gzipped file."""
    file = top / path
    unpack = unpacked and path.endswith(".gz")
    content = bytearray(gzip.decompress(file.read_bytes()) if unpack else file.read_bytes())
    kind = chance.choice(["substitute", "insert", "delete"]) if content else "insert"
    at = chance.randrange(len(content) + (kind == "insert"))
    new = chance.choice([each for each in CHARACTERS if each not in content[at : at + 1]])
    content[at : at + (kind != "insert")] = b"" if kind == "delete" else bytes([new])
    file.write_bytes(gzip.compress(content) if unpack else content)
    return Change(path, kind, at)


def files_of(top):
    return sorted(file.relative_to(top).as_posix() for file in top.rglob("*") if file.is_file())


def hashes_of(top):
    return {path: hashlib.sha256((top / path).read_bytes()).hexdigest() for path in files_of(top)}


def mend_hashes(top, before):
    """Put each changed file's new hash wherever a list has its old one. `before` is by path."""
    for pattern in ("*/manifest.json", "*/contents.json", "contents.json"):
        now = hashes_of(top)
        for listing in top.glob(pattern):
            folder, content = listing.parent.relative_to(top), listing.read_bytes()
            for path, old in before.items():
                if now.get(path, old) != old and (top / path).is_relative_to(top / folder):
                    key = (top / path).relative_to(top / folder).as_posix()
                    for name in (
                        key,
                        key.removesuffix("/contents.json"),
                        key.removesuffix(".json"),
                    ):
                        for colon in (":", ": "):
                            entry = f'"{name}"{colon}"{{}}"'
                            content = content.replace(
                                entry.format(old).encode(), entry.format(now[path]).encode()
                            )
            listing.write_bytes(content)


def write_list(file, content):
    """As a build writes a contents.json."""
    file.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n")
