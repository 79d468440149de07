"""A whole live set-up: sources, models and outputs."""

from dataclasses import dataclass
from pathlib import Path

from stream.cli.options import MODEL
from stream.core.defaults import LAG, MIN_SCORE


@dataclass(frozen=True, kw_only=True)
class SourceSetup:
    source: str
    mirrored: bool = False
    key: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Setup:
    """Each field is the option of `run` with the same name."""

    sources: tuple[SourceSetup, ...] = ()
    models: tuple[str, ...] = (MODEL,)
    lag: float = LAG
    window: float | None = None
    min_score: float = MIN_SCORE
    speed: float | None = None
    start: float = 0.0
    loop: bool = False
    publish: str | None = None
    publish_key: Path | None = None
    record: Path | None = None
    pictures: bool = False
