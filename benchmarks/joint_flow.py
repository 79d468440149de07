"""What the flow around the joints gains on `jhmdb` with estimated poses, and what it costs.

uv run python -m benchmarks.joint_flow DATA [held-out|test] [CONFIG]

`held-out` stays within the train rows of split 1. It holds out those that split 2 tests on, and
then those that split 3 does, since the splits keep the clips of one video together. Its networks
get 0.4 of their usual updates, to save time.
"""

import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import stream
from offline_train import evaluate, load_dataset, load_settings, train
from offline_train.dataset.listing import read_listing
from offline_train.filming import filmed_frames, flow_for_training
from offline_train.progress import silent
from offline_train.recording import Recording
from stream.hierarchy.model import PoseModel

Trial = tuple[str, list[Recording], list[Recording]]


def trials(folder: Path, rows: str) -> Iterator[Trial]:
    training = flow_for_training(load_dataset(folder, "train"), True, silent)
    if rows == "test":
        yield "test", training, load_dataset(folder, "test")
        return
    for split in ("split2", "split3"):
        listing = read_listing(folder, "test", split)
        held = {str(entry.path()) for entry in listing if entry.side == "test"}
        kept = [each for each in training if each.name not in held]
        yield f"held out by {split}", kept, [each for each in training if each.name in held]


def frame_cost(model: PoseModel, recordings: Sequence[Recording]) -> float:
    """The engine's processor time for a frame, in milliseconds."""
    engine, spent = stream.Engine(model), []
    for recording in recordings:
        for frame in list(filmed_frames(recording)):
            began = time.process_time()
            engine.push(frame)
            spent.append(time.process_time() - began)
        engine.finish()
    return 1000 * float(np.mean(spent))


def main(data: str, rows: str = "held-out", config: str | None = None) -> None:
    evidence = {} if rows == "test" else {"effort": 0.4}
    for name, training, test in trials(Path(data, "jhmdb"), rows):
        unseen = sum(not np.isfinite(each.track.joints).any() for each in test)
        clips = len({each.name for each in test})
        print(f"{name}: {len(test)} people in {clips} clips, of which {unseen} show no pose")
        for flow in (False, True):
            settings = load_settings(config, pose={"joint_flow": flow, "evidence": evidence})
            model = train(training, settings)
            accuracy, cost = evaluate(test, model).accuracy or 0, frame_cost(model, test[::20])
            print(f"  joint_flow {flow}: {100 * accuracy:.1f}%, {cost:.2f} ms a frame", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
