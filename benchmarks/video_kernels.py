"""Where the video detector's time goes, and how near each kernel comes to what one core can do.

uv run python -m benchmarks.video_kernels MODEL VIDEO...

The videos are played at 640x480. Times are the thread's own, so other programs matter little.
"""

import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple
from unittest.mock import patch

import cv2
import numba
import numpy as np

import stream
from stream.core.jit import WIDTH, kernel, load, spread, store
from stream.lastdpm import compositions, deformable, distance, feature_map, histograms, trajectories
from stream.lastdpm.coding import Codebook, Mixture, Network
from stream.lastdpm.flow import FlowMeter
from stream.lastdpm.judge import Judge
from stream.sources.video_file import read_video

VECTOR = 4 * WIDTH  # bytes
PACKED = re.compile(r"\bv?(?:fn?m(?:add|sub)\d*|add|sub|mul|max|min|sqrt)ps\b|\bf\w+\s+v\d+\.4s")


class Kernel(NamedTuple):
    owner: Any
    name: str
    unit: str = ""  # flop or byte
    work: Callable[..., float] = lambda *_: 0  # from the arguments of one call


def root_flops(blocks, rows, columns, root):
    offsets = np.arange(-feature_map.ROOT, feature_map.ROOT, 2)
    filled = blocks[rows[:, None, None] + offsets[:, None], columns[:, None, None] + offsets, 0] > 0
    return 4 * filled.sum() * root[0, 0, 0].size


def part_flops(newest, previous, parts):
    return 2 * (newest[..., 0] + previous[..., 0] > 0).sum() * parts.size


def transform_flops(best, scores, ageing, costs, reach, places):
    return 6 * best.size * (2 * reach + 1) ** 2


KERNELS = [
    Kernel(FlowMeter, "_flow"),
    Kernel(FlowMeter, "_shrink", "byte", lambda _, image: image.nbytes),
    Kernel(histograms, "_integrate", "flop", lambda xs, *_: 9 * WIDTH * xs.size),
    Kernel(trajectories, "_advance"),
    # For 4 channels and 4 quadrants: four corners and a sum are read, and the sum is written.
    Kernel(trajectories, "_describe", "byte", lambda _, at, *__: 16 * 6 * VECTOR * len(at)),
    Kernel(trajectories, "_root_shares", "byte", lambda sums: sums.nbytes),
    Kernel(Codebook, "reduce", "flop", lambda book, of: 2 * len(of.scales) * book.basis.size),
    Kernel(Network, "__call__", "flop", lambda net, x: 2 * len(x) * sum(w.size for w in net)),
    Kernel(Mixture, "statistics", "flop", lambda of, x, *_: 8 * len(x) * of.means.size),
    Kernel(compositions, "_match"),
    Kernel(feature_map, "_pool", "byte", lambda _, codes, at, *__: 12 * codes.nbytes * len(at)),
    Kernel(deformable, "_root_responses", "flop", root_flops),
    Kernel(deformable, "_part_responses", "flop", part_flops),
    Kernel(distance, "_keep_better", "flop", transform_flops),
    Kernel(Judge, "__call__", "byte", lambda judge, _: sum(each.nbytes for each in judge)),
]


@kernel
def multiply_add(values, rounds):
    """Eight sums, so that none waits for another."""
    x = load(values, (0,))
    a, b, c, d = spread(1), spread(2), spread(3), spread(4)
    e, f, g, h = spread(5), spread(6), spread(7), spread(8)
    for _ in range(rounds):
        a, b, c, d = a * x + x, b * x + x, c * x + x, d * x + x
        e, f, g, h = e * x + x, f * x + x, g * x + x, h * x + x
    store(values, (WIDTH,), a + b + c + d + e + f + g + h)


def least_time(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        began = time.thread_time()
        work()
        times.append(time.thread_time() - began)
    return min(times)


def limits() -> dict[str, float]:
    """Flops a second, and bytes read plus written in copying 4 MB, about one step's data."""
    values, rounds = np.full(2 * WIDTH, 0.5, np.float32), 2_000_000
    source, copy = np.ones((2, 4 << 20), np.uint8)
    return {
        "flop": 8 * 2 * WIDTH * rounds / least_time(lambda: multiply_add(values, rounds), 10),
        "byte": 2 * source.nbytes / least_time(lambda: np.copyto(copy, source), 50),
    }


def instructions(function: Any) -> str:
    """Code from the cache cannot be inspected, so the kernel is compiled again."""
    if not hasattr(function, "py_func"):
        return "library"
    fresh = numba.njit(function.signatures, error_model="numpy")(function.py_func)
    return f"{len(PACKED.findall(fresh.inspect_asm(fresh.signatures[0])))} vector"


def main(model: str, videos: Sequence[str]) -> None:
    engine, frames = stream.Engine(stream.load_model(model)), 0
    seconds, work = Counter[Any](), Counter[Kernel]()

    def timed(each: Kernel) -> Callable[..., Any]:
        function = getattr(each.owner, each.name)

        def call(*arguments: Any) -> Any:
            began = time.thread_time()
            result = function(*arguments)
            ended = time.thread_time()
            seconds[each] += ended - began
            work[each] += each.work(*arguments)
            seconds["all"] -= time.thread_time() - ended
            return result

        return call

    with ExitStack() as stack:
        for each in KERNELS:
            stack.enter_context(patch.object(each.owner, each.name, timed(each)))
        for video in videos:
            clip = [replace(f, image=cv2.resize(f.image, (640, 480))) for f in read_video(video)]
            began = time.thread_time()
            for frame in clip:
                engine.push(frame)
            engine.finish()
            seconds["all"] += time.thread_time() - began
            frames += len(clip)

    most, total = limits(), seconds.pop("all")
    print(f"{frames} frames at {1000 * total / frames:.2f} ms; one core does", end=" ")
    print(f"{most['flop'] / 1e9:.0f} Gflop/s and copies at {most['byte'] / 1e9:.0f} GB/s")
    for each, spent in seconds.most_common():
        rate = work[each] / spent
        near = f"{rate / 1e9:6.1f} G{each.unit}/s {rate / most[each.unit]:4.0%}" if rate else ""
        name = f"{each.owner.__name__.rpartition('.')[2]}.{each.name}"
        code = instructions(getattr(each.owner, each.name))
        print(f"{name:28}{spent / total:6.1%} {near:22}{code}")
    print(f"{'the rest':28}{1 - seconds.total() / total:6.1%}")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    main(sys.argv[1], sys.argv[2:])
