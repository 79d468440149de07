"""`recordings.csv`: the files of a dataset, which its other tables refer to."""

import os
import posixpath
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Literal
from unicodedata import normalize

import numpy as np

from stream.core.errors import InputError
from stream.core.printable import quoted
from stream.sources.tables.header import column_name
from stream.sources.tables.table import Table, read_table

Side = Literal["train", "test"]
PENDING = ".pending"  # after a file's name, marks a take that `record` is adding or removing


@dataclass(frozen=True, slots=True)
class Entry:
    """A row of `recordings.csv`. An absent activity or subject is empty."""

    table: Table
    row: int
    file: str
    side: str
    activity: str
    subject: str

    def error(self, problem: str) -> InputError:
        return self.table.error(self.row, "file", problem)

    def path(self) -> Path:
        folder = self.table.path.parent
        for name in (self.file, normalize("NFD", self.file)):  # accents as macOS stores them
            if _exists(folder / name) and (folder / name).is_file():
                return folder / name
        raise self.error(f"does not exist; give its path from {folder}")


def read_listing(folder: Path, side: Side, split: str) -> list[Entry]:
    """Every row, with its side in the column `split`. At least one is on `side`."""
    if not (folder / "recordings.csv").is_file():
        raise InputError(
            f"{folder}: no recordings.csv here; give the folder of a dataset, or make one with "
            "`actionstream import` or `record`"
        )
    split = column_name(split)
    required = ["file"] if split == "split" else ["file", split]
    table = read_table(folder / "recordings.csv", required, allow_short_rows=True)
    table.warn_of_misspelt(["subject", "activity", split])

    files = _files(table)
    first_row: dict[str, int] = {}
    for row, file in enumerate(files):
        if (first := first_row.setdefault(file, row)) != row:
            raise table.error(row, "file", f"is on line {table.lines[first]} too; list it once")

    sides = [cell.lower() or "train" for cell in table.text(split)]
    known = np.array([each in ("train", "test") for each in sides], dtype=bool)
    table.check(known, split, "is neither train nor test; write one of the two")
    if side not in sides:
        raise InputError(
            f"{table.path}: no {side} rows; list some files with '{side}' in the column {split}"
        )
    rows = zip(files, sides, table.text("activity"), table.identities("subject"), strict=True)
    return [Entry(table, row, *cells) for row, cells in enumerate(rows)]


def rows_by_file(table: Table, listing: list[Entry]) -> dict[str, list[int]]:
    """The rows that another table has for each listed file. It may name no other."""
    rows: dict[str, list[int]] = {entry.file: [] for entry in listing}
    for row, file in enumerate(_files(table)):
        if file not in rows:
            if _exists(table.path.parent / f"{file}{PENDING}"):
                continue
            cure = "".join(
                f", or write {quoted(near)}" for near in get_close_matches(file, rows, 1)
            )
            raise table.error(row, "file", f"is not in recordings.csv; list it there{cure}")
        rows[file].append(row)
    return rows


def _files(table: Table) -> list[str]:
    """The `file` column, spelt so that two names for one path are equal."""

    def canonical(cell: str) -> str:
        path = PureWindowsPath(cell)
        if path.drive and not _exists(cell):  # the folder has left the machine it was made on
            tails = ("/".join(path.parts[start:]) for start in range(1, len(path.parts)))
            cell = next((tail for tail in tails if _exists(table.path.parent / tail)), cell)
        return posixpath.normpath(cell.replace("\\", "/"))

    cells = table.text("file", required=True)
    files = {cell: canonical(cell) for cell in set(cells)}
    return [files[cell] for cell in cells]


def _exists(path: str | Path) -> bool:
    return os.path.lexists(path)  # Path's own raises if the name is too long
