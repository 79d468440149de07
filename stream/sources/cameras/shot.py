"""What a camera or a file gives, before anyone has been looked for in it."""

from collections.abc import Callable, Generator
from typing import NamedTuple

from stream.core.arrays import Bytes
from stream.sources.cameras.depth import DepthMap


class Shot(NamedTuple):
    """`time`, `number` and `captured` are a Frame's. `depth` aligns on demand, which is costly."""

    image: Bytes
    depth: Callable[[], DepthMap] | None = None
    time: float = 0.0
    number: int | None = None
    captured: float | None = None
    blank: bool = False  # stands in for a camera that is lost


Shots = Generator[Shot, None, None]
