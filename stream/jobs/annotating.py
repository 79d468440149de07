"""One file's share of `annotate`: finding what happens in it, and drafting its own outputs."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from stream.core.errors import InputError
from stream.core.events import Detection, Event
from stream.core.files import writing
from stream.core.frame import Frame, Needs
from stream.core.names import public_name
from stream.export.outputs import CODECS, ELAN, TABLE
from stream.export.tables import write_table
from stream.models import Model
from stream.online.annotation import Annotation, annotate_tracks
from stream.online.pictures import check_joints_in_picture
from stream.sources.opening import is_file, open_source
from stream.sources.pose_file import SUFFIXES, read_pose_file
from stream.sources.tracks import collect_poses

if TYPE_CHECKING:
    from stream.online.survey import Survey

_SECONDS_A_MEGABYTE = {".csv": 0.15, ".gz": 0.45}  # roughly; anything else has pictures
_SECONDS_OF_PICTURES = 0.3, 2.0  # for a file, and for each megabyte
_FILMING = 20  # times as long as annotating a pose file

log = logging.getLogger(__name__)


class FileJob(NamedTuple):
    path: Path  # absolute, since a worker has a folder of its own
    source: str  # as typed
    drafts: dict[Path, Path]  # by destination
    mirrored: bool = False

    def paths(self) -> list[Path]:
        return [self.path, *(draft.parent for draft in self.drafts.values())]

    def seconds(self) -> float:
        """A guess at how long it will take."""
        megabytes = self.path.stat().st_size / 1e6 if self.path.is_file() else 0.0
        if rate := _SECONDS_A_MEGABYTE.get(self.path.suffix.lower()):
            films = sum(draft.suffix in CODECS for draft in self.drafts.values())
            return rate * megabytes * (1 + _FILMING * films)
        return _SECONDS_OF_PICTURES[0] + _SECONDS_OF_PICTURES[1] * megabytes


def check_file(file: str | Path) -> None:
    if not is_file(file):
        raise InputError(f"{public_name(file)}: has no end to annotate up to; use `run` for it")


def survey_file(
    path: Path, source: str, models: Sequence[Model], min_score: float, mirrored: bool
) -> tuple[Annotation, Iterator[Frame]]:
    """What happens in the file, and its frames without their pictures."""
    ids, detections, frames = count(), list[Detection](), list[Frame]()
    surveys = list(_surveys(models, ids, min_score))
    posed = [model for model in models if model.kind == "pose"]
    sighted = [model for model in posed if model.needs.pictures]
    needs = Needs(poses=bool(posed), pictures=bool(surveys or sighted))

    def surveyed() -> Iterator[Frame]:
        """The one pass over the pictures, which the video models watch on the way."""
        for frame in open_source(path.absolute(), needs, mirrored=mirrored):
            for model in sighted:
                check_joints_in_picture(frame, model.name, source)
            for survey in surveys:
                survey.check(frame, source)
                detections.extend(_detections(survey.push(frame, source)))
            frames.append(replace(frame, image=None))
            yield frame
        for survey in surveys:
            detections.extend(_detections(survey.finish()))

    if _is_pose_file(path) and not (needs.pictures or mirrored):
        poses = read_pose_file(path)
    else:
        poses = collect_poses(surveyed(), flow=bool(sighted))
        if posed and not poses.tracks:  # or it would pass for a person who is idle
            log.warning("%s: shows nobody whose pose can be found", source)
    found = annotate_tracks(poses.tracks, *posed, source=source, min_score=min_score, ids=ids)
    annotation = replace(
        found,
        activity=found.activity or next(filter(None, (each.activity() for each in surveys)), None),
        detections=tuple(sorted(detections, key=lambda each: each.start)),
        localisation=surveys[0].regions() if surveys else (),
    )
    return annotation, iter(frames) if frames else poses.frames()


def annotate_and_draft(models: Sequence[Model], min_score: float, job: FileJob) -> Annotation:
    annotation, seen = survey_file(job.path, job.source, models, min_score, job.mirrored)
    frames = list(seen) if job.drafts else []
    for destination, draft in job.drafts.items():
        with writing(destination):
            if draft.suffix == TABLE:
                write_table(draft, destination, [(job.path, annotation)])
            elif draft.suffix == ELAN:
                from stream.export.elan import write_elan

                first, last = frames[0].time, frames[-1].time
                end = last + (last - first) / max(len(frames) - 1, 1)
                write_elan(draft, destination, job.path, annotation, first, end)
            else:
                from stream.export.film import write_film

                labels = [label for model in models for label in model.actions]
                film = partial(open_source, job.path, Needs(poses=False), mirrored=job.mirrored)
                shots = () if _is_pose_file(job.path) else film()
                write_film(draft, annotation, labels, frames, (shot.image for shot in shots))
    return annotation


def _surveys(models: Sequence[Model], ids: Iterator[int], min_score: float) -> Iterator["Survey"]:
    for model in models:
        if model.kind == "video":
            from stream.online.survey import Survey  # pose models never load OpenCV

            yield Survey(model, ids, min_score)


def _detections(events: list[Event]) -> list[Detection]:
    return [event for event in events if isinstance(event, Detection)]


def _is_pose_file(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)
