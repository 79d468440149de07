"""Other tools' poses and intervals, as pose files and dataset folders."""

from offline_train.importing.conversion import import_files
from offline_train.importing.hints import Hints

__all__ = ["Hints", "import_files"]
