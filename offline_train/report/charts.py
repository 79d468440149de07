"""Line charts, and tables with bars or shading."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from offline_train.outcomes import Confusions
from offline_train.report.markup import Child, polyline, svg, tag

BLUE, ORANGE, GREEN = "#2563eb", "#ea7317", "#0f9d76"
_WIDTH, _HEIGHT = 500, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 472, 10, 256


class Axis(NamedTuple):
    title: str
    ticks: Mapping[float, str]  # the first and the last are its ends

    @classmethod
    def up_to(cls, title: str, most: float, least: float = 0.0) -> "Axis":
        step = round_step(max(most - least, 1e-3) / 6)
        first, last = math.floor(least / step), math.ceil(most / step - 1e-9)
        ticks = (step * index for index in range(first, max(last, first + 1) + 1))
        return cls(title, {tick: f"{tick:g}" for tick in ticks})

    def place(self, value: float, first: float, last: float) -> float:
        low, high = min(self.ticks), max(self.ticks)
        return first + (last - first) * (value - low) / (high - low)


class Line(NamedTuple):
    name: str
    points: Sequence[tuple[float, float]]
    colour: str = BLUE
    faint: bool = False  # one of many: named on hover alone
    dots: bool = False


def round_step(least: float) -> float:
    """The smallest of ..., 0.5, 1, 2, 5, 10, ... that is no less."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def line_chart(title: str, x: Axis, y: Axis, lines: Sequence[Line]) -> Element:
    parts = [
        tag("text", x.title, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 6, class_="middle"),
        tag("text", y.title, x=-_BOTTOM / 2, y=12, class_="middle", transform="rotate(-90)"),
    ]
    for value, text in x.ticks.items():
        at = x.place(value, _LEFT, _RIGHT)
        parts.append(polyline([(at, _TOP), (at, _BOTTOM)], class_="grid"))
        parts.append(tag("text", text, x=at, y=_BOTTOM + 17, class_="middle"))
    for value, text in y.ticks.items():
        at = y.place(value, _BOTTOM, _TOP)
        parts.append(polyline([(_LEFT, at), (_RIGHT, at)], class_="grid"))
        parts.append(tag("text", text, x=_LEFT - 7, y=at + 4, class_="end"))
    keys = []
    for line in lines:
        places = [(x.place(a, _LEFT, _RIGHT), y.place(b, _BOTTOM, _TOP)) for a, b in line.points]
        style = "faint" if line.faint else "curve"
        parts.append(polyline(places, tag("title", line.name), stroke=line.colour, class_=style))
        for (cx, cy), (_, value) in zip(places if line.dots else (), line.points, strict=False):
            hint = tag("title", f"{line.name}: {value:.3f}")
            parts.append(tag("circle", hint, cx=cx, cy=cy, r=4, fill=line.colour))
        if not line.faint:
            swatch = tag("i", style=f"background:{line.colour}")
            keys.append(tag("span", swatch, line.name, class_="chip"))
    drawing = svg(_WIDTH, _HEIGHT, title, *parts)
    return tag("figure", tag("h3", title), drawing, tag("figcaption", *keys), class_="chart")


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[Child | float]]) -> Element:
    """An integer is a count, and any other number a share, which gets a bar."""

    def cell(value: Child | float) -> Element:
        if isinstance(value, float):
            return tag("td", tag("span", f"{value:.2f}", class_="bar", style=f"--to:{value:.0%}"))
        if isinstance(value, int) or value is None:
            return tag("td", "\N{EN DASH}" if value is None else str(value))
        return tag("th", value, scope="row")

    head = tag("thead", tag("tr", *(tag("th", name, scope="col") for name in header)))
    body = tag("tbody", *(tag("tr", *map(cell, row)) for row in rows))
    return tag("figure", tag("h3", title), tag("table", head, body, class_="scores"))


def matrix(title: str, confusions: Confusions, nothing: str) -> Element | None:
    """A row for each label, shaded by its shares. `nothing` names the row and column of None."""
    if not confusions:
        return None
    labels: list[str | None] = [*sorted({name for pair in confusions for name in pair if name})]
    columns = labels + [None] * any(found is None for _, found in confusions)

    def heading(label: str | None, scope: str) -> Element:
        name = tag("span", label, title=label) if label else tag("em", nothing)
        return tag("th", name, scope=scope)

    rows = []
    for true in [*labels, None]:
        counts = [confusions[true, found] for found in columns]
        cells = []
        for found, count in zip(columns, counts, strict=True):
            share = count / sum(counts) if count else 0
            kind = ("right" if found == true else "wrong") + " strong" * (share > 0.55)
            hint = f"{true or nothing}, found as {found or nothing}"
            shaded = {"class_": kind, "style": f"--share:{0.12 + 0.88 * share:.2f}", "title": hint}
            cells.append(tag("td", str(count), **shaded) if count else tag("td"))
        if any(counts):
            rows.append(tag("tr", heading(true, "row"), *cells))
    head = tag("thead", tag("tr", tag("td"), *(heading(label, "col") for label in columns)))
    return tag("figure", tag("h3", title), tag("table", head, tag("tbody", *rows), class_="matrix"))
