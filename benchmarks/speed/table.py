"""Figures, and the Markdown tables that they stand in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from benchmarks.speed.commands import Usage

PYTHON, COMMAND, BUS, PAGE = "Python", "command", "bus", "page"


class Figure(NamedTuple):
    value: float
    text: str
    quantity: Literal["time", "speed"]


def rounded(value: float) -> str:
    """To three significant digits, with no exponent."""
    return f"{float(f'{value:.3g}'):,.10g}"


def duration(seconds: float) -> Figure:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return Figure(seconds, f"{rounded(seconds * scale)} {unit}", "time")


def per_frame(seconds: float) -> Figure:
    return Figure(seconds, f"{duration(seconds).text} a frame", "time")


def speed(value: float, unit: str = "frames/s") -> Figure:
    return Figure(value, f"{rounded(value)} {unit}", "speed")


@dataclass(frozen=True)
class Comparison:
    """A feature on one input, and the `figure` of its `baseline` there."""

    feature: str
    input: str
    baseline: str
    figure: Figure

    def row(self, interface: str, figure: Figure, note: str = "") -> "Row":
        return Row(self, interface, figure, note)


@dataclass(frozen=True)
class Row:
    heading: ClassVar = "feature", "interface", "input", "figure", "baseline", "ratio"
    against: Comparison
    interface: str
    figure: Figure
    note: str

    def cells(self) -> tuple[str, ...]:
        against, figure = self.against, self.figure
        return (
            against.feature,
            self.interface,
            against.input,
            f"{figure.text}; {self.note}" if self.note else figure.text,
            f"{against.baseline}: {against.figure.text}",
            f"{rounded(figure.value / against.figure.value)}x the {figure.quantity}",
        )


@dataclass(frozen=True)
class Growth:
    """What a job costs at the `usual` size, and with one thing `tenfold`."""

    heading: ClassVar = "job", "ten times the", "time", "ratio", "peak memory", "ratio"
    job: str
    what: str
    usual: Usage
    tenfold: Usage

    def cells(self) -> tuple[str, ...]:
        usual, tenfold = self.usual, self.tenfold
        return (
            self.job,
            self.what,
            f"{duration(usual.seconds).text} to {duration(tenfold.seconds).text}",
            f"{rounded(tenfold.seconds / usual.seconds)}x",
            f"{usual.megabytes} to {tenfold.megabytes} MB",
            f"{rounded(tenfold.megabytes / usual.megabytes)}x",
        )


def markdown(rows: Sequence[Row | Growth]) -> Iterator[str]:
    """A table for each kind of row."""
    for kind in (Row, Growth):
        if body := [row.cells() for row in rows if isinstance(row, kind)]:
            lines = kind.heading, ["---"] * len(kind.heading), *body
            yield "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
