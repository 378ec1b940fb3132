"""Every Eval Ever: one JSON record for a model, and beside it perhaps a file of its items."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from evalsite.exchange.logs.every_eval_ever.conventions import DETAILS
from evalsite.exchange.logs.every_eval_ever.ours import read_ours
from evalsite.exchange.logs.every_eval_ever.record import ItemFile, source_of
from evalsite.exchange.logs.every_eval_ever.third_party import read_others
from evalsite.exchange.logs.fields import is_json_object
from evalsite.exchange.logs.files import read_json
from evalsite.exchange.logs.logged_run import LoggedRun

# An item has the first of these too, and neither of the others.
_KEYS = [
    re.compile(rb'"evaluation_id"\s*:\s*[^\s{]'),
    re.compile(rb'"(evaluation_results|retrieved_timestamp)"\s*:'),
]


def recognises(file: Path, head: bytes) -> bool:
    return is_json_object(head) and all(key.search(head) for key in _KEYS)


def owns(file: Path, other: Path) -> bool:
    return file.parent == other.parent


def read(file: Path, metrics: Sequence[str]) -> Iterator[LoggedRun]:
    record = read_json(file)
    items = ItemFile(file, record)
    details = source_of(record).get("additional_details") or {}
    if DETAILS in details:
        yield read_ours(record, details[DETAILS], items)
    else:
        yield from read_others(record, items, metrics)
