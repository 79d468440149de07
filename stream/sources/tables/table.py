"""CSV tables as programs, spreadsheets and people write them."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import chain
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from stream.core.errors import InputError
from stream.core.printable import quoted
from stream.sources.tables.header import cells_of, column_name, find_header
from stream.sources.tables.text import read_blocks, read_lines, sample_lines

MAX_TEXT = 10_000  # characters in a name or a label

_BULK = 4096  # rows parsed at once, so that one odd cell slows only its neighbours
_UNQUOTED = "\x1f"  # the delimiter once quotes are gone
_NO_VALUE = frozenset({"", "-", "na", "n/a", "#n/a", "none", "null"})

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Table:
    """The rows under a header. They stay unsplit, so that numbers can be parsed in bulk."""

    path: Path
    columns: tuple[str, ...]
    rows: list[str]
    lines: list[int]  # where each row is in the file, from 1
    delimiter: str
    preamble: Sequence[Sequence[str]] = ()  # the first two cells of each line above the header
    marks: dict[str, str] = field(default_factory=dict)  # where each decimal mark was first met

    def cell(self, row: int, column: str) -> str:
        return self._cells(row, [self.columns.index(column)])[0]

    def text(self, column: str, *, required: bool = False) -> list[str]:
        """The cells of a column; all empty if the table lacks it."""
        if column not in self.columns:
            return [""] * len(self.rows)
        index = self.columns.index(column)
        rows = (row.split(self.delimiter, index + 1) for row in self.rows)
        cells = [normalize("NFC", row[index].strip()) if row[index:] else "" for row in rows]
        if len(longest := max(cells, key=len, default="")) > MAX_TEXT:
            problem = f"is over the limit of {MAX_TEXT:,} characters; shorten it"
            raise self.error(cells.index(longest), column, problem)
        if required and "" in cells:
            raise self.error(cells.index(""), column, "needs a value; fill it in or delete the row")
        return cells

    def identities(self, column: str) -> list[str]:
        """Names or numbers that tell things apart. A spreadsheet's 1.0 is 1."""
        cells = self.text(column)
        plain = {cell: re.sub(r"^(\d+)[.,]0+$", r"\1", cell) for cell in set(cells)}
        return [plain[cell] for cell in cells]

    def numbers(self, columns: Sequence[str]) -> NDArray[np.float64]:
        """The given columns as an array (rows, columns), with NaN for an empty cell."""
        values = np.empty((len(self.rows), len(columns)))
        indices = [self.columns.index(column) for column in columns]
        self._refuse_mixed_decimal_marks(indices)
        for first in range(0, len(self.rows), _BULK):
            block = slice(first, first + _BULK)
            try:
                values[block] = _parse_in_bulk(self.rows[block], self.delimiter, indices)
            except ValueError:
                for row in range(len(self.rows))[block]:
                    cells = zip(columns, self._cells(row, indices), strict=True)
                    values[row] = [self._number(row, *each) for each in cells]
        return values

    def notes(self, name: str) -> list[str]:
        """The values of the lines above the header that begin with this name."""
        return [row[1].strip() for row in self.preamble if row[1:] and column_name(row[0]) == name]

    def check(self, right: NDArray[np.bool_], column: str, problem: str) -> None:
        """Refuse the first row that is not `right`."""
        if not right.all():
            raise self.error(int(right.argmin()), column, problem)

    def error(self, row: int, column: str, problem: str) -> InputError:
        """An error about one cell, which is the subject of the sentence that `problem` ends."""
        value = self.cell(row, column)
        subject = quoted(value) if value else "the empty cell"
        place = f"line {self.lines[row]}, column {quoted(column)[1:-1]}"
        return InputError(f"{self.path}, {place}: {subject} {problem}")

    def warn_of_misspelt(self, optional: Sequence[str], known: Iterable[str] = ()) -> None:
        """Spare columns are ignored, but not in silence if one looks like an absent one."""
        spare = sorted(set(self.columns).difference(optional, known))
        for name in optional:
            if name not in self.columns and (near := get_close_matches(name, spare, 1, 0.85)):
                log.warning(
                    "%s: column %s is ignored; did you mean '%s'?", self.path, quoted(near[0]), name
                )

    def _cells(self, row: int, indices: list[int]) -> list[str]:
        cells = self.rows[row].split(self.delimiter)
        return [cells[index].strip() if index < len(cells) else "" for index in indices]

    def _number(self, row: int, column: str, cell: str) -> float:
        cell = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
        try:  # to Python alone, 1_0 is 10
            return np.nan if cell.lower() in _NO_VALUE else float(cell.replace("_", "?"))
        except ValueError:
            raise self.error(row, column, "is not a number; write a plain one, like 12.5") from None

    def _refuse_mixed_decimal_marks(self, indices: list[int]) -> None:
        """Beside 0.5, the comma in 1,234 could as well group thousands."""
        # Between commas, a comma needs quotes, so only another block's could clash with a point.
        rows = self.rows[:100] if self.delimiter == "," else self.rows
        for mark in {",", "."}.difference(self.marks, self.delimiter):
            places = (
                f"line {self.lines[row]}, column {self.columns[index]}: {quoted(cell)}"
                for row, text in enumerate(rows)
                if mark in text
                for index, cell in zip(indices, self._cells(row, indices), strict=True)
                if mark in cell
            )
            if place := next(places, None):
                self.marks[mark] = place
        if len(self.marks) == 2:
            raise InputError(
                f"{self.path}, {self.marks[',']} has a comma, but {self.marks['.']} has a point; "
                "use one decimal mark throughout, and no thousands separator"
            )


def read_table(path: Path, required: Sequence[str], *, allow_short_rows: bool = False) -> Table:
    """Read a `.csv` or `.csv.gz` file whose header has the `required` columns.

    People leave off a row's last empty cells, which `allow_short_rows` accepts. In a file that a
    program wrote, a short row means damage.
    """
    lines = read_lines(path)
    head, first = _head(path, lines, required)
    return with_rows(head, lines[first:], first, allow_short_rows=allow_short_rows)


def read_tables(path: Path, required: Sequence[str]) -> Iterator[Table]:
    """The same of a file of any length, as a table for each block of rows. Some may have none."""
    blocks = read_blocks(path, any_length=True)
    first = next(blocks)
    head, before = _head(path, first, required)
    for lines in chain([first[before:]], blocks):
        yield with_rows(head, lines, before, more=blocks)
        before += len(lines)


def read_sample(path: Path, required: Sequence[str]) -> Table:
    """Rows from right through a long file, in order but with no true line numbers."""
    head, _ = _head(path, next(read_blocks(path)), required)
    return with_rows(head, sample_lines(path), 0)


def with_rows(
    head: Table,
    lines: list[str],
    before: int,
    *,
    allow_short_rows: bool = False,
    more: Iterator[list[str]] | None = None,
) -> Table:
    """The table of these `lines`, which have so many `before` them in the file.

    If they end within a quoted cell, they are extended by the next block of `more`.
    """
    records: Iterable[tuple[int, str]] = enumerate(lines, before + 1)
    path, width, delimiter = head.path, len(head.columns), head.delimiter
    if any('"' in line for line in lines):
        records, delimiter = _unquote(head, lines, before, more or iter(())), _UNQUOTED

    table = replace(head, rows=[], lines=[], delimiter=delimiter)
    padding = delimiter + " \t\N{NO-BREAK SPACE}"
    for line, row in records:
        filled = row.rstrip(padding)
        if not filled:
            continue
        cells = row.count(delimiter) + 1
        if cells > width and filled.count(delimiter) >= width:
            raise InputError(
                f"{path}, line {line}: {filled.count(delimiter) + 1} cells under a header of "
                f"{width}; name every column, and quote any cell that holds the separator "
                "(a decimal comma, say)"
            )
        if cells < width and not allow_short_rows:
            raise InputError(
                f"{path}, line {line}: only {cells} of {width} cells; if the file was cut off, "
                "delete this line, or else write out the empty cells"
            )
        table.rows.append(row)
        table.lines.append(line)
    return table


def _head(path: Path, lines: list[str], required: Sequence[str]) -> tuple[Table, int]:
    """The table without its rows, and how many lines come before those."""
    index, delimiter, columns = find_header(path, lines, required)
    preamble = [cells_of(line, delimiter)[:2] for line in lines[:index]]
    return Table(path, columns, [], [], delimiter, preamble), index + 1


def _unquote(
    head: Table, lines: list[str], before: int, more: Iterator[list[str]]
) -> Iterator[tuple[int, str]]:
    """Each row, with its line number. A quoted cell may span lines."""

    def trimmed() -> Iterator[str]:
        taken = 0
        while taken < len(lines):
            rest, taken = lines[taken:], len(lines)
            yield from (line.rstrip(" ").replace(_UNQUOTED, " ") + "\n" for line in rest)
            lines.extend(next(more, ()))

    reader = csv.reader(trimmed(), delimiter=head.delimiter, skipinitialspace=True, strict=True)
    while (read := reader.line_num) < len(lines):
        try:
            yield before + read + 1, _UNQUOTED.join(next(reader)).replace("\n", " ")
        except csv.Error:
            raise InputError(
                f'{head.path}, line {before + read + 1}: a quote (") does not close at the end of '
                f"its cell, or within {csv.field_size_limit():,} characters; close or delete it"
            ) from None


def _parse_in_bulk(rows: list[str], delimiter: str, indices: list[int]) -> NDArray[np.float64]:
    def parse(lines: list[str], columns: list[int]) -> NDArray[np.float64]:
        return np.loadtxt(lines, delimiter=delimiter, usecols=columns, comments=None, ndmin=2)

    with suppress(ValueError):
        return parse(rows, indices)
    # With a delimiter at both ends of each row, every empty cell lies between two of them.
    text = delimiter + f"{delimiter}\n{delimiter}".join(rows) + delimiter
    if delimiter != ",":
        text = text.replace(",", ".")
    for empty in ("", "NA") if "A" in text else ("",):  # the second is R's
        for _ in range(2):  # neighbouring empty cells share a delimiter, so one pass fills half
            text = text.replace(f"{delimiter}{empty}{delimiter}", f"{delimiter}nan{delimiter}")
    return parse(text.split("\n"), [index + 1 for index in indices])
