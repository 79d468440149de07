"""The demo's two halves. They need no camera, download or dataset."""

from threading import Thread

from offline_train import Interval, Recording, load_settings, train
from offline_train.progress import Progress
from stream.bus import publish
from stream.bus.address import free_address
from stream.hierarchy.model import PoseModel
from stream.sources.performer import ROUTINES, perform, routine
from stream.sources.pose_file import PoseFile

_PERFORMERS = 8
_STRANGER = 1000  # a seed that training never uses


def synthetic_recordings(performers: range) -> list[Recording]:
    """Each performer doing each routine."""
    recordings = []
    for performer in performers:
        for number, name in enumerate(ROUTINES):
            seed = performer * len(ROUTINES) + number
            cues = routine(name, seed=seed)
            intervals = tuple(Interval(c.label, c.start, c.end, c.parts) for c in cues)
            track = perform(cues, seed=seed)
            recordings.append(Recording(f"{name}_{seed}", track, intervals, name, str(performer)))
    return recordings


def train_on_performers(progress: Progress) -> PoseModel:
    settings = load_settings(pose={"evidence": {"effort": 0.1}})
    return train(synthetic_recordings(range(_PERFORMERS)), settings, progress=progress)


def perform_on_bus(speed: float | None) -> str:
    """Start publishing a stranger who does every routine in turn; return the address."""
    cues = [
        cue
        for number, name in enumerate(ROUTINES)
        for cue in routine(name, seed=_STRANGER + number, start=9.0 * number)
    ]
    track = perform(cues, seed=_STRANGER)
    frames, address = PoseFile(track.times, (track,)).frames(), free_address()
    Thread(target=lambda: publish(frames, address, speed=speed), daemon=True).start()
    return address
