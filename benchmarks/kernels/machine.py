"""What one core can do, and which instructions a kernel asks of it."""

import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from stream.core.jit import WIDTH

VECTOR = 4 * WIDTH  # bytes
PACKED = re.compile(r"\bv?(?:fn?m(?:add|sub)\d*|add|sub|mul|max|min|sqrt)ps\b|\bf\w+\s+v\d+\.4s")


class Kernel(NamedTuple):
    owner: Any
    name: str
    unit: str = ""  # flop or byte
    work: Callable[..., float] = lambda *_: 0  # from the arguments of one call


def least_time(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        began = time.thread_time()
        work()
        times.append(time.thread_time() - began)
    return min(times)


@threadpool_limits.wrap(1)
def limits() -> dict[str, float]:
    """Flops a second in BLAS's matrix product, and bytes read plus written in copying 4 MB."""
    square = np.ones((1024, 1024), np.float32)
    source, copy = np.ones((2, 4 << 20), np.uint8)  # about one step's data
    return {
        "flop": 2 * len(square) ** 3 / least_time(lambda: square @ square, 20),
        "byte": 2 * source.nbytes / least_time(lambda: np.copyto(copy, source), 50),
    }


def instructions(function: Any) -> str:
    """Code from the cache cannot be inspected, so the kernel is compiled again."""
    if not hasattr(function, "py_func"):
        return "library"
    fresh = numba.njit(function.signatures, error_model="numpy")(function.py_func)
    return f"{len(PACKED.findall(fresh.inspect_asm(fresh.signatures[0])))} vector"
