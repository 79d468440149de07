"""Runs the groups in turn, and prints their tables."""

import argparse
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks.speed.bench import Bench, UnavailableError
from benchmarks.speed.groups import GROUPS
from benchmarks.speed.table import Growth, Row, markdown


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.speed")
    parser.add_argument("data", nargs="?", type=Path, help="the folder of the public datasets")
    parser.add_argument(
        "--only", nargs="+", choices=GROUPS, default=GROUPS, metavar="GROUP", help=", ".join(GROUPS)
    )
    parser.add_argument("--quick", action="store_true", help="shrink every input, as a check")
    parser.add_argument("--model", type=Path, help="one trained on composed, to spare training it")
    return parser.parse_args()


def main(asked: argparse.Namespace, scratch: Path) -> int:
    bench = Bench(scratch, asked.data, asked.model, quick=asked.quick)
    rows: list[Row | Growth] = []
    skipped, failed = [], []
    bench.warm_up()
    for group in asked.only:
        for measure in GROUPS[group]:
            name, began = f"`{group}`, {measure.__name__.replace('_', ' ')}", time.perf_counter()
            try:
                for row in measure(bench):
                    rows.append(row)
                    print(*row.cells(), sep=" | ", file=sys.stderr)
            except UnavailableError as error:
                skipped.append(f"Skipped {name}: {error}.")
            except Exception:  # the other figures are still worth having
                traceback.print_exc()
                failed.append(f"Failed {name}.")
            print(f"{name} took {time.perf_counter() - began:.0f} s\n", file=sys.stderr)
    warning = ["The inputs were shrunk, so do not quote these figures."] if asked.quick else []
    print(*markdown(rows), *skipped, *failed, *warning, sep="\n\n")
    return 1 if failed else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(options(), Path(folder)))
