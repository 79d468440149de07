"""Python in other processes, started as a user starts it, and their memory on Linux."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

ACTIONSTREAM = "-m", "stream.cli"

# Containers often set these. The first slows every start, and the second hides a missing flush.
UNUSUAL = "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"


def start_python(
    *args: object, variables: Mapping[str, object] | None = None, **options: Any
) -> subprocess.Popen[str]:
    """`variables` are added to its environment, and `options` are `Popen`'s."""
    env = {name: value for name, value in os.environ.items() if name not in UNUSUAL}
    env |= {name: str(value) for name, value in (variables or {}).items()}
    return subprocess.Popen([sys.executable, *map(str, args)], env=env, text=True, **options)


def status(pid: int, name: str) -> str:
    """A field of /proc/PID/status, or "0" once the process has gone."""
    with suppress(OSError, IndexError):
        return str(re.findall(rf"{name}:\s+(\w+)", Path(f"/proc/{pid}/status").read_text())[0])
    return "0"


def mebibytes(pid: int, name: str = "VmRSS") -> float:
    return int(status(pid, name)) / 1024
