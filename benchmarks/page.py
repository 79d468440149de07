"""What the live page costs the engine, and how well `record` finds a gesture in its take.

uv run python -m benchmarks.page [DATASET...]
"""

import json
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np

import stream
from offline_train import load_dataset
from offline_train.teaching.coach import COUNTDOWN, REST
from offline_train.teaching.motion import find_motion
from stream.core.pace import Pace
from stream.core.source import Given
from stream.sources.performer import SHOW, perform
from stream.sources.pose_file import PoseFile
from stream.viewer import Viewer

# Asks as the page does, from a process of its own.
BROWSER = """
import http.client, json, sys, time, urllib.parse
url, version = urllib.parse.urlsplit(input()), 0
connection = http.client.HTTPConnection(url.netloc)
while True:
    connection.request("GET", f"{url.path}state?after={version}")
    version = json.load(connection.getresponse())["version"]
    time.sleep(0.025)
"""
CLEAR = 1.0  # seconds without another label, on each side of a gesture


def cpu_share(model, frames, *, page, browser):
    """The share of a core that the engine's process takes at camera pace."""

    def paced():
        pace = Pace(1.0)
        for frame in frames:
            time.sleep(pace.delay(frame))
            yield frame

    engine, viewers = stream.Engine(model), [Viewer()] if page else []
    if browser:
        client = subprocess.Popen(
            [sys.executable, "-c", BROWSER], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        client.stdin.write(viewers[0].url.encode())
        client.stdin.close()
    began = time.process_time()
    list(stream.run(Given(paced(), "camera", live=True), engine, *viewers))
    if browser:
        client.wait()
    return round((time.process_time() - began) / frames[-1].time, 3)


def page_cost():
    track, model = perform(SHOW, seed=0, duration=8), stream.load_model("pose")
    image = cv2.resize(np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8), (640, 480))
    frames = [replace(f, image=image) for f in PoseFile(track.times, (track,)).frames()]
    list(stream.run(Given(frames), stream.Engine(model)))  # compiles
    return {
        "no page": cpu_share(model, frames, page=False, browser=False),
        "page, no browser": cpu_share(model, frames, page=True, browser=False),
        "page and browser": cpu_share(model, frames, page=True, browser=True),
    }


def overlap(a, b):
    return max(min(a[1], b[1]) - max(a[0], b[0]), 0) / (max(a[1], b[1]) - min(a[0], b[0]))


def tightening(folder):
    """Each labelled gesture that stands clear of others, as if prompted half a second earlier."""
    loose, tight = [], []
    for recording in load_dataset(folder, "train"):
        track = recording.track
        for gesture in recording.intervals:
            others = [each for each in recording.intervals if each is not gesture]
            before = max((o.end for o in others if o.start <= gesture.start), default=-np.inf)
            after = min((o.start for o in others if o.start > gesture.start), default=np.inf)
            if before > gesture.start - CLEAR or after < gesture.end + CLEAR:
                continue
            asked = gesture.start - 0.5
            until = asked + max(3, np.ceil(gesture.end - asked))
            first, last = max(before, asked - COUNTDOWN), min(after, until + REST)
            rows = (track.times >= first) & (track.times < last)
            take = replace(track, times=track.times[rows], joints=track.joints[rows])
            motion, truth = find_motion(take, asked, until), (gesture.start, gesture.end)
            loose.append(overlap((asked, until), truth))
            tight.append(overlap((motion.start, motion.end), truth) if motion else 0)
    if not tight:
        return {"gestures": 0}
    return {
        "gestures": len(tight),
        "found": round(float(np.mean(np.array(tight) > 0)), 2),
        "median IoU of the prompt": round(float(np.median(loose)), 2),
        "median IoU, tightened": round(float(np.median(tight)), 2),
    }


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        print(folder, json.dumps(tightening(folder)))
    print("share of a core", json.dumps(page_cost()))
