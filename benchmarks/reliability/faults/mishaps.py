"""Stalled readers, closed pipes, clocks that jump, pictures that change, and ports in use."""

import fcntl
import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from signal import SIGCONT, SIGINT, SIGKILL, SIGPIPE, SIGSTOP, SIGTERM, Signals
from urllib.parse import urlsplit
from urllib.request import urlopen

import numpy as np

import stream
from benchmarks.reliability import rig
from benchmarks.reliability.faults.stage import SPEED, Stage, Trials

_YEAR = 3.2e7  # seconds


def trials(stage: Stage) -> Trials:
    yield "a subscriber stalls while events flood", partial(_stalled_subscriber, stage)
    yield "40 browsers stall", partial(_stalled_page, stage)
    for live in (True, False):
        kind = "live" if live else "replay"
        yield f"{kind}: stdout stalls, then SIGTERM", partial(_stalled_stdout, stage, live)
        for jump in (-_YEAR, -0.5, 5.0, _YEAR):
            name = f"{kind}: the source's clock jumps by {jump:+g} s"
            yield name, partial(_clock_jump, stage, live, jump)
    yield "every wall clock jumps a year, both ways", partial(_wall_clock, stage)
    yield "the picture changes size and colour", partial(_resolution, stage)
    for blow in (SIGKILL, SIGTERM, SIGSTOP):
        yield f"{blow.name} to the camera's process", partial(_camera_outage, stage, blow)
    for args in (
        ("run", "FILE", "--publish", "ADDRESS"),
        ("run", "webcam:0", "--view", "--publish", "ADDRESS"),
        ("run", "FILE", "--view", "--port", "PORT"),
        ("publish", "FILE", "--to", "ADDRESS"),
        ("publish", "webcam:0", "--to", "ADDRESS"),
        ("demo", "--port", "PORT"),
    ):
        yield f"port in use: {' '.join(args)}", partial(_port_in_use, stage, args)
    yield "closed pipe: run", partial(_closed_pipe, stage)
    yield "closed pipe: demo", partial(_closed_pipe, stage, "demo")


def _stalled_subscriber(stage: Stage) -> str:
    name = stage.poses.parent.joinpath(*500 * [".."], *stage.poses.parts[1:])  # for large events
    engine = stage.command("run", name, "--loop", "--json", "--publish", stage.feed)
    robot = stage.subscriber()
    robot.await_record(type="start")
    robot.send(SIGSTOP)
    enough = len(engine.records) + 4000  # for every queue between them to overflow
    rig.wait_until(lambda: len(engine.records) > enough, "the engine to go on")
    robot.send(SIGCONT)
    rig.wait_until(lambda: "lost" in "".join(robot.errors), "the subscriber to learn of its loss")
    stage.finish(engine, robot)
    return f"({len(engine.records) - len(robot.records)} events missed)"


def _stalled_page(stage: Stage) -> None:
    _, engine, robot = stage.source(live=True), stage.engine("--view"), stage.subscriber()
    url = urlsplit(engine.page())
    request = f"GET {url.path}state?after=0 HTTP/1.1\r\nHost: {url.netloc}\r\n\r\n".encode()
    browsers = [socket.create_connection((url.hostname, url.port)) for _ in range(40)]
    for browser in browsers[:4]:  # these ask and never read, and the others never ask
        browser.sendall(500 * request)
    stage.finish(engine, robot)
    for browser in browsers:
        browser.close()


def _stalled_stdout(stage: Stage, live: bool) -> None:
    _, pipe = os.pipe()  # its other end stays open, and is never read
    os.write(pipe, bytes(fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)))
    robot, record = stage.subscriber(), stage.new_path(".mcap")
    engine = stage.engine("--record", record, stdout=pipe)
    robot.await_record(type="stale", reason="source")
    stage.source(live=live)
    robot.await_record(**{"type": "end"} if live else {"type": "start"})
    rig.expect(engine.end(SIGTERM) == 128 + SIGTERM, "the wrong exit status")
    rig.expect(robot.end() == 0 and list(stream.open_source(record)), "no end, or no recording")
    rig.balance(robot)
    stage.clear()


def _clock_jump(stage: Stage, live: bool, jump: float) -> None:
    """In the middle of a wave. The next wave must be found whole."""
    engine, wave = stage.engine(), list(stream.open_source(stage.poses))
    robot, middle = stage.subscriber(), len(wave) // 2
    robot.await_record(type="stale", reason="source")
    times = (1.7e9 + number / 30 + jump * (number > middle + len(wave)) for number in count())
    frames = [replace(frame, time=next(times)) for frame in 3 * wave]
    stream.publish(frames, stage.frames, speed=SPEED, live=live)
    rig.expect(engine.end() == robot.end() == 0, "a process failed")
    last = [each for each in robot.records if each["type"] == "end"][-1]
    is_whole = last["reason"] == "finished" and last["start"] > frames[-len(wave)].time - 0.5
    rig.expect(is_whole, f"the last wave came out as {last}")
    rig.balance(engine)
    rig.balance(robot)
    stage.clear()


def _wall_clock(stage: Stage) -> None:
    clocks = [stage.new_path() for _ in range(3)]
    for clock in clocks:
        clock.touch()
    stage.source(live=True, clock=clocks[0])
    engine = stage.engine("--record", stage.new_path(".mcap"), clock=clocks[1])
    robot = stage.subscriber("heartbeat", clock=clocks[2])
    for clock in clocks:
        for offset in (_YEAR, -_YEAR, 0):
            clock.write_text(str(offset))
            robot.await_record(type="end", reason="finished")
    beats = [each for each in robot.records if each["type"] == "heartbeat"]
    lags = [r["lag"] for beat in beats for s in beat["sources"] for r in s["recognisers"]]
    rig.expect(min(lags) >= 0 and lags[-1] < 1, f"lags from {min(lags)}, and {lags[-1]} at last")
    stage.finish(engine, robot)


def _resolution(stage: Stage) -> None:
    record = stage.new_path(".mcap")
    engine = stage.engine("--model", "pose", "--model", "video", "--view", "--record", record)
    url, wave = engine.page(), list(stream.open_source(stage.poses))
    shapes = (120, 160, 3), (480, 640, 3), (160, 120), (1, 1, 3), (3, 999), (121, 161, 3)

    def frames() -> Iterator[stream.Frame]:
        for number, frame in enumerate(wave):
            shape = shapes[number * len(shapes) // len(wave)]
            yield replace(frame, image=np.random.default_rng(number).integers(0, 256, shape, "u1"))
            if number % 10 == 0:
                with urlopen(f"{url}state?after=0") as answer:
                    json.load(answer)

    stream.publish(frames(), stage.frames, speed=SPEED)
    rig.expect(engine.end() == 0, "".join(engine.errors))
    rig.expect(any(each.get("reason") == "finished" for each in engine.records), "no wave")
    rig.expect({f.image.shape for f in stream.open_source(record)} == set(shapes), "a size is lost")
    rig.balance(engine)


def _camera_outage(stage: Stage, blow: Signals) -> None:
    engine = stage.command("run", "webcam:0", "--json", "--publish", stage.feed, video=stage.video)
    robot = stage.subscriber()
    robot.await_record(type="heartbeat")
    [camera] = engine.children()
    os.kill(camera, blow)
    robot.await_record(type="stale", reason="source")
    if blow == SIGSTOP:
        time.sleep(1.5)
        os.kill(camera, SIGCONT)
    robot.await_record(type="heartbeat")
    os.kill(*engine.children(), SIGSTOP)  # the engine has to end it even so
    rig.expect(engine.end(SIGINT) == 128 + SIGINT and robot.end() == 0, "the wrong exit status")
    stage.clear()


def _port_in_use(stage: Stage, args: tuple[str, ...]) -> None:
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        words = {"FILE": stage.poses, "PORT": port, "ADDRESS": f"tcp://:{port}"}
        process = stage.command(*(words.get(each, each) for each in args), video=stage.video)
        status = process.end()
    said = [line for line in process.errors if line.startswith(("error", "The page"))]
    rig.expect(status == 1 and len(said) == 1 and "another" in said[0], str(process.errors))


def _closed_pipe(stage: Stage, *args: str) -> None:
    head = subprocess.Popen(["head", "-1"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    with head:
        assert head.stdin
        if args:
            engine, robot = stage.command(*args, stdout=head.stdin.fileno()), None
        else:
            engine, robot = stage.engine(stdout=head.stdin.fileno()), stage.subscriber()
            robot.await_record(type="stale", reason="source")
            stage.source(live=True)
        rig.expect(engine.end() == 128 + SIGPIPE, str(engine.errors))
    if robot:
        robot.end()
        rig.balance(robot)
    stage.clear()
