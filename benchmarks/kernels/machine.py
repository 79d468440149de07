"""What one core can do, and which instructions a kernel asks of it."""

import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from stream.core.jit import WIDTH, kernel, load, spread, store

VECTOR = 4 * WIDTH  # bytes
PACKED = re.compile(r"\bv?(?:fn?m(?:add|sub)\d*|add|sub|mul|max|min|sqrt)ps\b|\bf\w+\s+v\d+\.4s")


class Kernel(NamedTuple):
    owner: Any
    name: str
    unit: str = ""  # flop or byte
    work: Callable[..., float] = lambda *_: 0  # from the arguments of one call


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
