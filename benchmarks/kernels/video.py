"""The video detector's kernels, and the work that a call of each does."""

import numpy as np

from benchmarks.kernels.machine import VECTOR, Kernel
from stream.core.jit import WIDTH
from stream.lastdpm import compositions, deformable, distance, feature_map, histograms, trajectories
from stream.lastdpm.coding import Codebook, Mixture, Network
from stream.lastdpm.flow import FlowMeter
from stream.lastdpm.judge import Judge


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
