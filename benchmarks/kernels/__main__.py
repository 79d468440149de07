"""Plays the files through a model with a stopwatch around each kernel, and prints a table."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import cv2

import stream
from benchmarks.kernels import pose, video
from benchmarks.kernels.machine import Kernel, instructions, limits
from stream.core.frame import Needs


def frames_of(file: str, needs: Needs) -> list[stream.Frame]:
    frames = stream.open_source(file, needs)
    return [
        each if each.image is None else replace(each, image=cv2.resize(each.image, (640, 480)))
        for each in frames
    ]


def main(name: str, files: Sequence[str]) -> None:
    engine, frames = stream.Engine(model := stream.load_model(name)), 0
    seconds, work = Counter[Any](), Counter[Kernel]()

    def timed(each: Kernel) -> Callable[..., Any]:
        function = getattr(each.owner, each.name)

        def call(*arguments: Any) -> Any:
            began = time.thread_time()
            result = function(*arguments)
            ended = time.thread_time()
            seconds[each] += ended - began
            work[each] += float(each.work(*arguments))
            seconds["all"] -= time.thread_time() - ended
            return result

        return call

    with ExitStack() as stack:
        for each in {"pose": pose, "video": video}[model.kind].KERNELS:
            stack.enter_context(patch.object(each.owner, each.name, timed(each)))
        for file in files:
            clip = frames_of(file, engine.needs)
            began = time.thread_time()
            for frame in clip:
                engine.push(frame)
            engine.finish()
            seconds["all"] += time.thread_time() - began
            frames += len(clip)

    most, total = limits(), seconds.pop("all")
    print(f"{frames} frames at {1000 * total / frames:.3g} ms; one core does", end=" ")
    print(f"{most['flop'] / 1e9:.0f} Gflop/s and copies at {most['byte'] / 1e9:.0f} GB/s")
    for each, spent in seconds.most_common():
        rate = work[each] / spent
        near = f"{rate / 1e9:6.1f} G{each.unit}/s {rate / most[each.unit]:4.0%}" if rate else ""
        label = f"{each.owner.__name__.rpartition('.')[2]}.{each.name}"
        code = instructions(getattr(each.owner, each.name))
        print(f"{label:28}{spent / total:6.1%} {near:22}{code}")
    print(f"{'the rest':28}{1 - seconds.total() / total:6.1%}")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    main(sys.argv[1], sys.argv[2:])
