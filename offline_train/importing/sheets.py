"""The intervals that an annotation tool has for one recording, and the choice among them."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from stream.core.errors import InputError
from stream.core.skeleton import PARTS
from stream.sources.pose_rows import MAX_TIME

MAX_SPANS = 1_000_000  # in one file
MAX_LABEL = 1000  # characters

_CONTROL = re.compile("[\0-\x08\x0e-\x1b\x7f]")

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Span:
    """An interval in seconds, and the `place` where a message can point to it."""

    label: str
    start: float
    end: float
    place: str
    person: int | None = None
    parts: tuple[str, ...] = ()

    def later(self, seconds: float) -> "Span":
        return replace(self, start=self.start + seconds, end=self.end + seconds)


@dataclass(frozen=True, slots=True, eq=False)
class Sheet:
    """`media` has the names that the recording goes by, each with its own time at the sheet's 0.

    A tier is whatever the tool keeps apart, and `tier_word` its word for one. `pieces` are files
    that were annotated as one, where the export does not say at what time each begins.
    """

    path: Path
    media: Mapping[str, float]
    tiers: dict[str, list[Span]]
    tier_word: str = "tier"
    pieces: tuple[str, ...] = ()
    on_pose_clock: bool = False

    def file_name(self) -> str:
        """That of the first of `media`, less its folders."""
        return PureWindowsPath(next(iter(self.media))).name

    def offset(self) -> float:
        return next(iter(self.media.values()))

    def spans(self, choices: Sequence[str]) -> list[Span]:
        """The intervals on the tiers that `--tier` chose, or on the only one that has any."""
        filled = [name for name, spans in self.tiers.items() if spans]
        chosen = [tier for choice in choices if (tier := self._tier(choice)) is not None]
        if choices and filled and not chosen:
            raise InputError(
                f"{self.path}: {self.file_name()!r} has no {self.tier_word} {listed(choices)}; "
                f"choose from {listed(filled)} with --tier"
            )
        if not choices and len(filled) > 1:
            raise InputError(
                f"{self.path}: has {len(filled)} {self.tier_word}s ({listed(filled)}); say which "
                "hold the actions with --tier NAME, once for each"
            )
        spans = [span for tier in chosen or self.tiers.values() for span in tier]
        if not all(abs(offset) < MAX_TIME for offset in self.media.values()):
            raise InputError(f"{self.path}: its time offset is no time; correct or delete it")
        for span in spans:
            if len(span.label) > MAX_LABEL or _CONTROL.search(span.label):
                raise InputError(
                    f"{span.place}: {span.label[:40]!r} is no label; give up to {MAX_LABEL:,} "
                    "printable characters"
                )
            if not -MAX_TIME < span.start <= span.end < MAX_TIME:
                raise InputError(
                    f"{span.place}: {span.label!r} has no time, or ends before it starts; correct "
                    "or delete it"
                )
        kept = [span for span in spans if span.label and span.end - span.start > 1e-5]
        if dropped := len(spans) - len(kept):
            log.warning("%s: left out for having no duration or no text: %d", self.path, dropped)
        return sorted(kept, key=lambda span: (span.start, span.end))

    def offers(self, choice: str) -> bool:
        return choice in self.tiers or choice.rpartition("=")[0] in self.tiers.keys() - {""}

    def _tier(self, choice: str) -> list[Span] | None:
        """The spans of `NAME`, or of `NAME=1+left_arm`, which says whose and which limbs'."""
        if choice in self.tiers or not self.offers(choice):
            return self.tiers.get(choice)
        name, _, owner = choice.rpartition("=")
        words = set(owner.split("+"))
        people = [int(word) for word in words if word.isdecimal() and len(word) < 16]
        parts = tuple(part for part in PARTS if part in words)
        if len(people) > 1 or len(people) + len(parts) < len(words):
            raise InputError(
                f"--tier {choice}: after the =, join one person's number and any of "
                f"{', '.join(PARTS)} by +"
            )
        person = people[0] if people else None
        return [replace(span, person=person, parts=parts) for span in self.tiers[name]]


def check_span_count(path: Path, count: int) -> None:
    """For a format in which a few words can stand for many intervals."""
    if count > MAX_SPANS:
        raise InputError(f"{path}: over the limit of {MAX_SPANS:,} intervals; export it in parts")


def listed(names: Iterable[object]) -> str:
    """A few names for a message, with nothing in them that a terminal would obey."""
    names = list(names)
    shown = ", ".join(repr(str(name)[:200]) for name in names[:12])
    return shown + (f" and {len(names) - 12} more" if len(names) > 12 else "")
