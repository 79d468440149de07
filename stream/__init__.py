"""Real-time human action recognition on an ordinary CPU.

    import stream

    engine = stream.Engine(stream.load_model("lab.model"))
    for frame in stream.open_source("take.csv"):
        for event in engine.push(frame):
            print(event)
    print(engine.finish())

Names are imported on first use, so that a program that only subscribes never loads numba.
"""

from typing import TYPE_CHECKING

from stream.core.lazy import lazy_names

_HOMES = {
    "api": ("annotate", "annotate_files", "info"),
    "bus": ("Heartbeat", "Stale", "publish", "subscribe"),
    "core.errors": ("InputError",),
    "core.events": ("Activity", "Detection", "End", "Start", "Tube"),
    "core.frame": ("Frame",),
    "core.skeleton": ("JOINTS", "PARTS", "Skeleton"),
    "jobs": ("cluster",),
    "live": ("run",),
    "models": ("load_model", "save_model"),
    "online.engine": ("Engine",),
    "sources.opening": ("open_source",),
}
__all__ = [
    "JOINTS", "PARTS", "Activity", "Detection", "End", "Engine", "Frame", "Heartbeat", "InputError",
    "Skeleton", "Stale", "Start", "Tube", "annotate", "annotate_files", "cluster", "info",
    "load_model", "open_source", "publish", "run", "save_model", "subscribe",
]  # fmt: skip

if TYPE_CHECKING:
    from stream.api import annotate, annotate_files, info
    from stream.bus import Heartbeat, Stale, publish, subscribe
    from stream.core.errors import InputError
    from stream.core.events import Activity, Detection, End, Start, Tube
    from stream.core.frame import Frame
    from stream.core.skeleton import JOINTS, PARTS, Skeleton
    from stream.jobs import cluster
    from stream.live import run
    from stream.models import load_model, save_model
    from stream.online.engine import Engine
    from stream.sources.opening import open_source
else:
    __getattr__ = lazy_names(__name__, _HOMES)
