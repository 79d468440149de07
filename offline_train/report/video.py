"""What only a video model's report shows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

from offline_train.clip import Clip
from offline_train.detection_scores import (
    CLASS_OVERLAPS,
    MAIN_OVERLAP,
    MAX_FALSE_RATE,
    DetectionScores,
    score_alarms,
)
from offline_train.report.charts import ORANGE, Axis, Line, line_chart, table
from offline_train.report.markup import Palette, chip, section

if TYPE_CHECKING:
    from offline_train.video.evaluation import Viewing


def tube_table(scores: DetectionScores, palette: Palette) -> Element:
    header = [f"{name} at {least}" for name in ("AP", "AUC") for least in CLASS_OVERLAPS]
    rows = (
        (chip(label, palette), *own.ap.values(), *own.auc.values())
        for label, own in scores.by_class.items()
    )
    return table("Tubes, by overlap in space and time", ["", *header], rows)


def tube_curves(scores: DetectionScores) -> list[Element]:
    """The LASTDPM paper's two plots."""
    charts = []
    if roc := scores.roc:
        points = [*zip(roc.false_positive_rates, roc.true_positive_rates, strict=True)]
        x, y = Axis.up_to("false-positive rate", MAX_FALSE_RATE), Axis.up_to("hit rate", 1)
        line = Line("mean over classes", points)
        charts.append(line_chart(f"Tubes at an overlap of {MAIN_OVERLAP}", x, y, [line]))
    areas = [(float(least), area) for least, area in scores.auc.items() if area is not None]
    precisions = [(float(least), value) for least, value in scores.video_map.items()]
    lines = [
        Line(f"AUC, at most {MAX_FALSE_RATE}", areas, dots=True),
        Line("video mAP", precisions, ORANGE, dots=True),
    ]
    x = Axis("overlap", {float(least): least for least in scores.video_map})
    return [*charts, line_chart("Tubes by overlap", x, Axis.up_to("score", 1), lines)]


def against_delay(clips: Sequence[Clip], viewings: Sequence["Viewing"]) -> Element | None:
    delays = [
        score_alarms([([tube], viewing.events, viewing.times)]).median_delay
        for clip, viewing in zip(clips, viewings, strict=True)
        for tube in clip.tubes or ()
    ]
    if not delays:
        return None
    met = sorted(max(delay, 0) for delay in delays if delay is not None)
    x = Axis.up_to("seconds since the action began", max([1, *met]))
    points = [(delay, (i + step) / len(delays)) for i, delay in enumerate(met) for step in (0, 1)]
    line = Line("labelled tubes", [(0, 0), *points, (max(x.ticks), len(met) / len(delays))])
    return section(
        "Accuracy against lag",
        "The detector has no --lag: it announces a tube as soon as it is likely enough. This is "
        "the share of the labelled tubes that have been rightly announced after each delay.",
        line_chart("Found so far", x, Axis.up_to("share", 1), [line]),
    )
