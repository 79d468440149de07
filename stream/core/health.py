"""How a source and its recognisers are keeping up."""

from dataclasses import dataclass
from typing import Literal

State = Literal["starting", "running", "silent", "stuck", "ended"]


@dataclass(frozen=True, slots=True, kw_only=True)
class RecogniserHealth:
    name: str  # pose or video, and pose2 for a second of its kind
    rate: float  # frames a second
    lag: float  # seconds from a frame's capture, or else its arrival, to the result
    dropped: int  # frames that it was too slow for


@dataclass(frozen=True, slots=True, kw_only=True)
class Health:
    source: str
    state: State
    rate: float
    dropped: int  # frames that never reached the engine
    skipped: int  # messages that could not be read
    recognisers: tuple[RecogniserHealth, ...]
