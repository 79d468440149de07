"""Runs the groups in turn. Each yields its trials, which raise AssertionError."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.reliability.faults import bad_input, mishaps, outages, signals
from benchmarks.reliability.faults.stage import Stage

GROUPS = {
    "outages": outages.trials,
    "signals": signals.trials,
    "mishaps": mishaps.trials,
    "input": bad_input.trials,
}


def main(
    groups: Annotated[list[str] | None, typer.Argument(help=", ".join(GROUPS))] = None,
    every: int = 1,
) -> None:
    tally: dict[str, list[bool]] = {}
    with tempfile.TemporaryDirectory() as folder:
        stage = Stage(Path(folder))
        for group in groups or GROUPS:
            for name, trial in list(GROUPS[group](stage))[::every]:
                began = time.monotonic()
                try:
                    survived, note = True, trial() or ""
                except AssertionError as error:
                    survived, note = False, str(error)
                    stage.clear()
                tally.setdefault(group, []).append(survived)
                verdict, seconds = "ok" if survived else "FAILED", time.monotonic() - began
                print(f"{verdict:7}{seconds:5.1f} s  {name}  {note}".rstrip(), flush=True)
            stage.clear()
    for group, results in tally.items():
        print(f"{group:8} {sum(results)} of {len(results)} survived")
    sys.exit(not all(map(all, tally.values())))


if __name__ == "__main__":
    typer.run(main)
