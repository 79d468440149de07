"""The way in to training."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from threadpoolctl import threadpool_limits

from offline_train.clip import Clip
from offline_train.held_out import Guess, HeldOut
from offline_train.progress import Progress, silent
from offline_train.recording import Recording
from offline_train.settings import Settings, load_settings
from stream.core.axes import is_head_down, warn_of_head_down
from stream.core.errors import InputError
from stream.hierarchy.model import PoseModel
from stream.models import MAX_LABELS, Model

if TYPE_CHECKING:
    from stream.lastdpm.model import VideoModel

_Trainer = Callable[..., tuple[Model, list[Guess]]]


class _Options(TypedDict, total=False):
    ignore_parts: bool
    seed: int
    progress: Progress


@overload
def train(
    recordings: Sequence[Recording], settings: Settings | None = None, **options: Unpack[_Options]
) -> PoseModel: ...
@overload
def train(
    recordings: Sequence[Clip], settings: Settings | None = None, **options: Unpack[_Options]
) -> "VideoModel": ...
def train(
    recordings: Sequence[Any],
    settings: Settings | None = None,
    *,
    ignore_parts: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> Model:
    """Learn a pose model from `load_dataset`'s recordings, or a video model from `load_clips`'s.

    Its `provenance["held_out"]` has held-out scores, and advice on actions that need more takes.
    On one kind of machine, the same seed gives the same model.
    """
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    actions = {label for each in recordings for label in each.labels()}
    activities = {each.activity for each in recordings if each.activity}
    if (count := max(len(actions), len(activities))) > MAX_LABELS:
        raise InputError(f"{count} labels, over the limit of {MAX_LABELS}; merge some with --map")
    settings = settings or load_settings()
    # The trainers are imported here, since they take a second and evaluation needs neither.
    if recordings and isinstance(recordings[0], Clip):
        from offline_train.video.trainer import train_video

        learn: _Trainer = partial(train_video, recordings, settings.video)
    else:
        from offline_train.pose.trainer import train_pose

        if hanging := [each.name for each in recordings if is_head_down(each.track.joints)]:
            warn_of_head_down(f"{hanging[0]} ({len(hanging)} of {len(recordings)} recordings)")
        learn = partial(train_pose, recordings, settings.pose, ignore_parts=ignore_parts)
    # Threads of our own do the work side by side; a library's would make sums unrepeatable.
    with threadpool_limits(1):
        model, outcomes = learn(seed=seed, progress=progress)
    examples = Counter(sorted(label for each in recordings for label in each.labels()))
    provenance = {
        "release": version("actionstream"),
        "seed": seed,
        "ignore_parts": ignore_parts,
        "recordings": len(recordings),
        "subjects": len({each.subject for each in recordings} - {None}),
        "examples": dict(examples),
        "held_out": HeldOut.of(outcomes, examples).to_dict(),
        "settings": {model.kind: settings.model_dump()[model.kind]},
    }
    return replace(model, provenance=provenance)
