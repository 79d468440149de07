"""Whether memory, lag and scores stay flat in a long run of the real processes.

uv run python -m benchmarks.reliability.soak day [--hours 24]
uv run python -m benchmarks.reliability.soak camera VIDEO [--minutes 20] [--folder FOLDER]

`day` replays skeletons flat out, from a publisher through `run --publish --record` to a subscriber.
Times are Unix times, and two performers come and go under ever new numbers. `camera` runs both
bundled models on a stand-in webcam that plays VIDEO, with the page open in Chromium and a
recording, which is made in FOLDER and then removed.
"""

import math
import shutil
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import typer

import stream
from benchmarks.processes import mebibytes
from benchmarks.reliability import rig
from stream.sources.performer import SHOW, perform
from tests.ports import free_address

EPOCH, RATE = 1_800_000_000, 30
ROUND = 40  # seconds from one entrance of a performer to their next
LATER = 15  # seconds by which the second follows the first
ROWS = 12

_PUBLISHER = """
import sys
from benchmarks.reliability.soak import publish_day
publish_day(sys.argv[1], int(sys.argv[2]))
"""

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


class Watch:
    """What a subscriber has heard, in little memory."""

    def __init__(self) -> None:
        self.ledger = rig.Ledger()
        self.events = self.stales = self.remembered = 0
        self._is_stale = self._has_run = False
        self.sources: list[rig.Record] = []  # as of each heartbeat since the last row

    def take(self, record: rig.Record) -> None:
        self.ledger.take(record)
        if record["type"] == "heartbeat":
            if running := [each for each in record["sources"] if each["state"] == "running"]:
                self.stales += self._is_stale and self._has_run  # so neither start nor end counts
                self._is_stale, self._has_run = False, True
                self.sources += running
            self.remembered = len(record["active"]) + len(record["activities"])
        elif record["type"] == "stale":
            self._is_stale = True
        else:
            self.events += 1

    def row(self) -> dict[str, float]:
        sources, self.sources = self.sources, []
        if not sources:
            return {}
        row = {"frames/s": median(each["rate"] for each in sources)}
        for number, newest in enumerate(sources[-1]["recognisers"]):
            lags = [1000 * each["recognisers"][number]["lag"] for each in sources]
            name = newest["name"]
            row |= {f"{name} lag ms": median(lags), f"{name} max": max(lags)}
            row[f"{name} skips"] = newest["dropped"]
        return row | {"dropped": sources[-1]["dropped"], "in heartbeat": self.remembered}

    def sum_up(self) -> None:
        astray = len(self.ledger.faults) + len(self.ledger.under_way)
        print(f"subscriber: {self.events} events, {astray} unpaired, stale {self.stales} times")


def tabulate(
    unit: str, end: float, now: Callable[[], float], measure: Callable[[], dict[str, float]]
) -> None:
    """A row each time `now()` has come another step towards `end`."""
    names: list[str] = []
    for step in range(1, ROWS + 1):
        while now() < end * step / ROWS:
            time.sleep(0.05)
        row = {unit: now()} | measure()
        if list(row) != names:
            print(*(f"{name:>7}" for name in row), sep="  ")
        names = list(row)
        print(*(f"{v:{max(len(name), 7)}.1f}" for name, v in row.items()), sep="  ", flush=True)


def memory(processes: dict[str, int]) -> dict[str, float]:
    return {f"{name} MiB": mebibytes(pid) for name, pid in processes.items()}


def publish_day(address: str, rounds: int) -> None:
    shows = [perform(SHOW, seed=seed, fps=RATE).joints for seed in (0, 1)]

    def frames() -> Iterator[stream.Frame]:
        for number in range((rounds + 1) * ROUND * RATE):
            people = []
            for performer, show in enumerate(shows):
                entrance, at = divmod(number - performer * LATER * RATE, ROUND * RATE)
                if 0 <= entrance < rounds and at < len(show):
                    people.append(stream.Skeleton(show[at], 2 * entrance + performer))
            yield stream.Frame(EPOCH + number / RATE, tuple(people))

    stream.publish(frames(), address, speed=None)


class Performances:
    """Each person's events, timed from their entrance. Only the first and last hour's are kept."""

    def __init__(self, rounds: int) -> None:
        self._rounds, self._span = rounds, min(3600 // ROUND, rounds // 2)
        self._events: dict[int, list[rig.Record]] = {}
        self.hours = 0.0

    def take(self, event: rig.Record) -> None:
        self.hours = (event["time"] - EPOCH) / 3600
        entrance, performer = divmod(event["person"], 2)
        if not self._span <= entrance < self._rounds - self._span:
            origin = EPOCH + entrance * ROUND + performer * LATER
            times = {key: event[key] - origin for key in ("time", "start", "end") if key in event}
            self._events.setdefault(event["person"], []).append(event | times)

    def compare(self) -> None:
        def gist(events: list[rig.Record]) -> list[list[object]]:
            return [[e.get(key) for key in ("type", "label", "parts", "reason")] for e in events]

        shift, people = 2 * (self._rounds - self._span), range(2 * self._span)
        pairs = [(self._events.get(p, []), self._events.get(p + shift, [])) for p in people]
        same = [(early, late) for early, late in pairs if early and gist(early) == gist(late)]
        events = [pair for early, late in same for pair in zip(early, late, strict=True)]
        print(
            f"first and last {self._span * ROUND / 60:.0f} minutes: {len(same)} of {len(pairs)} "
            f"performances have the same events, {len(events)} in all"
        )
        for key in ("score", "time", "start", "end"):
            gaps = (abs(early[key] - late[key]) for early, late in events if key in early)
            print(f"  largest difference in {key}: {max(gaps, default=math.nan):.2g}")


@app.command()
def day(hours: float = 24.0) -> None:
    rounds, frames, feed = round(hours * 3600 / ROUND), free_address(), free_address()
    watch, performances = Watch(), Performances(rounds)
    with (
        tempfile.TemporaryDirectory() as folder,
        rig.subscriber(feed, "heartbeat", take=watch.take) as robot,
        rig.command(
            *("run", frames, "--json", "--publish", feed, "--record", Path(folder, "day.mcap")),
            take=performances.take,
        ) as engine,
        rig.Process("-c", _PUBLISHER, frames, rounds) as source,
    ):

        def now() -> float:
            rig.expect(engine.popen.poll() in (None, 0), "".join(engine.errors))
            return performances.hours if engine.popen.poll() is None else hours

        processes = {"source": source.pid, "engine": engine.pid, "subscriber": robot.pid}
        # The last row is taken a little early, while all of them are still there.
        tabulate("hours", 0.98 * hours, now, lambda: memory(processes) | watch.row())
        while engine.popen.poll() is None:
            time.sleep(0.1)
        rig.expect(source.end() == engine.end() == robot.end() == 0, "a process failed")
    print(*engine.errors, *robot.errors, sep="", end="")
    watch.sum_up()
    performances.compare()


@app.command()
def camera(video: Path, minutes: float = 20.0, folder: Path | None = None) -> None:
    from playwright.sync_api import sync_playwright

    watch, feed = Watch(), free_address()
    with ExitStack() as stack:
        record = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)), "camera.mcap")
        options = "--model", "pose", "--model", "video", "--view", "--json", "--publish", feed
        engine = rig.command("run", "webcam:0", *options, "--record", record, video=video)
        stack.enter_context(engine)
        robot = stack.enter_context(rig.subscriber(feed, "heartbeat", take=watch.take))
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        inspector = browser.new_browser_cdp_session()
        # Not as a page of Playwright's, for which the browser would keep every response.
        inspector.send("Target.createTarget", {"url": engine.page()})
        rig.wait_until(lambda: watch.sources, "the camera")
        began = time.monotonic()

        def measure() -> dict[str, float]:
            rig.expect(engine.popen.poll() is None, "".join(engine.errors))
            [child] = engine.children()
            row = memory({"camera": child, "engine": engine.pid, "subscriber": robot.pid})
            parts = inspector.send("SystemInfo.getProcessInfo")["processInfo"]
            row["browser MiB"] = sum(mebibytes(each["id"], "RssAnon") for each in parts)
            return row | {"file GB": record.stat().st_size / 1e9} | watch.row()

        tabulate("minutes", minutes, lambda: (time.monotonic() - began) / 60, measure)
        engine.end(signal.SIGTERM)
        robot.end()
    print(*engine.errors[1:], *robot.errors, sep="", end="")
    watch.sum_up()


if __name__ == "__main__":
    app()
