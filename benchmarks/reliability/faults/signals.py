"""Ctrl-C, SIGTERM and SIGKILL at moments from a command's first line to well into its run."""

import itertools
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from signal import SIGINT, SIGKILL, SIGTERM, Signals

import stream
from benchmarks import processes
from benchmarks.reliability import rig
from benchmarks.reliability.faults.stage import SPEED, Stage, Trials
from stream.cli.ending import ECHO

_SLOTS = 5  # moments for each kind of blow; no two trials of a command share one
_BLOWS = (SIGINT,), (SIGTERM,), (SIGINT, SIGINT), (SIGTERM, SIGTERM), (SIGKILL,)
_BEYOND = 1.3  # of the time to start up
_TCP = Path("/proc/net/tcp")


def trials(stage: Stage) -> Trials:
    def run_bus(record: Path) -> rig.Process:
        if not stage.cast:
            stage.cast["source"] = stage.source(live=True)
        return stage.engine("--view", "--record", record)

    def run_file(record: Path) -> rig.Process:
        return stage.command("run", stage.poses, "--json", "--loop", "--record", record)

    def run_camera(_: Path) -> rig.Process:
        return stage.command("run", "webcam:0", "--json", "--view", video=stage.video)

    def publish(source: object, _: Path, *more: object) -> rig.Process:
        return stage.command("publish", source, "--to", stage.feed, *more, video=stage.video)

    commands: dict[str, Callable[[Path], rig.Process]] = {
        "run tcp:// --view --record --publish": run_bus,
        "run FILE --loop --record": run_file,
        "run webcam:0 --view": run_camera,
        "publish FILE": lambda path: publish(stage.poses, path, "--speed", SPEED),
        "publish webcam:0": partial(publish, "webcam:0"),
        "demo --json": lambda _: stage.command("demo", "--json"),
    }
    for name, start in commands.items():
        span = cache(partial(_time_to_start, stage, start))
        cases = list(itertools.product(range(_SLOTS), _BLOWS))
        for number, (slot, blows) in enumerate(cases):
            share, pause = _BEYOND * number / len(cases), (0.02, 1.1 * ECHO)[slot % 2]
            story = f" and after {pause:g} s ".join(blow.name for blow in blows)
            trial = partial(_interrupt, stage, start, span, share, blows, pause)
            yield f"{name}: {story} at {share:.0%} of start-up", trial


def _begin(start: Callable[[Path], rig.Process], record: Path) -> rig.Process:
    """Until Python has reached our first line, a signal is its business."""
    process = start(record)
    caught = partial(processes.status, process.pid, "SigCgt")
    rig.wait_until(lambda: int(caught(), 16) >> (SIGTERM - 1) & 1, "the first line")
    return process


def _time_to_start(stage: Stage, start: Callable[[Path], rig.Process]) -> float:
    """Up to the first event, the page's address, or the binding of the port."""
    process, began = _begin(start, stage.new_path(".mcap")), time.monotonic()

    def is_up() -> bool:
        if "publish" in process.popen.args:
            return f":{int(stage.feed.split(':')[2]):04X} 00000000:0000 0A" in _TCP.read_text()
        return bool(process.records) or "The page is at" in "".join(process.errors)

    rig.wait_until(is_up, "start-up")
    span = time.monotonic() - began
    process.end(SIGTERM)
    return span + 0.2


def _interrupt(
    stage: Stage,
    start: Callable[[Path], rig.Process],
    span: Callable[[], float],
    share: float,
    blows: tuple[Signals, ...],
    pause: float,
) -> str:
    delay, before = share * span(), set(stage.temporary.iterdir())
    process = _begin(start, record := stage.new_path(".mcap"))
    for blow, wait in zip(blows, (delay, pause), strict=False):
        time.sleep(wait)
        process.send(blow)
    status = process.end()
    is_over = status == 0 and "demo" in process.popen.args  # it ends by itself
    rig.expect(
        is_over or status in (128 + blows[0], -blows[0]), f"status {status}: {process.errors}"
    )
    was_killed = status < 0 and (blows[0] == SIGKILL or pause > ECHO)
    rig.balance(process, finished=not was_killed)
    rig.expect(was_killed or set(stage.temporary.iterdir()) <= before, "a folder was left behind")
    if record.exists() and not was_killed:
        rig.expect(list(stream.open_source(record)), "the recording is empty")
    return f"({len(process.records)} events, status {status})"
