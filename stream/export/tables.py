"""Annotations as a dataset's `labels.csv` or `boxes.csv`."""

import csv
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from stream.core.events import Detection, End
from stream.online.annotation import Annotation

_FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"

Row = tuple[str | float | None, ...]


def write_table(draft: Path, destination: Path, found: Iterable[tuple[Path, Annotation]]) -> None:
    """Files are named from the table's own folder, as a dataset names them."""
    header, rows = _BOXES if destination.name.lower().endswith("boxes.csv") else _LABELS
    with draft.open("w", encoding="utf-8", errors="replace", newline="") as table:
        writer = csv.writer(table, lineterminator="\n")
        writer.writerow(header.split())
        for source, annotation in found:
            file = relative_name(source, destination)
            writer.writerows(map(inert, (file, *row)) for row in rows(annotation))


def relative_name(source: Path, destination: Path) -> str:
    """The way to `source` from the folder of `destination`. Both are absolute."""
    if source.drive != destination.drive:
        return source.as_posix()
    return Path(os.path.relpath(source, destination.parent)).as_posix()


def _labels(annotation: Annotation) -> Iterator[Row]:
    found: list[End | Detection] = [*annotation.actions, *annotation.detections]
    for each in sorted(found, key=lambda each: each.start):
        who: Row = ("+".join(each.parts), each.person) if isinstance(each, End) else (None, None)
        yield each.label, round(each.start, 3), round(each.end, 3), *who, each.score, each.model


def _boxes(annotation: Annotation) -> Iterator[Row]:
    for each in annotation.detections:
        for frame, x, y, w, h in each.boxes:
            yield each.label, each.id, frame, x, y, w, h, each.score, each.model


def inert(cell: str | float | None) -> str | float | None:
    """Spreadsheets keep a no-break space and so see text, whereas a dataset's cells are trimmed."""
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"\N{NO-BREAK SPACE}{cell}" if is_formula else cell


_LABELS = "file label start end parts person score model", _labels
_BOXES = "file label actor frame x y w h score model", _boxes
