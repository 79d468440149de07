"""Matrix products for kernels.

The networks' matrices fit in the cache, where the packing that BLAS does is wasted, and a kernel
that calls no numpy can run for long without the interpreter's lock.
"""

import numpy as np

from stream.core.arrays import Floats
from stream.core.jit import WIDTH, kernel, load, spread, store


@kernel
def multiply(a: Floats, b: Floats, out: Floats) -> None:
    """out (M, N) = a (M, K) @ b[:K], where M is at least 6 and N a whole number of vectors."""
    for column in range(0, out.shape[1], WIDTH):
        # Six sums are what fits in the registers of AVX2. The last six may overlap those before.
        for wanted in range(0, len(out), 6):
            i = np.int64(min(wanted, len(out) - 6))
            a0, a1, a2, a3, a4, a5 = a[i], a[i + 1], a[i + 2], a[i + 3], a[i + 4], a[i + 5]
            s0 = s1 = s2 = s3 = s4 = s5 = spread(0)
            for k in range(a.shape[1]):
                x = load(b, (k, column))
                s0, s1, s2 = s0 + spread(a0[k]) * x, s1 + spread(a1[k]) * x, s2 + spread(a2[k]) * x
                s3, s4, s5 = s3 + spread(a3[k]) * x, s4 + spread(a4[k]) * x, s5 + spread(a5[k]) * x
            for row, total in enumerate((s0, s1, s2, s3, s4, s5)):
                store(out, (i + row, column), total)


@kernel
def transposed(matrix: Floats) -> Floats:
    """A copy, made a cache line at a time. The rows must be a multiple of 16."""
    out = np.empty(matrix.shape[::-1], np.float32)
    for first in range(0, len(matrix), WIDTH):
        for column in range(matrix.shape[1]):
            for row in range(first, first + WIDTH):
                out[column, np.uint64(row)] = matrix[np.uint64(row), column]
    return out
