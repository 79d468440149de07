"""Rebuild the bundled pose model: python -m offline_train.bundle DATA stream/models/pose.model"""

from pathlib import Path

import numpy as np
import typer

import stream
from offline_train import load_settings, train
from offline_train.bundle.footage import load_footage
from offline_train.bundle.staging import stage


def main(data: Path, output: Path, scenes: int = 10_000, seed: int = 0) -> None:
    """DATA holds msr_action3d, utkinect and precog. Only their train rows are read."""
    recordings = stage(load_footage(data), scenes, np.random.default_rng(seed))
    stream.save_model(train(recordings, load_settings("bundled"), seed=seed), output)


if __name__ == "__main__":
    typer.run(main)
