"""What a source delivers."""

from dataclasses import dataclass

from stream.core.skeleton import Skeleton


@dataclass(frozen=True, slots=True)
class Frame:
    """Everyone in view at `time`, in seconds on the source's own clock. Nobody is a frame too."""

    time: float
    skeletons: tuple[Skeleton, ...] = ()
