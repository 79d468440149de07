"""The files and processes that the trials share."""

import itertools
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.reliability import rig
from stream.sources.performer import Cue, perform
from stream.sources.pose_file import write_pose_file
from tests.ports import free_address

Trials = Iterator[tuple[str, Callable[[], str | None]]]

SPEED = 6  # times real time, so that an action is soon under way, and soon over

_TRACKER = """
import dataclasses, sys, stream
frames = stream.open_source(sys.argv[1], loop=True)
later = (dataclasses.replace(frame, time=1.7e9 + n / 30) for n, frame in enumerate(frames))
stream.publish(later, sys.argv[2], speed=float(sys.argv[3]), live=True)
"""


class Stage:
    def __init__(self, folder: Path) -> None:
        self.poses, self.video = folder / "wave.csv", folder / "noise.avi"
        write_pose_file(self.poses, [perform([Cue("wave", ("left_arm",), 0.5, 3.2)], seed=1)])
        writer = cv2.VideoWriter(str(self.video), cv2.VideoWriter.fourcc(*"MJPG"), 30, (160, 120))
        for picture in np.random.default_rng(0).integers(0, 256, (10, 120, 160, 3), np.uint8):
            writer.write(picture)
        writer.release()
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        os.environ["TMPDIR"] = str(self.temporary)
        self._paths = (folder / str(number) for number in itertools.count())
        self._running = ExitStack()
        self.cast: dict[str, rig.Process] = {}  # those that one trial leaves running for the next
        self.clear()

    def clear(self) -> None:
        """Kill whatever is running, and take new addresses."""
        self._running.close()
        self.cast.clear()
        self.frames, self.feed = free_address(), free_address()

    def new_path(self, suffix: str = "") -> Path:
        return next(self._paths).with_suffix(suffix)

    def keep(self, process: rig.Process) -> rig.Process:
        return self._running.enter_context(process)

    def command(self, *args: object, **options: Any) -> rig.Process:
        return self.keep(rig.command(*args, **options))

    def source(self, *, live: bool, speed: float = SPEED, **options: Any) -> rig.Process:
        if live:
            return self.keep(rig.Process("-c", _TRACKER, self.poses, self.frames, speed, **options))
        return self.command("publish", self.poses, "--to", self.frames, "--loop", "--speed", speed)

    def engine(self, *args: object, **options: Any) -> rig.Process:
        return self.command("run", self.frames, "--json", "--publish", self.feed, *args, **options)

    def subscriber(self, *topics: str, **options: Any) -> rig.Process:
        return self.keep(rig.subscriber(self.feed, *topics, **options))

    def finish(self, engine: rig.Process, robot: rig.Process) -> None:
        """Stop the engine in mid-action, and check both records."""
        robot.await_record(type="end", reason="finished")
        robot.await_record(type="start")
        rig.expect(engine.end(signal.SIGTERM) == 128 + signal.SIGTERM, "the wrong exit status")
        rig.expect(robot.end() == 0, "the subscriber failed")
        rig.balance(engine)
        rig.balance(robot)
        self.clear()
