"""What was found over time, beneath what is labelled (the pose paper's Figure 6)."""

import math
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from xml.etree.ElementTree import Element

from offline_train.outcomes import Outcome
from offline_train.recording import Interval
from offline_train.report.charts import round_step
from offline_train.report.markup import Palette, folded, polyline, section, svg, tag
from stream.core.skeleton import PARTS

_SHOWN, _MOST = 6, 200  # recordings
_STRIP_SECONDS, _MOST_STRIPS = 120, 10
_WIDTH, _LEFT, _RIGHT, _LANE = 1060, 122, 1046, 16
_LETTER = 6.2  # its usual width

Row = tuple[str, str, list[Interval]]  # a limb or nothing, labelled or found, and the actions


def timelines(outcomes: Sequence[Outcome], palette: Palette) -> Element | None:
    ranked = sorted(outcomes, key=lambda each: -_mistakes(each))
    about = "The recordings with the most mistakes come first. Point at an action for its times."
    if len(ranked) > _MOST:
        about += f" The best {len(ranked) - _MOST} are left out."
    figures = [_figure(each, palette) for each in ranked[:_MOST]]
    return section("Timelines", about, *folded(_SHOWN, "recordings", figures, "timelines"))


def _mistakes(outcome: Outcome) -> int:
    pairs = outcome.confusions() if outcome.truth is not None else {}
    wrong = sum(times for (true, found), times in pairs.items() if true != found)
    return wrong + (outcome.activity not in (None, outcome.guess))


def _figure(outcome: Outcome, palette: Palette) -> Element:
    seconds = max(outcome.end - outcome.start, 0.1)
    strips = math.ceil(seconds / _STRIP_SECONDS)
    length, wrong = seconds / strips, _mistakes(outcome)
    notes = [f"subject {outcome.subject}"] if outcome.subject else []
    if outcome.activity:
        is_right = outcome.guess == outcome.activity
        verdict = "found" if is_right else f"taken for {outcome.guess or 'no activity'}"
        notes.append(f"activity {outcome.activity} {verdict}")
    notes.append(f"{wrong or 'no'} mistake{'s' * (wrong != 1)}")
    if strips > _MOST_STRIPS:
        notes.append(f"the first {_MOST_STRIPS * length / 60:.0f} minutes are shown")
    rows = list(_rows(outcome))
    starts = (outcome.start + index * length for index in range(min(strips, _MOST_STRIPS)))
    caption = tag("figcaption", tag("b", PurePath(outcome.name).name), " \xb7 ".join(["", *notes]))
    return tag("figure", caption, *(_strip(rows, start, length, palette) for start in starts))


def _rows(outcome: Outcome) -> Iterator[Row]:
    """By limb where the labels name limbs."""
    truth = outcome.truth
    if truth is None:  # the action is somewhere in it
        whole = outcome.start, outcome.end
        truth = (Interval(outcome.activity, *whole),) if outcome.activity else ()
    for limb in PARTS if any(each.parts for each in truth) else ("",):
        for side, actions in (("labelled", truth), ("found", outcome.found)):
            own = [each for each in actions if not (limb and each.parts) or limb in each.parts]
            yield limb.replace("_", " ") if side == "labelled" else "", side, own


def _lanes(actions: list[Interval]) -> list[list[Interval]]:
    """Actions share a lane unless they overlap by more than their boundaries' usual doubt."""
    lanes: list[list[Interval]] = [[]]
    for action in sorted(actions, key=lambda each: each.start):
        early = action.start + 0.25 * (action.end - action.start)
        if (lane := next((own for own in lanes if not own or own[-1].end <= early), None)) is None:
            lanes.append(lane := [])
        lane.append(action)
    return lanes


def _strip(rows: list[Row], start: float, length: float, palette: Palette) -> Element:
    def place(time: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * min(max((time - start) / length, 0), 1)

    parts, y = [], 0
    for limb, side, actions in rows:
        parts.append(tag("text", limb, x=0, y=y + 12, class_="limb"))
        parts.append(tag("text", side, x=_LEFT - 7, y=y + 12, class_="end"))
        for lane in _lanes([a for a in actions if a.end > start and a.start < start + length]):
            parts.append(tag("rect", x=_LEFT, y=y, width=_RIGHT - _LEFT, height=15, class_="lane"))
            parts += [_block(a, place(a.start), place(a.end), y, palette[a.label]) for a in lane]
            y += _LANE
        y += 6 * (side == "found")
    step = round_step(length / 12)
    for index in range(math.ceil(start / step), math.floor((start + length) / step) + 1):
        x = place(index * step)
        parts.append(polyline([(x, y - 6), (x, y - 1)], class_="grid"))
        parts.append(tag("text", f"{index * step:.12g} s", x=x, y=y + 11, class_="middle"))
    return svg(_WIDTH, y + 18, "Labelled and found actions over time", *parts)


def _block(action: Interval, left: float, right: float, y: float, colour: str) -> Element:
    width, text = max(right - left, 1.5), action.label
    room = int((width - 5) / _LETTER)
    if len(text) > room:
        text = text[: room - 1] + "\N{HORIZONTAL ELLIPSIS}" if room > 3 else ""
    limbs = f" ({', '.join(action.parts)})" if action.parts else ""
    return tag(
        "g",
        tag("title", f"{action.label}{limbs}, {action.start:.2f} to {action.end:.2f} s"),
        tag("rect", x=left, y=y, width=width, height=15, rx=3, fill=colour, class_="action"),
        tag("text", text, x=left + 3, y=y + 11.5, class_="on") if text else None,
    )
