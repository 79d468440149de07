"""The dataset folder: `recordings.csv`, `labels.csv`, `boxes.csv` and the files that they name."""

from offline_train.dataset.label_map import read_label_map
from offline_train.dataset.loading import load_clips, load_dataset
from offline_train.dataset.writing import write_dataset

__all__ = ["load_clips", "load_dataset", "read_label_map", "write_dataset"]
