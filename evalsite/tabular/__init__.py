"""Reading tables in the formats that people save, and writing ones that are safe to open."""

from evalsite.tabular.reader import read_table, read_text
from evalsite.tabular.row import Rows, TableRow
from evalsite.tabular.writer import write_csv

__all__ = ["Rows", "TableRow", "read_table", "read_text", "write_csv"]
