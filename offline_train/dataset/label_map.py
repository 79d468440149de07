"""Renaming, merging and dropping labels."""

import logging
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize

from stream.sources.tables.header import column_name
from stream.sources.tables.table import read_table

LabelMap = Mapping[str, str | None]

_MOST_COMPARED = 200  # entries that match nothing; each is compared with every label

log = logging.getLogger(__name__)


def read_label_map(path: str | Path) -> dict[str, str | None]:
    """Read a table with the columns `from` and `to`. An empty `to` drops the label."""
    table = read_table(Path(path), ["from", "to"], allow_short_rows=True)
    label_map: dict[str, str | None] = {}
    pairs = zip(table.text("from", required=True), table.text("to"), strict=True)
    for row, (old, new) in enumerate(pairs):
        if label_map.setdefault(old, new or None) != (new or None):
            raise table.error(row, "from", "is mapped differently further up; keep one of the rows")
    return label_map


def mapped(label: str, label_map: LabelMap) -> str | None:
    """The label's new name; None if it is dropped or empty."""
    return label_map.get(label, label) or None


def warn_of_slips(
    folder: Path, actions: set[str], activities: set[str], label_map: LabelMap
) -> None:
    """Only warnings, since label names are opaque and one map may serve several datasets."""
    for names in (actions, activities):
        spellings: dict[str, str] = {}
        for name in sorted(names.difference(label_map)):
            if (other := spellings.setdefault(column_name(normalize("NFKC", name)), name)) != name:
                log.warning("%s: %r and %r count as two labels", folder, other, name)

    present = actions | activities
    unmapped = {column_name(name): name for name in sorted(present.difference(label_map))}
    for name in sorted(set(label_map) - present)[:_MOST_COMPARED]:
        for near in get_close_matches(column_name(name), unmapped, 1, 0.75):
            log.warning("%s: no label %r to map; did you mean %r?", folder, name, unmapped[near])
    if label_map and present.isdisjoint(label_map):
        log.warning("%s: the label map matches none of this dataset's labels", folder)
