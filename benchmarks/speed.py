"""Decoder steps a second through each interface, beside the paper's 400-best search.

uv run python -m benchmarks.speed MODEL DATASET

Everything is timed in turn, on one stream joined from the dataset's test rows.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import stream
from benchmarks.best400 import best400
from benchmarks.streams import join
from offline_train import load_dataset
from stream.bus.address import free_address
from stream.core.skeleton import Track
from stream.hierarchy.clock import resample_track
from stream.hierarchy.model import PoseModel
from stream.online.annotation import annotate_tracks, observe_all
from stream.sources.pose_file import PoseFile, write_pose_file

COMMAND = [sys.executable, "-m", "stream.cli"]


def seconds(job: Callable[[], object]) -> float:
    """The least of three runs."""
    spans = []
    for _ in range(3):
        began = time.perf_counter()
        job()
        spans.append(time.perf_counter() - began)
    return min(spans)


def push_times(model: PoseModel, track: Track) -> np.ndarray:
    engine, spans = stream.Engine(model), []
    for frame in list(PoseFile(track.times, (track,)).frames()):
        began = time.perf_counter()
        engine.push(frame)
        spans.append(time.perf_counter() - began)
    return np.array(spans)


def command(*args: str | Path) -> None:
    subprocess.run([*COMMAND, *args], check=True, stdout=subprocess.DEVNULL)


def over_the_bus(file: Path, model: Path) -> None:
    address = free_address()
    with subprocess.Popen([*COMMAND, "publish", file, "--to", address, "--speed", "max"]):
        command("run", address, "--model", model, "--json")


def main(model_file: Path, dataset: Path, scratch: Path) -> None:
    model, recordings = stream.load_model(model_file), load_dataset(dataset, "test")
    track, info = join(recordings)[0].track, stream.info(model)
    stretches = [poses for *_, poses in resample_track(track, model.rate, model.dimensions)]
    steps = sum(map(len, stretches))
    sizes = info["poselets"], len(model.activities), info["actionlets"], steps
    print("K = {}, {} activities, actionlets by limb {}, {} steps".format(*sizes))

    # The baseline gets its descriptors and evidence for nothing.
    seen = observe_all(model, stretches[0][:200])
    baseline = len(seen.visible) / seconds(lambda: best400(model, seen))

    def show(name: str, span: float, spans: Sequence[float] | np.ndarray = ()) -> None:
        tail = np.percentile(spans, [50, 99]) * 1e6 if len(spans) else None
        note = "" if tail is None else "  median {:.0f} us, p99 {:.0f} us".format(*tail)
        print(f"{name:24}{steps / span:8.0f} steps/s{steps / span / baseline:7.1f}x{note}")

    show("400-best search", steps / baseline)
    noise = np.random.default_rng(0).normal(0, np.nanstd(track.joints) / 8, track.joints.shape)
    for name, poses in (("", track.joints), (", noise", np.float32(track.joints + noise))):
        spans = min((push_times(model, Track(track.times, poses)) for _ in range(3)), key=np.sum)
        show(f"Engine.push{name}", spans.sum(), spans)
    show("annotate, in memory", seconds(lambda: annotate_tracks([track], model)))

    long, short = scratch / "long.csv", scratch / "short.csv"
    write_pose_file(long, [track])
    write_pose_file(short, [Track(track.times[:2], track.joints[:2])])
    start_up = seconds(lambda: command("run", short, "--model", model_file))
    show("run FILE", seconds(lambda: command("run", long, "--model", model_file, "--json")))
    show("publish and run", seconds(lambda: over_the_bus(long, model_file)))
    show("annotate FILE", seconds(lambda: command("annotate", long, "--model", model_file)))
    print(f"The commands include {start_up:.2f} s of start-up.")
    print(f"--help takes {seconds(lambda: command('--help')):.2f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(folder))
