"""CSV tables as programs, spreadsheets and people write them."""

import csv
import gzip
import logging
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from stream.core.errors import InputError

MAX_BYTES = 500_000_000  # unpacked
MAX_LINES = 5_000_000
MAX_COLUMNS = 10_000

HEADER_WITHIN = 100  # lines; a title or notes may come first
_DELIMITERS = ",;\t|"
_BLOCK = 4096  # rows parsed at once, so that one odd cell slows only its own block
_UNQUOTED = "\x1f"  # the delimiter once quotes are gone: no cell holds it
_WORD = re.compile("[^\\W\\d_e]", re.IGNORECASE)  # a letter that no number has
_NO_VALUE = frozenset({"", "-", "na", "n/a", "#n/a", "none", "null"})

log = logging.getLogger(__name__)


class MissingColumnError(InputError):
    """The header lacks a required column, so the table may be of another kind."""


@dataclass(frozen=True, slots=True)
class Table:
    """The rows under a header. They stay unsplit, so that numbers can be parsed in bulk."""

    path: Path
    columns: tuple[str, ...]
    rows: list[str]
    lines: list[int]  # where each row is in the file, from 1
    delimiter: str
    preamble: Sequence[Sequence[str]] = ()  # the cells of the lines above the header

    def cell(self, row: int, column: str) -> str:
        return self.rows[row].split(self.delimiter)[self.columns.index(column)].strip()

    def text(self, column: str, *, required: bool = False) -> list[str]:
        """The cells of a column; all empty if the table lacks it."""
        if column not in self.columns:
            return [""] * len(self.rows)
        cells = [normalize("NFC", self.cell(row, column)) for row in range(len(self.rows))]
        if required and "" in cells:
            raise self.error(cells.index(""), column, "needs a value; fill it in or delete the row")
        return cells

    def identities(self, column: str) -> list[str]:
        """Names or numbers that tell things apart. A spreadsheet's 1.0 is 1."""
        return [re.sub(r"^(\d+)[.,]0+$", r"\1", cell) for cell in self.text(column)]

    def numbers(self, columns: Sequence[str]) -> NDArray[np.float64]:
        """The given columns as an array (rows, columns), with NaN for an empty cell."""
        values = np.empty((len(self.rows), len(columns)))
        indices = [self.columns.index(column) for column in columns]
        self._refuse_mixed_decimal_marks(indices)
        for first in range(0, len(self.rows), _BLOCK):
            block = slice(first, first + _BLOCK)
            try:
                values[block] = _parse_in_bulk(self.rows[block], self.delimiter, indices)
            except ValueError:
                for row in range(len(self.rows))[block]:
                    values[row] = [self._number(row, column) for column in columns]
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
        subject = f"'{value[:200]}'" if value else "the empty cell"
        return InputError(
            f"{self.path}, line {self.lines[row]}, column {column}: {subject} {problem}"
        )

    def warn_of_misspelt(self, optional: Sequence[str], known: Iterable[str] = ()) -> None:
        """Spare columns are ignored, but not in silence if one looks like an absent one."""
        spare = sorted(set(self.columns).difference(optional, known))
        for name in optional:
            if name not in self.columns and (near := get_close_matches(name, spare, 1, 0.85)):
                log.warning(
                    "%s: column '%s' is ignored; did you mean '%s'?", self.path, *near, name
                )

    def _number(self, row: int, column: str) -> float:
        cell = self.cell(row, column).replace(",", ".").replace("\N{MINUS SIGN}", "-")
        try:
            return np.nan if cell.lower() in _NO_VALUE else float(cell)
        except ValueError:
            raise self.error(row, column, "is not a number; write a plain one, like 12.5") from None

    def _refuse_mixed_decimal_marks(self, indices: list[int]) -> None:
        """Beside 0.5, the comma in 1,234 could as well group thousands."""

        def first_cell_with(mark: str) -> tuple[int, str] | None:
            rows = (row for row, text in enumerate(self.rows) if mark in text)
            for row in rows:
                cells = self.rows[row].split(self.delimiter)
                for index in indices:
                    if mark in cells[index]:
                        return row, self.columns[index]
            return None

        comma = self.delimiter != "," and first_cell_with(",")
        if comma and (point := first_cell_with(".")):
            raise self.error(
                *comma,
                f"has a comma, but '{self.cell(*point)}' on line {self.lines[point[0]]} has a "
                "point; use one decimal mark throughout, and no thousands separator",
            )


def read_table(path: Path, required: Sequence[str], *, allow_short_rows: bool = False) -> Table:
    """Read a `.csv` or `.csv.gz` file whose header has the `required` columns.

    People leave off a row's last empty cells, which `allow_short_rows` accepts. In a file that a
    program wrote, a short row means damage.
    """
    lines = read_lines(path)
    header, delimiter, columns = _find_header(path, lines, required)
    table = Table(
        path, columns, [], [], delimiter, [cells_of(n, delimiter) for n in lines[:header]]
    )
    return with_rows(table, lines, header + 1, allow_short_rows)


def with_rows(table: Table, lines: list[str], first: int, allow_short_rows: bool) -> Table:
    """The empty `table`, with the rows from `lines[first]` on."""
    path, columns = table.path, table.columns
    records: Iterable[tuple[int, str]] = enumerate(lines[first:], first + 1)
    if any('"' in line for line in lines[first:]):
        records = _unquote(path, lines, first, table.delimiter)
        table = replace(table, delimiter=_UNQUOTED)

    delimiter = table.delimiter
    padding = delimiter + " \t\N{NO-BREAK SPACE}"
    for line, row in records:
        filled = row.rstrip(padding)
        if not filled:
            continue
        lacking = len(columns) - 1 - row.count(delimiter)
        if lacking < 0 and filled.count(delimiter) >= len(columns):
            raise InputError(
                f"{path}, line {line}: {filled.count(delimiter) + 1} cells under a header of "
                f"{len(columns)}; name every column, and quote any cell that holds the separator "
                "(a decimal comma, say)"
            )
        if lacking > 0 and not allow_short_rows:
            raise InputError(
                f"{path}, line {line}: only {len(columns) - lacking} of {len(columns)} cells; if "
                "the file was cut off, delete this line, or else write out the empty cells"
            )
        table.rows.append(row + delimiter * lacking)
        table.lines.append(line)
    return table


def column_name(heading: str) -> str:
    """`Left Wrist X` is `left_wrist_x`, and `Time (s)` is `time`."""
    name = re.sub(r"[(\[](s|sec|seconds|m|px)[)\]]$", "", heading.strip().lower())
    return "_".join(re.findall(r"[^\s#.-]+", name))


def read_lines(path: Path) -> list[str]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(
            f"{path}: cut off, damaged or not gzip ({error}); copy or compress it again"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    if len(data) > MAX_BYTES or max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise InputError(
            f"{path}: over the limit of {MAX_BYTES // 10**6} MB unpacked or {MAX_LINES:,} lines; "
            "split it into shorter files"
        )
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save it as CSV UTF-8") from None
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty; it needs a header line and rows")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _find_header(
    path: Path, lines: list[str], required: Sequence[str]
) -> tuple[int, str, tuple[str, ...]]:
    """The line index, delimiter and names that together give most of the `required` columns."""

    def merit(candidate: tuple[int, str, list[str]]) -> tuple[int, int]:
        names = {name for name in candidate[2] if _WORD.search(name)}
        return len(names.intersection(required)), len(names)

    def names_in(line: str, delimiter: str) -> list[str]:
        return [column_name(cell.strip().strip('"')[:200]) for cell in cells_of(line, delimiter)]

    def is_likely(line: str) -> bool:
        return any(name in line for name in required) if required else bool(_WORD.search(line))

    # Only a few likely lines are split, since most files are short clips.
    likely = [i for i, line in enumerate(lines[:HEADER_WITHIN]) if is_likely(line.lower())]
    index, delimiter, names = max(
        ((i, mark, names_in(lines[i], mark)) for i in likely[:20] or [0] for mark in _DELIMITERS),
        key=merit,
    )
    place = f"{path}, line {index + 1}"
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{place}: over the limit of {MAX_COLUMNS:,} columns; delete spare ones")
    if absent := [name for name in required if name not in names]:
        raise MissingColumnError(
            f"{place}: no column '{absent[0]}' in the header {lines[index][:80]!r}; start the "
            f"file with a line of column names that has {', '.join(required)}"
        )
    while names and not names[-1]:
        names.pop()
    if twice := [name for i, name in enumerate(names) if name and name in names[:i]]:
        raise InputError(f"{place}: two columns are named '{twice[0]}'; delete or rename one")
    return index, delimiter, tuple(names)


def cells_of(line: str, delimiter: str) -> list[str]:
    """One line's cells, even if its quotes are faulty."""
    if '"' in line and len(line) < csv.field_size_limit():
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return line.split(delimiter, MAX_COLUMNS)


def _unquote(path: Path, lines: list[str], first: int, delimiter: str) -> list[tuple[int, str]]:
    """Each row from `lines[first]` on, with its line number. A quoted cell may span lines."""
    trimmed = (line.rstrip(" ") + "\n" for line in lines[first:])
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True)
    records, line = [], first + 1
    try:
        for cells in reader:
            records.append((line, _UNQUOTED.join(cells).replace("\n", " ")))
            line = first + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f'{path}, line {line}: a quote (") does not close at the end of its cell; close or '
            "delete it"
        ) from None
    return records


def _parse_in_bulk(rows: list[str], delimiter: str, indices: list[int]) -> NDArray[np.float64]:
    # With a delimiter at both ends of each row, every empty cell lies between two of them.
    text = delimiter + f"{delimiter}\n{delimiter}".join(rows) + delimiter
    if delimiter != ",":
        text = text.replace(",", ".")
    text = text.replace(f"NA{delimiter}", delimiter)  # as R writes an empty cell
    for _ in range(2):  # neighbouring empty cells share a delimiter, so one pass fills half
        text = text.replace(delimiter * 2, f"{delimiter}nan{delimiter}")
    usecols = [index + 1 for index in indices]
    return np.loadtxt(
        text.split("\n"), delimiter=delimiter, usecols=usecols, comments=None, ndmin=2
    )
