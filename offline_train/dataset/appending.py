"""Adding recordings to a dataset folder, which is whole and loadable after each change."""

import csv
import io
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count, pairwise
from pathlib import Path
from unicodedata import normalize

from offline_train.dataset.listing import PENDING
from offline_train.recording import Interval
from stream.core.errors import InputError
from stream.core.files import check_writable, locked, replacing, sync
from stream.core.skeleton import Track
from stream.sources.pose_file import write_pose_file
from stream.sources.tables.header import find_header
from stream.sources.tables.table import read_table
from stream.sources.tables.text import read_lines

_LISTING, _LABELS, _POSES = "recordings.csv", "labels.csv", "poses"
_REQUIRED = {_LISTING: ("file",), _LABELS: ("file", "label", "start", "end")}
_LONGEST_NAME = 100

Row = Mapping[str, str | float]


def checked_name(text: str) -> str:
    """A label or a subject as a table will give it back."""
    name = normalize("NFC", text.strip())
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()) or name[0] in "=+-@":
        raise InputError(
            f"{text[:_LONGEST_NAME]!r} cannot be a name; give up to {_LONGEST_NAME} printable "
            "characters, and begin with none of = + - @, which a spreadsheet takes for a formula"
        )
    return name


class GrowingDataset:
    """A folder that is made if need be. One that cannot be added to is refused at once."""

    def __init__(self, folder: str | Path, subject: str | None = None) -> None:
        self.folder, self._subject = Path(folder), checked_name(subject) if subject else ""
        if self.folder.is_file():
            raise InputError(f"{folder}: is a file; name a folder for the dataset, such as takes/")
        with self._changing():
            listing, labels = (_Sheet(self.folder / name) for name in _REQUIRED)
            for sheet in (listing, labels):
                with suppress(FileNotFoundError):
                    sheet.path.open("r+b").close()  # fails if it is protected, or in a spreadsheet
        check_writable(self.folder)
        if listing.files and not labels.path.exists():
            raise InputError(
                f"{self.folder}: has no {_LABELS}, and adding one would make its recordings idle; "
                "record into another folder, and give both to `train`"
            )
        self.labels = sorted(set(labels.labels) - {""})

    def add(self, track: Track, intervals: Sequence[Interval]) -> str:
        """Save one person's poses as a train recording, and give the name of its file."""
        with self._changing():
            (self.folder / _POSES).mkdir(exist_ok=True)
            names = (f"{_POSES}/{time.strftime('%Y%m%d-%H%M%S')}_{n}.csv.gz" for n in count())
            file = next(name for name in names if not os.path.lexists(self.folder / name))
            self._mark_pending(file)
            write_pose_file(self.folder / file, [track])
            sync(self.folder / file)
            sync(self.folder / _POSES)
            self._rewrite(_LABELS, file, _label_rows(file, intervals))
            self._rewrite(_LISTING, file, [{"file": file, "subject": self._subject}])
        return file

    def relabel(self, file: str, intervals: Sequence[Interval]) -> None:
        with self._changing():
            self._rewrite(_LABELS, file, _label_rows(file, intervals))

    def remove(self, file: str) -> None:
        """Take back a file that `add` made."""
        with self._changing():
            self._mark_pending(file)
            self._rewrite(_LISTING, file, [])

    @contextmanager
    def _changing(self) -> Iterator[None]:
        if (poses := self.folder / _POSES).resolve().parent != self.folder.resolve():
            raise InputError(
                f"{poses}: is a link to another place, where nothing is written; record into "
                "another folder, and give both to `train`"
            )
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            sync(self.folder.parent)
            with locked(self.folder):
                try:
                    yield
                finally:
                    with suppress(OSError, InputError):  # the dataset loads all the same
                        self._settle()
        except OSError as error:
            raise InputError(
                f"{self.folder}: cannot be written ({error.strerror}); what it held is intact, so "
                "check the path and the free space, and record the rest"
            ) from None

    def _mark_pending(self, file: str) -> None:
        """Two tables cannot be replaced at once. While `file` is marked, the listing alone says
        whether it belongs to the dataset, and loading passes over its labels if it does not.
        """
        with replacing(self.folder / f"{file}{PENDING}"):
            pass

    def _settle(self) -> None:
        """Clear away what is pending and not listed, be it ours or left by a power cut."""
        for mark in (self.folder / _POSES).glob(f"?*{PENDING}"):
            listed = _Sheet(self.folder / _LISTING).files.values()
            if not any(mark.stem in cell for cell in listed):  # however its path is spelt
                file = f"{_POSES}/{mark.stem}"
                if file in _Sheet(self.folder / _LABELS).files.values():
                    self._rewrite(_LABELS, file, [])
                mark.with_suffix("").unlink(missing_ok=True)
            mark.unlink()

    def _rewrite(self, table: str, file: str, rows: Sequence[Row]) -> None:
        """Give `file` these rows and no others."""
        with replacing(self.folder / table) as new:
            new.write(_Sheet(self.folder / table).edited(file, rows))


class _Sheet:
    """A table that people may have edited. New rows follow its style; old ones stay as typed."""

    def __init__(self, path: Path) -> None:
        self.path, required = path, _REQUIRED[path.name]
        self._lines = [",".join(required).encode() + b"\n"]
        self._columns, self._header, self._delimiter, self._point = list(required), 0, ",", "."
        self.files: dict[int, str] = {}  # by line, from 0
        self.labels: list[str] = []
        if not path.exists():
            return
        table = read_table(path, required, allow_short_rows=True)
        self._lines, self._columns = path.read_bytes().splitlines(True), list(table.columns)
        # A quoted cell may hold line breaks, so a row lasts until the next one.
        extents = pairwise([*table.lines, len(self._lines) + 1])
        for file, (first, following) in zip(table.text("file"), extents, strict=True):
            self.files |= dict.fromkeys(range(first - 1, following - 1), file)
        self.labels = table.text("label")
        self._header, self._delimiter, _ = find_header(path, read_lines(path), required)
        if any("," in cell for cell in table.text("start") + table.text("end")):
            self._point = ","

    def edited(self, file: str, rows: Sequence[Row]) -> bytes:
        lines = [line for index, line in enumerate(self._lines) if self.files.get(index) != file]
        header, mark = lines[self._header].decode(), self._delimiter
        ending = "\r\n" if header.endswith("\r\n") else "\n"
        used = dict.fromkeys(name for row in rows for name, cell in row.items() if cell != "")
        if new := [name for name in used if name not in self._columns]:
            header = mark.join([header.rstrip(f"\r\n {mark}"), *new]) + ending
            lines[self._header] = header.encode()
        text = io.StringIO()
        if not lines[-1].endswith((b"\n", b"\r")):
            text.write(ending)
        csv.writer(text, delimiter=mark, lineterminator=ending).writerows(
            [self._cell(row.get(name, "")) for name in self._columns + new] for row in rows
        )
        return b"".join(lines) + text.getvalue().encode()

    def _cell(self, value: str | float) -> str:
        return value if isinstance(value, str) else f"{value:.3f}".replace(".", self._point)


def _label_rows(file: str, intervals: Sequence[Interval]) -> list[Row]:
    return [
        {
            "file": file,
            "label": checked_name(each.label),
            "start": each.start,
            "end": each.end,
            "parts": "+".join(each.parts),
        }
        for each in intervals
    ]
