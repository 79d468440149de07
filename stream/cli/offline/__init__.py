"""The commands that work on whole files, datasets and models."""

from stream.cli.offline.annotating import annotate
from stream.cli.offline.learning import info, train
from stream.cli.offline.scoring import crossval, evaluate

__all__ = ["annotate", "crossval", "evaluate", "info", "train"]
