"""Which line of a table names its columns, and what parts its cells."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from stream.core.errors import InputError
from stream.core.printable import quoted

MAX_COLUMNS = 10_000
HEADER_WITHIN = 100  # lines; a title or notes may come first

_DELIMITERS = ",;\t|"
_WORD = re.compile("[^\\W\\d_e]", re.IGNORECASE)  # a letter that no number has


class MissingColumnError(InputError):
    """The header lacks a required column, so the table may be of another kind."""


def find_header(
    path: Path, lines: list[str], required: Sequence[str]
) -> tuple[int, str, tuple[str, ...]]:
    """The line index, delimiter and names that together give most of the `required` columns."""

    def merit(candidate: tuple[int, str]) -> tuple[int, int]:
        _, words = _names(lines[candidate[0]], candidate[1])
        return len(words.intersection(required)), len(words)

    def is_likely(line: str) -> bool:
        return any(name in line for name in required) if required else bool(_WORD.search(line))

    # Only a few likely lines are split, since most files are short clips.
    likely = [i for i, line in enumerate(lines[:HEADER_WITHIN]) if is_likely(line.lower())]
    index, delimiter = max(
        ((i, mark) for i in likely[:20] or [0] for mark in _DELIMITERS), key=merit
    )
    names, place = list(_names(lines[index], delimiter)[0]), f"{path}, line {index + 1}"
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{place}: over the limit of {MAX_COLUMNS:,} columns; delete spare ones")
    if absent := [name for name in required if name not in names]:
        raise MissingColumnError(
            f"{place}: no column '{absent[0]}' in the header {lines[index][:80]!r}; start the "
            f"file with a line of column names that has {', '.join(required)}"
        )
    while names and not names[-1]:
        names.pop()
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{place}: two columns are named {quoted(twice[0])}; delete or rename one")
    return index, delimiter, tuple(names)


def column_name(heading: str) -> str:
    """`Left Wrist X` is `left_wrist_x`, and `Time (s)` is `time`."""
    typed = unicodedata.normalize("NFKC", heading).strip().lower()  # East Asian keyboards' forms
    name = re.sub(r"[(\[](s|sec|seconds|m|px)[)\]]$", "", typed)
    return "_".join(re.findall(r"[^\s#.-]+", name))


def cells_of(line: str, delimiter: str) -> list[str]:
    """One line's cells, even if its quotes are faulty."""
    if '"' in line and len(line) < csv.field_size_limit():
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return line.split(delimiter, MAX_COLUMNS)


@lru_cache(16)  # a dataset's files share their header
def _names(line: str, delimiter: str) -> tuple[tuple[str, ...], frozenset[str]]:
    """The line's cells as column names, and those of them that are words."""
    names = tuple(column_name(cell.strip().strip('"')[:200]) for cell in cells_of(line, delimiter))
    return names, frozenset(filter(_WORD.search, names))
