"""Time and peak memory of refusing files beyond the limits: python -m tests.tools.limits"""

import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa

from tests.support.tables import as_parquet, as_xlsx, rewritten, understated

MILLION = 1_000_000
# ru_maxrss would count what the child had as a fork of this process.
READ = """
import sys, time
from pathlib import Path
from evalsite.errors import EvalsiteError
from evalsite.tabular import read_table
try:
    outcome = f"read {len(read_table(Path(sys.argv[1]), name='it')):,} rows"
except EvalsiteError as error:
    outcome = str(error).partition(". ")[0]
peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
print(f"{time.process_time():5.1f} s {peak / 1000:5.0f} MB  {outcome}")
"""


def packed(start, piece, millions):
    return gzip.compress(start) + gzip.compress(piece * MILLION) * millions


def sheet_with(xml):
    return rewritten(as_xlsx([["id", "reply"]]), "</sheetData>", f"{xml}</sheetData>")


def one_text(rows):
    column = pa.DictionaryArray.from_arrays(pa.array([0] * rows), ["x" * MILLION])
    return as_parquet(pa.table({"reply": column}), store_schema=False)


FILES = {
    "gzip of 10 GB": lambda: packed(b"", b"x", 10_000),
    "workbook of 510 MB": lambda: sheet_with(" " * 510 * MILLION),
    "workbook, 20 million cells in a row": lambda: sheet_with(
        f"<row>{'<c/>' * 20 * MILLION}</row>"
    ),
    "Parquet of 100 GB": lambda: one_text(100_000),
    "Parquet of 1 GB, understated": lambda: understated(
        pa.table({"a": ["x" * 1000 * MILLION]}), "total_uncompressed_size"
    ),
    "Parquet, 100 million rows": lambda: as_parquet(pa.table({"a": pa.nulls(100 * MILLION)})),
    "CSV, 10 million rows": lambda: packed(b"id,reply\n", b"1,x\n", 10),
    "CSV, a cell of 490 MB": lambda: packed(b"id,reply\n1,", b"x", 490),
    "JSON, 30 million lists": lambda: packed(b'{"a": [', b"[],", 30),
    "JSON, 1 million levels": lambda: packed(b'{"a": ', b"[", 1),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for title, make in FILES.items():
            (file := Path(folder, "table")).write_bytes(make())
            print(f"{title:<37}{file.stat().st_size / MILLION:5.1f} MB", end=" ", flush=True)
            subprocess.run([sys.executable, "-c", READ, file], check=True)
