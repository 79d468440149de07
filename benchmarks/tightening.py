"""How well `record` finds a gesture in its take.

uv run python -m benchmarks.tightening DATASET...
"""

import json
import sys
from dataclasses import replace

import numpy as np

from offline_train import load_dataset
from offline_train.scores import overlap
from offline_train.teaching.coach import COUNTDOWN, REST
from offline_train.teaching.motion import find_motion

CLEAR = 1.0  # seconds without another label, on each side of a gesture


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
            loose.append(overlap(asked, until, *truth))
            tight.append(overlap(motion.start, motion.end, *truth) if motion else 0)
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
