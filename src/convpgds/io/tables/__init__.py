"""Tables in and out: CSV, TSV, JSON Lines, Parquet and xlsx, as people save them."""

from convpgds.io.tables.files import open_text, suffix_of
from convpgds.io.tables.notes import Notes
from convpgds.io.tables.reading import read_grid, read_rows
from convpgds.io.tables.rows import Cell, Column, Dialect, MissingColumnError, Row
from convpgds.io.tables.workbooks import Look
from convpgds.io.tables.writing import write_table, write_workbook

__all__ = [
    "Cell",
    "Column",
    "Dialect",
    "Look",
    "MissingColumnError",
    "Notes",
    "Row",
    "open_text",
    "read_grid",
    "read_rows",
    "suffix_of",
    "write_table",
    "write_workbook",
]
