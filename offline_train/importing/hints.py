"""What the user says where a file does not."""

import math
from dataclasses import dataclass
from pathlib import Path

from stream.core.errors import InputError

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ticks": 1e-7, "ns": 1e-9}
METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3}


@dataclass(frozen=True, slots=True)
class Hints:
    """Each field is the option of that name. `size` is the picture's width and height."""

    format: str | None = None
    fps: float | None = None
    size: tuple[int, int] | None = None
    time_unit: str | None = None
    unit: str | None = None
    mirrored: bool = False
    tiers: tuple[str, ...] = ()
    label_fps: float | None = None

    def __post_init__(self) -> None:
        for option, rate in (("--fps", self.fps), ("--label-fps", self.label_fps)):
            if rate is not None and not 1 < rate < math.inf:
                raise InputError(f"{option} must be above 1, not {rate:g}; give frames a second")
        if self.size and min(self.size) <= 0:
            raise InputError("--size must be above 0; give the picture's pixels, like 1280x720")
        for option, unit, known in (
            ("--time-unit", self.time_unit, SECONDS),
            ("--unit", self.unit, METRES),
        ):
            if unit is not None and unit not in known:
                raise InputError(f"{option} {unit} is unknown; choose from {', '.join(known)}")

    def frame_rate(self, path: Path) -> float:
        if self.fps is None:
            raise InputError(
                f"{path}: has frames but no times; give the video's frame rate, like --fps 30"
            )
        return self.fps
