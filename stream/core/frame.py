"""What a source delivers."""

from dataclasses import dataclass, field
from typing import NamedTuple

from stream.core.arrays import Bytes
from stream.core.skeleton import Skeleton

MAX_PIXELS = 4096 * 4096  # in a picture from a file or the bus
MAX_PEOPLE = 1000  # in a frame from either


@dataclass(frozen=True, slots=True)
class Frame:
    """Everyone in view at `time`, in seconds on the source's own clock. Nobody is a frame too.

    `image` is the upright picture: (height, width, 3) in BGR order, or (height, width) in grey.
    `number` is the source's own count from 0, which includes dropped frames; without it, frames
    are counted as they come. `captured` is the Unix time at which a live source got the frame.
    """

    time: float
    skeletons: tuple[Skeleton, ...] = ()
    image: Bytes | None = field(default=None, compare=False, repr=False)
    number: int | None = None
    captured: float | None = None


class Needs(NamedTuple):
    """What a consumer reads of a frame, so that a source can spare itself the rest."""

    poses: bool = True
    pictures: bool = True
