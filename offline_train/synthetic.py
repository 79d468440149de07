"""A labelled dataset that needs no camera, for tests and benchmarks."""

from offline_train.recording import Interval, Recording
from stream.sources.performer import ROUTINES, perform, routine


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
