"""Tables of numbers without a header, as sensors' sample programs write them."""

import re
from collections.abc import Collection
from pathlib import Path

from stream.sources.tables.header import HEADER_WITHIN, MAX_COLUMNS, cells_of
from stream.sources.tables.table import Table, with_rows
from stream.sources.tables.text import read_lines

_NUMBER = re.compile(
    r"[-+\N{MINUS SIGN}]?(\d+([.,]\d*)?|[.,]\d+|nan|inf)(e[-+]?\d+)?", re.IGNORECASE
)


def read_headless_table(path: Path, widths: Collection[int]) -> Table | None:
    """Rows of numbers, in columns named from 1. None unless the first has one of `widths`."""
    lines = read_lines(path)
    if (shape := headless_shape(lines, widths)) is None:
        return None
    first, delimiter, width = shape
    if delimiter == " ":
        lines = [" ".join(line.split()) for line in lines]
    columns = tuple(str(n + 1) for n in range(width))
    table = with_rows(Table(path, columns, [], [], delimiter), lines[first:], first)
    return table if table.rows else None


def headless_shape(lines: list[str], widths: Collection[int]) -> tuple[int, str, int] | None:
    """The first row's index, delimiter and width. A title may come before it, and the header
    0, 1, 2... that pandas writes, but no other.
    """
    for index, line in enumerate(lines[:HEADER_WITHIN]):
        for mark in " ;\t|,":
            cells = line.split(None, MAX_COLUMNS) if mark == " " else cells_of(line, mark)
            while cells and not cells[-1].strip():
                cells.pop()
            if len(cells) in widths and _are_mostly_numbers(cells):
                is_numbering = [*map(str.strip, cells)] == [*map(str, range(len(cells)))]
                return index + is_numbering, mark, len(cells)
            if mark != " " and len(cells) >= min(widths):
                return None
    return None


def _are_mostly_numbers(cells: list[str]) -> bool:
    """The reader takes an empty one for missing, and names one that is no number."""
    return sum(bool(_NUMBER.fullmatch(cell.strip())) for cell in cells) > 0.75 * len(cells)
