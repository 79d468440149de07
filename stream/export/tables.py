"""Annotations as a dataset's `labels.csv` or `boxes.csv`."""

import csv
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from stream.core.events import Detection, End

if TYPE_CHECKING:  # `import` writes tables too, and has no use for numba
    from stream.online.annotation import Annotation

_FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"
_LABEL_COLUMNS = "file", "label", "start", "end", "parts", "person", "score", "model"
_BOX_COLUMNS = "file", "label", "actor", "frame", "x", "y", "w", "h", "score", "model"

Row = tuple[str | float | None, ...]


def write_table(draft: Path, destination: Path, found: Iterable[tuple[Path, "Annotation"]]) -> None:
    """Files are named from the table's own folder, as a dataset names them."""
    of_boxes = destination.name.lower().endswith("boxes.csv")
    header, rows = (_BOX_COLUMNS, _boxes) if of_boxes else (_LABEL_COLUMNS, _labels)
    with draft.open("w", encoding="utf-8", errors="replace", newline="") as table:
        writer = csv.writer(table, lineterminator="\n")
        writer.writerow(header)
        for source, annotation in found:
            file = relative_name(source, destination)
            writer.writerows(map(inert, (file, *row)) for row in rows(annotation))


def relative_name(source: Path, destination: Path) -> str:
    """The way to `source` from the folder of `destination`. Both are absolute."""
    if source.drive != destination.drive:
        return source.as_posix()
    return Path(os.path.relpath(source, destination.parent)).as_posix()


def _labels(annotation: "Annotation") -> Iterator[Row]:
    found: list[End | Detection] = [*annotation.actions, *annotation.detections]
    for each in sorted(found, key=lambda each: each.start):
        who: Row = ("+".join(each.parts), each.person) if isinstance(each, End) else (None, None)
        yield each.label, round(each.start, 3), round(each.end, 3), *who, each.score, each.model


def _boxes(annotation: "Annotation") -> Iterator[Row]:
    for each in annotation.detections:
        for frame, x, y, w, h in each.boxes:
            yield each.label, each.id, frame, x, y, w, h, each.score, each.model


def inert(cell: str | float | None) -> str | float | None:
    """Spreadsheets keep a no-break space and so see text, whereas a dataset's cells are trimmed."""
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"\N{NO-BREAK SPACE}{cell}" if is_formula else cell
