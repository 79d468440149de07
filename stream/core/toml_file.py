"""Settings files."""

import tomllib
from pathlib import Path
from typing import Any

from stream.core.errors import InputError

MAX_BYTES = 100_000
MAX_DOTS = 500  # on one line: a dotted key costs the square of its length


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give a TOML file") from None
    if len(data) > MAX_BYTES or any(line.count(b".") > MAX_DOTS for line in data.split(b"\n")):
        raise InputError(
            f"{path}: over the limit of {MAX_BYTES // 1000} kB, or of {MAX_DOTS} dots on a line; "
            "give a file of settings"
        )
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: {error}; settings are TOML in UTF-8, with Windows paths in 'single quotes'"
        ) from None
