"""Finding a column however it is spelt."""

import re

from stream.sources.tables.table import Table


def squeezed(name: str) -> str:
    """In lower case, less all but letters and digits."""
    return re.sub("[^a-z0-9]", "", name.lower())


def column_like(table: Table, pattern: re.Pattern[str]) -> str | None:
    return next((name for name in table.columns if pattern.fullmatch(squeezed(name))), None)
