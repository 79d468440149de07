"""Runs each reader's trials, and prints their table."""

import logging
import signal
import sys
import traceback
from collections import Counter

from benchmarks.reliability.fuzz.readers import READERS, is_read


def main(trials: int, readers: list[str]) -> int:
    def give_up(*_: object) -> None:
        raise SystemError("took over 10 s")

    logging.disable()
    signal.signal(signal.SIGVTALRM, give_up)
    faults: dict[tuple, str] = {}
    print("| reader | tried | read | refused | faults |\n|---|---|---|---|---|")
    for reader in readers or READERS:
        assert is_read(reader, 0), reader  # also compiles, which is not timed
        ends = Counter[bool | None]()
        for seed in range(1, trials + 1):
            signal.setitimer(signal.ITIMER_VIRTUAL, 10)
            try:
                ends[is_read(reader, seed)] += 1
            except Exception as error:
                ends[None] += 1
                place = traceback.extract_tb(error.__traceback__)[-1]
                told = f"{reader}, seed {seed}, {place.filename}:{place.lineno}: {error!r:.300}"
                faults.setdefault((reader, place.filename, place.lineno, type(error)), told)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        print(f"| {reader} | {trials} | {ends[True]} | {ends[False]} | {ends[None]} |", flush=True)
    print(*faults.values(), sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
