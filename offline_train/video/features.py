"""The trajectories of a whole dataset, found on every core or on a cluster."""

from collections.abc import Sequence
from functools import partial

from offline_train.clip import Clip
from offline_train.progress import Tick
from offline_train.settings import VideoSettings
from offline_train.video.footage import Footage, footage_of
from stream.core.errors import InputError
from stream.jobs import spread


def extract_footage(clips: Sequence[Clip], settings: VideoSettings, tick: Tick) -> list[Footage]:
    """Trajectories are too large to send, so workers leave them in a cache that all can see."""
    videos, found = [clip.path.absolute() for clip in clips], []
    work = partial(footage_of, optics=settings.optics, sampling=settings.sampling)
    for footage in spread(work, videos, tick, threads=True, shared=videos):
        if not footage.file.is_file():
            raise InputError(
                f"{footage.file.parent}: a worker keeps trajectories there, but this machine does "
                "not see them; set ACTIONSTREAM_CACHE to one shared folder, here and for every "
                "worker"
            )
        found.append(footage)
    return found
