"""What the engine reports. Times are seconds on the source's own clock."""

from dataclasses import MISSING, dataclass, field, fields
from typing import Any, ClassVar, Literal

# The engine never gives "feed_lost": a subscriber does, in place of an end that it missed.
Reason = Literal["finished", "person_lost", "stream_ended", "cancelled", "feed_lost"]


@dataclass(frozen=True, slots=True, kw_only=True)
class _Event:
    type: ClassVar[str]
    source: str
    model: str
    time: float  # of the newest frame seen when the event was sent
    score: float  # the probability that the event is right
    captured: float | None = None  # the Unix time at which a live source got that frame

    def to_dict(self) -> dict[str, Any]:
        """The event as `run --json` prints it and the bus carries it."""
        known = (f for f in fields(self) if f.default is MISSING or getattr(self, f.name))
        return {"type": self.type} | {f.name: getattr(self, f.name) for f in known}


@dataclass(frozen=True, slots=True, kw_only=True)
class _ActionEvent(_Event):
    id: int
    person: int
    label: str
    parts: tuple[str, ...]
    start: float
    # With depth: x, y, z in metres of each part's wrist or ankle at `time`, or None if unseen.
    positions: tuple[tuple[float, ...] | None, ...] | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Start(_ActionEvent):
    """An action is under way. Exactly one `End` with the same `id` and `label` follows."""

    type: ClassVar[str] = "start"


@dataclass(frozen=True, slots=True, kw_only=True)
class End(_ActionEvent):
    """An action is over. It may refine the `start` and `parts` of its `Start`."""

    type: ClassVar[str] = "end"
    end: float
    reason: Reason


@dataclass(frozen=True, slots=True, kw_only=True)
class Activity(_Event):
    """What a person's recent actions add up to has changed; `label` is None when nothing fits."""

    type: ClassVar[str] = "activity"
    person: int
    label: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class _TubeEvent(_Event):
    id: int
    label: str
    start: float
    end: float
    boxes: tuple[tuple[int, ...], ...]  # the source's frame number, then x, y, w, h in its pixels


@dataclass(frozen=True, slots=True, kw_only=True)
class Tube(_TubeEvent):
    """An action is under way in the picture. Exactly one `Detection` with its `id` follows.

    `boxes` holds the newest box alone, and `part_boxes` the x, y, w, h of the parts within it.
    """

    type: ClassVar[str] = "tube"
    part_boxes: tuple[tuple[int, ...], ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Detection(_TubeEvent):
    """An action in the picture is over. It has a box for every frame that it lasted."""

    type: ClassVar[str] = "detection"


Event = Start | End | Activity | Tube | Detection
