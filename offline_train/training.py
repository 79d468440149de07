"""The way in to training."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version

from threadpoolctl import threadpool_limits

from offline_train.progress import Progress, silent
from offline_train.recording import Recording
from offline_train.settings import Settings, load_settings
from stream.core.errors import InputError
from stream.hierarchy.model import PoseModel


def train(
    recordings: Sequence[Recording],
    settings: Settings | None = None,
    *,
    ignore_parts: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> PoseModel:
    """Learn a pose model. On one kind of machine, the same seed gives the same model."""
    # Here, since scikit-learn and PuLP take a second to import and evaluation needs neither.
    from offline_train.pose.trainer import train_pose

    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    settings = settings or load_settings()
    # Threads of our own do the work side by side; a library's would make sums unrepeatable.
    with threadpool_limits(1):
        model = train_pose(
            recordings, settings.pose, ignore_parts=ignore_parts, seed=seed, progress=progress
        )
    examples = Counter(label for each in recordings for label in each.labels())
    provenance = {
        "release": version("actionstream"),
        "seed": seed,
        "ignore_parts": ignore_parts,
        "recordings": len(recordings),
        "subjects": len({each.subject for each in recordings} - {None}),
        "examples": dict(sorted(examples.items())),
        "settings": settings.model_dump(),
    }
    return replace(model, provenance=provenance)
