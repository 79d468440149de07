"""HTML and SVG as element trees, so that users' text can never become markup."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

from stream.export.look import colours

Child = Element | str | None
Palette = dict[str, str]


def tag(name: str, *children: Child, **attributes: str | float) -> Element:
    """In an attribute's name `_` stands for `-`, and `class_` for `class`."""
    element = Element(name)
    for key, value in attributes.items():
        text = value if isinstance(value, str) else f"{round(float(value), 1):g}"
        element.set(key.rstrip("_").replace("_", "-"), text)
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element


def svg(width: float, height: float, about: str, *children: Child) -> Element:
    return tag("svg", *children, viewBox=f"0 0 {width:g} {height:g}", role="img", aria_label=about)


def polyline(points: Iterable[Sequence[float]], *children: Child, **style: str | float) -> Element:
    places = dict.fromkeys(f"{x:.1f},{y:.1f}" for x, y in points)
    return tag("polyline", *children, points=" ".join(places), **style)


def section(title: str, about: str, *children: Child) -> Element | None:
    """None where there is nothing to show."""
    if all(child is None for child in children):
        return None
    heading = tag("h2", title), tag("p", about, class_="about")
    return tag("section", *heading, *children, id=title.lower().replace(" ", "-"))


def side_by_side(*children: Element | None) -> Element | None:
    return tag("div", *children, class_="pair") if any(c is not None for c in children) else None


def folded(shown: int, noun: str, items: Sequence[Element], style: str) -> list[Element]:
    """The first items, then the others behind a click."""
    parts = [tag("div", *items[:shown], class_=style)]
    if rest := items[shown:]:
        summary = tag("summary", f"{len(rest)} more {noun}")
        parts.append(tag("details", summary, tag("div", *rest, class_=style)))
    return parts


def palette_of(labels: Iterable[str]) -> Palette:
    return {label: f"#{bytes(rgb).hex()}" for label, rgb in colours(labels, 0.66).items()}


def chip(label: str, palette: Palette) -> Element:
    return tag("span", tag("i", style=f"background:{palette[label]}"), label, class_="chip")
