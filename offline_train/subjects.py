"""Who is in the data. A model scores too well on people whom it has learned from."""

import logging
import re
from pathlib import Path

from stream.sources.tables.header import column_name
from stream.sources.tables.table import read_table

_NAMED = 5

log = logging.getLogger(__name__)


def subject_key(subject: str) -> str:
    """One key for `Ann` and `ann`, and for `01`, `1` and `1.0`, as spreadsheets rewrite them."""
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", subject.casefold())


def warn_of_shared_subjects(folder: Path, train_split: str, test_split: str) -> None:
    """For a dataset that has been loaded, and so is known to be sound."""
    table = read_table(folder / "recordings.csv", ["file"], allow_short_rows=True)
    subjects = table.text("subject")

    def held_out(split: str) -> list[bool]:
        return [cell.lower() == "test" for cell in table.text(column_name(split))]

    if column_name(train_split) not in table.columns:
        train_split = test_split
    rows = list(zip(subjects, held_out(train_split), held_out(test_split), strict=True))
    if seen := sum(tested and not unseen for _, unseen, tested in rows):
        log.warning(
            "%s: the model was trained by the column %s, and so on %d of these test files; give "
            "--split %s",
            *(table.path, train_split, seen, train_split),
        )
    trained = {subject_key(name) for name, unseen, _ in rows if name and not unseen}
    on_test = dict.fromkeys(name for name, _, tested in rows if tested)
    if both := [name for name in on_test if subject_key(name) in trained]:
        names = ", ".join(map(repr, both[:_NAMED])) + (", ..." if len(both) > _NAMED else "")
        log.warning(
            "%s: %s on both the train and the test side, so test scores overstate how well new "
            "people are recognised; keep each subject on one side, or use `actionstream crossval`",
            table.path,
            f"the subject {names} is" if len(both) == 1 else f"{len(both)} subjects ({names}) are",
        )
