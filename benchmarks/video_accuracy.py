"""The video detector's scores, beside its ablations and a fixed box.

uv run python -m benchmarks.video_accuracy DATA OUTPUT [SET:VARIANT ...]

DATA holds the public sets, and OUTPUT the models, which are trained if they are not there.
With no SET:VARIANT, all run.
"""

import resource
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import stream
from offline_train import Clip, LabelledTube, load_clips, load_settings, train
from offline_train.detection_scores import DetectionScores, score_alarms, score_detections
from offline_train.parallel import each
from offline_train.video.evaluation import Viewing, score_viewings, view
from stream.core.defaults import MIN_SCORE
from stream.lastdpm.model import VideoModel
from stream.sources.video_file import read_video

VARIANTS = {
    "default": load_settings(),
    "root": load_settings(video={"detector": {"parts": 0}}),
    "parts": load_settings(video={"detector": {"subparts": False}}),
    "layer0": load_settings(video={"shared_compositions": 0, "class_compositions": 0}),
    "paper": load_settings("paper"),
}
EVERYDAY = "brush_hair", "clap", "pour", "sit", "wave"
AS_SPORTS = {
    "CliffDiving": "diving",
    "HorseRiding": "riding_horse",
    "SkateBoarding": "skateboarding",
}


def quiet(share: float) -> None:
    pass


def show(name: str, scores: DetectionScores) -> None:
    for measure, values in (("AUC", scores.auc), ("mAP", scores.video_map)):
        print(f"  {name}{measure}", *(f"{key}: {value:.3f}" for key, value in values.items()))


def fixed_boxes(taught: Sequence[Clip], test: Sequence[Clip], viewings: Sequence[Viewing]) -> None:
    """Each class's mean training box on every frame, scored by the clip classifier."""
    shares: dict[str, list[np.ndarray]] = {}
    for clip in taught:
        for tube in clip.tubes or ():
            size = np.tile([clip.width, clip.height], 2)
            shares.setdefault(tube.label, []).append(tube.boxes.mean(axis=0) / size)

    def detect(clip: Clip, viewing: Viewing) -> list[stream.Detection]:
        found = []
        for label, margin in viewing.margins:
            box = np.mean(shares[label], axis=0) * np.tile([clip.width, clip.height], 2)
            boxes = tuple((frame, *box) for frame in range(clip.frames))
            blank = {"source": "", "model": "", "time": 0, "id": 0, "start": 0, "end": 0}
            found.append(stream.Detection(**blank, label=label, score=margin, boxes=boxes))
        return found

    scores = score_detections(test, list(map(detect, test, viewings)))
    show("fixed box ", scores)


def alarms(name: str, model: VideoModel, streams: Sequence[Sequence[Clip]]) -> None:
    """Each stream is its clips joined end to end, through the engine with default options."""

    def watch(clips: Sequence[Clip]) -> tuple[list[LabelledTube], list, list[float]]:
        engine, events, times, tubes = stream.Engine(model), [], [], []
        for clip in clips:
            first, origin = len(times), times[-1] + 1 / 30 if times else 0.0
            known = (tube for tube in clip.tubes or () if tube.label in model.actions)
            tubes += [replace(tube, frames=tube.frames + first) for tube in known]
            for frame in read_video(clip.path):
                times.append(origin + frame.time)
                events += engine.push(stream.Frame(times[-1], image=frame.image))
        return tubes, events + engine.finish(), times

    s = score_alarms(each(watch, streams, quiet))
    delay = "none" if s.median_delay is None else f"{s.median_delay:.2f} s"
    print(
        f"  {name}: {s.hits} of {s.hits + s.misses} hit, median delay {delay}, {s.false_alarms} "
        f"false alarms in {s.duration / 60:.1f} min = {s.false_alarms_per_minute:.2f} a minute"
    )


def untrimmed(model: VideoModel, test: Sequence[Clip], data: Path, sports: bool) -> None:
    order = np.random.default_rng(0).permutation(len(test))
    alarms(
        "test clips joined", model, [[test[i] for i in half] for half in np.array_split(order, 2)]
    )
    if sports:
        longer = load_clips(data / "ucf101_sample", "test", label_map=AS_SPORTS)
        alarms("ucf101_sample", model, [[clip] for clip in longer])
        for side in ("train", "test"):
            others = [c for c in load_clips(data / "jhmdb", side) if c.activity in EVERYDAY]
            alarms(f"everyday jhmdb {side} rows", model, [[clip] for clip in others])


def main(data: Path, output: Path, runs: Sequence[str]) -> None:
    for name, variant in (run.split(":") for run in runs):
        began, file = time.perf_counter(), output / f"{name}_{variant}.model"
        taught = load_clips(data / name, "train")
        if not file.exists():
            stream.save_model(train(taught, VARIANTS[variant]), file)
            seconds, peak = time.perf_counter() - began, resource.getrusage(0).ru_maxrss >> 10
            print(f"{file.name}: trained in {seconds:.0f} s, peak {peak} MB")
        model = stream.load_model(file)
        test = load_clips(data / name, "test")
        viewings = list(each(lambda c, m=model: view(c, m, MIN_SCORE), test, quiet))
        s = score_viewings(test, viewings)
        print(
            f"{name} {variant}: accuracy {s.accuracy:.3f}, localisation {s.localisation:.3f} on "
            f"{s.localisation_coverage:.2f} of frames"
        )
        show("", s.detection)
        if variant == "default":
            fixed_boxes(taught, test, viewings)
            untrimmed(model, test, data, sports=name == "ucf_sports_83")
        sys.stdout.flush()


if __name__ == "__main__":
    everything = [
        f"{name}:{variant}" for name in ("ucf_sports_83", "jhmdb") for variant in VARIANTS
    ]
    with threadpool_limits(1):
        main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or everything)
