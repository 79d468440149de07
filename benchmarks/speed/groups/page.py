"""The live page: how soon it shows something, and what it costs the engine's process."""

import json
import re
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import cycle
from urllib.request import ProxyHandler, build_opener

import stream
from benchmarks.processes import start_python
from benchmarks.speed.bench import SHORT, Bench
from benchmarks.speed.commands import first_output, started
from benchmarks.speed.inputs import crowd, frames_of, pictures_of
from benchmarks.speed.table import PAGE, Comparison, Figure, Row, duration
from benchmarks.speed.timing import least
from stream.core.pace import Pace
from stream.core.source import Given
from stream.viewer import Viewer

_SECONDS = 3
# Asks as the page does, from a process of its own.
_BROWSER = """
import http.client, json, time, urllib.parse
url, version = urllib.parse.urlsplit(input()), 0
connection = http.client.HTTPConnection(url.netloc)
while True:
    connection.request("GET", f"{url.path}state?after={version}")
    state = json.load(connection.getresponse())
    if state["over"]:
        break
    version = state["version"]
    time.sleep(0.025)
"""


def opening(bench: Bench) -> Iterator[Row]:
    name, path, _ = bench.poses(SHORT)

    def first_frame() -> float:
        began, fetch = time.perf_counter(), build_opener(ProxyHandler({})).open
        with started("run", path, "--view", stderr=subprocess.PIPE) as run:
            url = next(found[0] for line in run.stderr if (found := re.search(r"http\S+", line)))
            state = {"version": 0, "panels": []}
            while all(panel["health"]["state"] == "starting" for panel in state["panels"]):
                with fetch(f"{url}state?after={state['version']}") as answer:
                    state = json.load(answer)
            return time.perf_counter() - began

    plain = "`run`, to its first event", duration(least(first_output, "run", path))
    against = Comparison("start to a frame on the page", name, *plain)
    yield against.row(PAGE, duration(least(first_frame)))


def serving(bench: Bench) -> Iterator[Row]:
    pictures = list(pictures_of(bench.videos()[-1].path))
    for people in (1, 20):
        skeletons = frames_of(*crowd(people, bench.scaled(_SECONDS)))
        frames = [replace(f, image=image) for f, image in zip(skeletons, cycle(pictures))]
        name = f"{people} in view, 640x480 at 30 frames/s"
        against = Comparison("serving one browser", name, "no page", _load(frames, page=False))
        yield against.row(PAGE, _load(frames, page=True))


def _load(frames: list[stream.Frame], *, page: bool) -> Figure:
    """The share of a core that this process takes at a camera's pace."""

    def paced() -> Iterator[stream.Frame]:
        pace = Pace(1.0)
        for frame in frames:
            time.sleep(pace.delay(frame))
            yield frame

    engine, viewers = stream.Engine(stream.load_model("pose")), [Viewer()] if page else []
    with ExitStack() as stack:
        for viewer in viewers:
            browser = start_python("-c", _BROWSER, stdin=subprocess.PIPE)
            stack.enter_context(browser).stdin.write(viewer.url)
            stack.callback(browser.kill)
            browser.stdin.close()
        began = time.process_time()
        deque(stream.run(Given(paced(), "camera", live=True), engine, *viewers), maxlen=0)
        share = (time.process_time() - began) / frames[-1].time
    return Figure(share, f"{share:.1%} of a core", "time")
