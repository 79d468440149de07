"""Train on each public set with the default settings, and score on its test rows.

uv run python -m benchmarks.accuracy DATA MODELS [SET...]

Models already in the folder MODELS are used again.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import stream
from benchmarks.streams import join, shuffled_by_subject, single_actions
from offline_train import Recording, evaluate, load_dataset, read_label_map
from offline_train.evaluation import Evaluation
from offline_train.replays import replay
from offline_train.scores import detections_in, match
from stream.hierarchy.clock import resample_track
from stream.hierarchy.decoder import Decoding, Viterbi
from stream.hierarchy.model import PoseModel
from stream.online.activity import Verdict
from stream.online.annotation import observe_all

SETS = "precog composed msr_action3d jhmdb14_poses penn_action utkinect msrc12 uw_iom"


def trained(dataset: Path, file: Path, *options: str | Path) -> PoseModel:
    """Through the command, so that time and memory are what a user sees."""
    if not file.exists():
        began = time.perf_counter()
        command = [sys.executable, "-m", "stream.cli", "train", dataset, "-o", file, *options]
        usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)[2]
        seconds = time.perf_counter() - began
        cost = f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU and {usage.ru_maxrss >> 10} MB"
        print(f"{file.stem}: trained in {seconds:.0f} s, with {cost}")
    return stream.load_model(file)


def summary(scores: Evaluation) -> str:
    figures = [] if scores.accuracy is None else [f"accuracy {scores.accuracy:.1%}"]
    if (e := scores.events) and e.onset_delay and e.end_delay:
        figures += [
            f"F1 {e.f1:.3f} (paper's rule P {e.paper_precision:.2f} R {e.paper_recall:.2f})",
            f"onset {e.onset_delay.median:.2f}/{e.onset_delay.p90:.2f} s",
            f"end {e.end_delay.median:.2f}/{e.end_delay.p90:.2f} s",
            f"cancelled {e.cancelled_share:.1%}",
            f"false starts {e.false_starts_per_minute:.1f}/min",
        ]
        figures += [] if e.parts_right is None else [f"parts {e.parts_right:.1%}"]
    return ", ".join(figures)


def report(title: str, recordings: list[Recording], model: PoseModel) -> None:
    print(f"{title}: {summary(evaluate(recordings, model))}", flush=True)


def without_parts(dataset: Path, models: Path, test: list[Recording]) -> None:
    """Parts found from the motion alone, with left and right classes apart and then merged."""
    name, merging = dataset.name, models / f"{dataset.name}-merge.csv"
    report(
        f"{name}, no parts", test, trained(dataset, models / f"{name}-p.model", "--ignore-parts")
    )
    labels = sorted({label for each in test for label in each.labels()})
    rows = (f"{label},{re.sub('^(left|right)_', '', label)}\n" for label in labels)
    merging.write_text("from,to\n" + "".join(rows))
    model = trained(dataset, models / f"{name}-m.model", "--ignore-parts", "--map", merging)
    merged = load_dataset(dataset, "test", label_map=read_label_map(merging))
    report(f"{name}, no parts, sides merged", merged, model)


def online_activity_accuracy(groups: list[list[Recording]], model: PoseModel) -> float:
    """How often the activity last reported is right when a recording in a joined stream ends."""
    right = []
    for group in groups:
        joined, ends = join(group)
        events = [e for e in replay(joined.track, stream.Engine(model)) if e.type == "activity"]
        for each, end in zip(group, ends, strict=True):
            labels = [None, *(event.label for event in events if event.time <= end)]
            right.append(labels[-1] == each.activity)
    return float(np.mean(right))


def reliability(recordings: list[Recording], model: PoseModel) -> str:
    """For low, middling and high scores of finished actions: their mean, and the share right."""
    rows = []
    for each in recordings:
        ends = detections_in(replay(each.track, stream.Engine(model)))
        right = {end.id for _, end in match(each.intervals or (), ends)}
        rows += [(end.score, end.id in right) for end in ends]
    scores = np.array(rows)
    bands = [scores[np.digitize(scores[:, 0], [0.6, 0.9]) == band] for band in range(3)]
    return ", ".join(
        "{:.2f} is {:.2f} ({})".format(*b.mean(axis=0), len(b)) for b in bands if len(b)
    )


def window_agreement(recording: Recording, model: PoseModel, stride: int = 7) -> list[bool]:
    """At every few steps: is the sliding window's activity that of decoding the window afresh?"""
    agreed, width = [], round(model.window * model.rate)
    for *_, poses in resample_track(recording.track, model.rate, model.dimensions):
        seen, viterbi = observe_all(model, poses), Viterbi(model.energy, 2)
        totals = [viterbi.trellis.total.copy()]
        for step in range(len(poses)):
            viterbi.push(seen.slice(step, step + 1))
            totals.append(viterbi.trellis.total.copy())
        for stop in range(width, len(poses), stride):
            afresh = Decoding(model.energy, seen.slice(stop - width, stop)).energies
            sliding = totals[stop] - totals[stop - width]
            agreed.append(
                len({Verdict.of(each, width, model).activity for each in (sliding, afresh)}) == 1
            )
    return agreed


def measure(dataset: Path, models: Path) -> None:
    name, test = dataset.name, load_dataset(dataset, "test")
    model, groups = trained(dataset, models / f"{name}.model"), shuffled_by_subject(test)
    report(name, test, model)
    if test[0].intervals is not None:
        print(f"{name}, scores: {reliability(test, model)}")
    if name == "precog":
        actions = shuffled_by_subject([piece for each in test for piece in single_actions(each)])
        report("precog, spliced", [join(group)[0] for group in actions], model)
    if name == "msr_action3d":
        report("msr_action3d, joined", [join(group, pause=2.0)[0] for group in groups], model)
    if name == "jhmdb14_poses":
        for split in ("split2", "split3"):
            model = trained(dataset, models / f"{name}-{split}.model", "--split", split)
            report(f"{name}, {split}", load_dataset(dataset, "test", split=split), model)
    if name in ("precog", "composed"):
        agreed = [each for group in groups for each in window_agreement(join(group)[0], model)]
        accuracy = online_activity_accuracy(groups, model)
        print(
            f"{name}, joined: online activity {accuracy:.1%}, window agrees {np.mean(agreed):.1%}"
        )
        without_parts(dataset, models, test)


if __name__ == "__main__":
    data, models, *names = sys.argv[1:]
    Path(models).mkdir(exist_ok=True)
    for name in names or SETS.split():
        measure(Path(data, name), Path(models))
