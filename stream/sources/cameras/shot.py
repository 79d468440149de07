"""What a camera or a file gives, before anyone has been looked for in it."""

from collections.abc import Generator
from typing import NamedTuple

from stream.core.arrays import Bytes
from stream.core.errors import InputError
from stream.core.frame import MAX_PIXELS
from stream.sources.cameras.depth import DepthMap


class Shot(NamedTuple):
    """`time`, `number` and `captured` are a Frame's."""

    image: Bytes
    depth: DepthMap | None = None
    time: float = 0.0
    number: int | None = None
    captured: float | None = None
    blank: bool = False  # stands in for a camera that is lost
    aspect: float = 1.0  # a pixel's width over its height


Shots = Generator[Shot, None, None]


def check_size(source: object, width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{source}: pictures of {width:.0f}x{height:.0f} are over the limit of "
            f"{MAX_PIXELS:,} pixels; scale the video down"
        )
