"""`doctor`: whether a source is fit for recognition, and where the time goes."""

from collections import Counter
from contextlib import closing
from itertools import compress
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import stream
from stream.cli.display import show_fields, show_json
from stream.cli.options import Json, Mirrored, Models
from stream.core.errors import InputError

if TYPE_CHECKING:
    from stream.core.frame import Frame

_SLOW = 10  # frames/s, under which quick actions are missed


def doctor(
    source: Annotated[str, Argument(help="A camera, a video or a RealSense recording.")],
    models: Models,
    seconds: Annotated[float, Option(min=0.1, help="How much of the source to watch.")] = 5.0,
    mirrored: Mirrored = False,
    as_json: Json = False,
) -> None:
    """Check a camera. Measure its real frame rate, the limbs in view and each stage's cost."""
    report = _examine(source, models, seconds, mirrored)
    (show_json if as_json else show_fields)(report)


def _examine(source: str, models: list[str], seconds: float, mirrored: bool) -> dict[str, Any]:
    from stream.core.frame import Needs
    from stream.core.names import public_name
    from stream.sources.stopwatch import Stopwatch
    from stream.sources.vision import has_pictures, watch

    name, stopwatch, needs = public_name(source), Stopwatch(), Needs(poses=False)
    if not has_pictures(source):
        raise InputError(f"{name}: has no pictures; give webcam:0, rtsp://, realsense: or a video")
    with closing(watch(source, lambda: needs, mirrored=mirrored, stopwatch=stopwatch)) as frames:
        next(frames, None)  # a missing camera is named before anything slow is loaded
        engine = stream.Engine(*map(stream.load_model, models), source=name)
        needs = Needs(poses=engine.needs.poses)
        next(frames, None)  # loads the pose estimator
        first = next(frames, None)
        stopwatch.seconds.clear()
        tally: Counter[str] = Counter()
        last = None
        for last in frames:
            with stopwatch("recognition"):
                engine.push(last)
            tally.update(_sightings(last))
            if first and last.time - first.time >= seconds:
                break
    if first is None or last is None:
        raise InputError(f"{name}: has too few frames to measure; give a second or more")

    assert first.image is not None and first.number is not None and last.number is not None
    span = last.time - first.time
    costs = {stage: 1000 * each / tally["frames"] for stage, each in stopwatch.seconds.items()}
    visible = {part: round(100 * tally[part] / max(tally["people"], 1)) for part in stream.PARTS}
    report = {
        "source": name,
        "picture": "{1}x{0}".format(*first.image.shape),
        "frames_per_second": {
            "delivered": round((last.number - first.number) / span, 1),
            "processed": round(tally["frames"] / span, 1),
        },
        "people": round(tally["people"] / tally["frames"], 2) if needs.poses else None,
        "percent_visible": visible if tally["people"] else None,
        "milliseconds_per_frame": {
            stage: round(cost, 2) for stage, cost in [*costs.items(), ("all", sum(costs.values()))]
        },
    }
    return report | {"advice": _advice(report)}


def _sightings(frame: "Frame") -> list[str]:
    """What there is to count in a frame. A limb counts if all three of its joints are there."""
    import numpy as np

    found = ["frames"]
    for skeleton in frame.skeletons:
        limbs = np.isfinite(skeleton.joints[4:]).reshape(len(stream.PARTS), -1)
        found += ["people", *compress(stream.PARTS, map(all, limbs))]
    return found


def _advice(report: dict[str, Any]) -> list[str]:
    rates, advice = report["frames_per_second"], []
    hidden = [part for part, percent in (report["percent_visible"] or {}).items() if percent < 50]
    if report["people"] == 0:
        advice.append("nobody was seen (face the camera in good light, and come closer)")
    if hidden:
        advice.append(f"{'+'.join(hidden)} mostly unseen (step back, or expect no actions there)")
    if rates["delivered"] < _SLOW:
        advice.append("the source is slow (add light, since cameras slow down in the dark)")
    if rates["delivered"] * report["milliseconds_per_frame"]["all"] > 1000:
        advice.append("one core cannot keep up (a live run will skip frames)")
    return advice
