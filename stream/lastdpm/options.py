"""How a model turns video into trajectories. `configs/default.toml` explains each field."""

from dataclasses import dataclass
from typing import Literal

MAX_LEVELS, MAX_PARTS = 8, 8
_MOST_POINTS = 20_000  # on the finest grid, in a picture or in a slice; the defaults have 3,072


@dataclass(frozen=True, slots=True)
class Optics:
    rate: float
    pixels: int
    flow: Literal["dis", "farneback"]
    flow_shrink: Literal[1, 2]
    compensate: bool

    def __post_init__(self) -> None:
        _check_ranges(self, rate=(5, 60), pixels=(10_000, 1_000_000), flow_shrink=(1, 2))


@dataclass(frozen=True, slots=True)
class Sampling:
    length: int
    stride: float
    scales: int
    turns: int
    min_motion: float
    slice_steps: int

    def __post_init__(self) -> None:
        _check_ranges(self, length=(3, 30), stride=(2, 32), scales=(1, 8), turns=(1, 30))
        _check_ranges(self, min_motion=(0.01, 20), slice_steps=(1, self.length))


def check_density(optics: Optics, sampling: Sampling) -> None:
    """Each may be in range, and the two together still ask for gigabytes a slice."""
    points = optics.pixels / sampling.stride**2 * max(sampling.slice_steps / sampling.turns, 1)
    if points > _MOST_POINTS:
        raise ValueError(
            f"a slice would follow {points:,.0f} points at the finest scale, and the limit is "
            f"{_MOST_POINTS:,}; raise stride or turns, or lower pixels"
        )


def _check_ranges(options: object, **ranges: tuple[float, float]) -> None:
    for name, (low, high) in ranges.items():
        if not low <= getattr(options, name) <= high:
            raise ValueError(f"{name} must be from {low} to {high}")
