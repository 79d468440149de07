"""The sections that any model's report may have."""

from collections.abc import Sequence
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

import numpy as np

from offline_train.evaluation import Evaluation, Scores
from offline_train.outcomes import Outcome, action_confusions, activity_confusions, by_class
from offline_train.report.charts import Axis, Line, line_chart, matrix, table
from offline_train.report.markup import Palette, chip, section, side_by_side, tag
from offline_train.report.video import tube_curves, tube_table

if TYPE_CHECKING:
    from offline_train.cross_validation import Fold

_FALSE_RATES = np.linspace(0, 1, 201)


def headline(scores: Scores) -> Element:
    figures = {name: f"{value:.3f}" for name, value in scores.main().items()}
    if isinstance(scores, Evaluation):
        if events := scores.events:
            figures |= {"precision": f"{events.precision:.3f}", "recall": f"{events.recall:.3f}"}
            if events.parts_right is not None:
                figures["limbs right"] = f"{events.parts_right:.3f}"
            if events.onset_delay:
                figures["median onset delay"] = f"{events.onset_delay.median:.2f} s"
            figures["false starts a minute"] = f"{events.false_starts_per_minute:.1f}"
    elif alarms := scores.alarms:
        figures["localisation"] = f"{scores.localisation:.3f}"
        figures["of box frames covered"] = f"{scores.localisation_coverage:.0%}"
        figures["tubes found"] = f"{alarms.hits} of {alarms.hits + alarms.misses}"
        figures["false alarms a minute"] = f"{alarms.false_alarms_per_minute:.1f}"
    return tag("dl", *(tag("div", tag("dt", k), tag("dd", v)) for k, v in figures.items()))


def classes(scores: Scores, outcomes: Sequence[Outcome], palette: Palette) -> Element | None:
    tables = []
    for title, pairs in (
        ("Actions", action_confusions(outcomes)),
        ("Activities", activity_confusions(outcomes)),
    ):
        rows = [
            (chip(label, palette), own.labelled, own.found, own.precision, own.recall, own.f1)
            for label, own in by_class(pairs).items()
        ]
        if rows:
            tables.append(
                table(title, ["", "labelled", "found", "precision", "recall", "F1"], rows)
            )
    if isinstance(scores, Evaluation):
        if scores.events and (limbs := scores.events.limbs):
            own = [(name.replace("_", " "), e.precision, e.recall) for name, e in limbs.items()]
            tables.append(table("Limbs", ["", "precision", "recall"], own))
    elif scores.detection:
        tables.append(tube_table(scores.detection, palette))
    about = (
        "An action is right when it has the label of a labelled one, and they share half of the "
        "time that they span together. An activity is the label of a whole recording."
    )
    return section("Scores by class", about, side_by_side(*tables))


def confusions(outcomes: Sequence[Outcome]) -> Element | None:
    about = (
        "A row is what is labelled, and a column what was found. An action that has no partner, "
        "also because its times are too far off, is counted against idle."
    )
    actions = matrix("Actions", action_confusions(outcomes), "idle")
    activities = matrix("Activities", activity_confusions(outcomes), "none")
    return section("Confusions", about, side_by_side(actions, activities))


def curves(
    scores: Scores, outcomes: Sequence[Outcome], palette: Palette, *others: Element | None
) -> Element | None:
    tubes = None if isinstance(scores, Evaluation) else scores.detection
    charts = *others, *(tube_curves(tubes) if tubes else ()), _activity_roc(outcomes, palette)
    about = "What a lower threshold finds, against the false finds that it lets through."
    return section("ROC curves", about, side_by_side(*charts))


def folds(scored: Sequence["Fold"]) -> Element | None:
    names = list(dict.fromkeys(name for fold in scored for name in fold.scores.main()))
    rows = (
        (", ".join(fold.subjects), fold.scores.recordings, *map(fold.scores.main().get, names))
        for fold in scored
    )
    about = "Each fold's model learned from everybody else. All other figures pool the folds."
    return section("Folds", about, table("Held out", ["subjects", "recordings", *names], rows))


def _activity_roc(outcomes: Sequence[Outcome], palette: Palette) -> Element | None:
    """Each activity against the rest, by its margin."""
    from sklearn.metrics import auc, roc_curve

    lines, areas, heights = [], [], []
    for label in sorted({each.activity for each in outcomes if each.activity}):
        judged = [each for each in outcomes if each.activity and label in each.margins]
        if len(set(truth := [each.activity == label for each in judged])) == 2:
            false, hits, _ = roc_curve(truth, [each.margins[label] for each in judged])
            areas.append(auc(false, hits))
            heights.append(np.interp(_FALSE_RATES, false, hits))
            points = [*zip(false, hits, strict=True)]
            lines.append(Line(f"{label}: AUC {areas[-1]:.3f}", points, palette[label], faint=True))
    if not lines:
        return None
    mean = [(0.0, 0.0), *zip(_FALSE_RATES, np.mean(heights, axis=0), strict=True)]
    lines.append(Line(f"mean AUC {np.mean(areas):.3f}; point at a thin line for its class", mean))
    x, y = Axis.up_to("false-positive rate", 1), Axis.up_to("hit rate", 1)
    return line_chart("Activities, each against the rest", x, y, lines)
