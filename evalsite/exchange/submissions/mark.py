"""Telling a submission from other files, by its first bytes."""

import json
import re

MARK = "evalsite_submission"  # the header's key for the format's version
AGAIN = "Write it again with `evalsite export --submission`."

_HEADER = re.compile(rf'"{MARK}"\s*:')
_ANSWER = re.compile(rb'"prompt"\s*:\s*"[0-9a-f]{32}"\s*,\s*"turns"')


def is_submission(head: bytes) -> bool:
    text = head.decode(json.detect_encoding(head), errors="ignore")
    return text.lstrip().startswith(("{", "[")) and bool(_HEADER.search(text))


def is_part_of_submission(head: bytes) -> bool:
    return bool(_ANSWER.search(head))
