"""Peers, and the least that a job could cost. The paper's search is in `best400`."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np
import zmq
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from benchmarks.speed.inputs import pictures_of
from benchmarks.speed.timing import best, each, one_core
from offline_train import Recording

FARNEBACK = "Farneback flow at 320x240"

_TRIES = 30


def farneback(video: Path) -> float:
    """Seconds a frame, with the settings of OpenCV's own example."""
    pictures = islice(pictures_of(video), _TRIES)
    small = [cv2.resize(cv2.cvtColor(p, cv2.COLOR_BGR2GRAY), (320, 240)) for p in pictures]
    settings = 0.5, 3, 15, 3, 5, 1.2, 0
    spans = each(lambda pair: cv2.calcOpticalFlowFarneback(*pair, None, *settings), pairwise(small))
    return float(np.median(spans))


def pose_network() -> float:
    """Seconds for the maker's landmark file as it comes, on a crop that is already there."""
    from ai_edge_litert.interpreter import Interpreter

    from stream.sources.blazepose.weights import LANDMARKS, read_weights

    network = Interpreter(model_content=read_weights(LANDMARKS), num_threads=1)
    network.allocate_tensors()
    network.tensor(network.get_input_details()[0]["index"])()[:] = 0.5
    return float(np.median(each(lambda _: network.invoke(), range(_TRIES))))


def read_table(path: Path) -> np.ndarray:
    return np.loadtxt(path, delimiter=",", skiprows=1)


def bare_socket(message: bytes, count: int) -> float:
    """Seconds to pass `count` messages between two threads, over loopback TCP."""
    with (
        zmq.Context() as context,
        context.socket(zmq.PUSH) as sender,
        context.socket(zmq.PULL) as receiver,
        ThreadPoolExecutor() as pool,
    ):
        receiver.connect(f"tcp://127.0.0.1:{sender.bind_to_random_port('tcp://127.0.0.1')}")

        def send() -> None:
            for _ in range(count):
                sender.send(message)

        def exchange() -> None:
            pool.submit(send)
            for _ in range(count):
                receiver.recv()

        return best(exchange)


def plain_classifier(recordings: Sequence[Recording]) -> float:
    """Seconds to fit scikit-learn's default logistic regression, from a pose to its label."""
    poses, labels = [], []
    for recording in recordings:
        times, joints = recording.track.times, recording.track.joints
        poses.append((joints - np.nanmean(joints, axis=1, keepdims=True)).reshape(len(times), -1))
        labels.append(np.full(len(times), "", object))
        for interval in recording.intervals or ():
            labels[-1][(interval.start <= times) & (times < interval.end)] = interval.label
    features = scale(np.nan_to_num(np.concatenate(poses, dtype=float)))
    with one_core(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return best(LogisticRegression().fit, features, np.concatenate(labels))
