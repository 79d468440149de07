"""A LiteRT network that looks at a square of a picture, and computes only what is asked of it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from threading import Lock

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from stream.core.arrays import Bytes, Doubles, Floats
from stream.sources.blazepose.pruning import pruned

_stderr_lock = Lock()


class Network:
    """Runs on one thread. Its input is RGB from `black` to 1."""

    def __init__(self, weights: bytes, outputs: tuple[str, ...], *, black: float) -> None:
        self._model = Interpreter(model_content=pruned(weights, outputs), num_threads=1)
        with _hushed():
            self._model.allocate_tensors()
        (entry,) = self._model.get_input_details()
        exits = {each["name"]: each["index"] for each in self._model.get_output_details()}
        self._side = int(entry["shape"][1])
        self._input = self._model.tensor(entry["index"])
        self._outputs = [exits[name] for name in outputs]
        self._levels = np.linspace(black, 1, 256, dtype=np.float32)

    def __call__(self, image: Bytes, square: Doubles) -> list[Floats]:
        """The outputs for a BGR or grey `image`. `square` (2, 3) maps the unit square into it."""
        crop = cropped(image, square, self._side)
        rgb = cv2.cvtColor(crop, cv2.COLOR_BGR2RGB if crop.ndim == 3 else cv2.COLOR_GRAY2RGB)
        cv2.LUT(rgb, self._levels, self._input()[0])  # invoke() refuses while a view is held
        self._model.invoke()
        return [self._model.get_tensor(index)[0] for index in self._outputs]


def cropped(image: Bytes, square: Doubles, side: int) -> Bytes:
    """The part of `image` into which `square` (2, 3) maps the unit square, `side` pixels wide."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(image, square / (side, side, 1), (side, side), flags=flags))


@contextmanager
def _hushed() -> Iterator[None]:
    """LiteRT announces XNNPACK on stderr, and Python has no switch for that. Errors are raised."""
    if sys.__stderr__ is None:
        yield
        return
    with _stderr_lock, FileIO(os.devnull, "w") as nowhere, FileIO(os.dup(2), "w") as stderr:
        try:
            os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
