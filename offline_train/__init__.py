"""Making models from labelled recordings, and scoring them.

    model = offline_train.train(offline_train.load_dataset("takes", "train"))
    print(offline_train.evaluate(offline_train.load_dataset("takes", "test"), model))

Names are imported on first use, so that `import` and `record` do not wait for the trainers.
"""

from typing import TYPE_CHECKING

from stream.core.lazy import lazy_names

_HOMES = {
    "clip": ("Clip", "LabelledTube"),
    "cross_validation": ("cross_validate",),
    "dataset": ("load_clips", "load_dataset", "read_label_map", "write_dataset"),
    "evaluation": ("evaluate",),
    "recording": ("Interval", "Recording"),
    "settings": ("load_settings",),
    "training": ("train",),
}
__all__ = [
    "Clip", "Interval", "LabelledTube", "Recording", "cross_validate", "evaluate", "load_clips",
    "load_dataset", "load_settings", "read_label_map", "train", "write_dataset",
]  # fmt: skip

if TYPE_CHECKING:
    from offline_train.clip import Clip, LabelledTube
    from offline_train.cross_validation import cross_validate
    from offline_train.dataset import load_clips, load_dataset, read_label_map, write_dataset
    from offline_train.evaluation import evaluate
    from offline_train.recording import Interval, Recording
    from offline_train.settings import load_settings
    from offline_train.training import train
else:
    __getattr__ = lazy_names(__name__, _HOMES)
