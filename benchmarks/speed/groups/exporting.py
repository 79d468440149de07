"""`annotate` with outputs, beside `annotate` without them."""

from collections.abc import Iterator
from pathlib import Path

import stream
from benchmarks.speed.bench import Bench, Sample
from benchmarks.speed.commands import command
from benchmarks.speed.inputs import pictures_of, write_video
from benchmarks.speed.table import COMMAND, PYTHON, Comparison, Row, duration
from benchmarks.speed.timing import best


def tables(bench: Bench) -> Iterator[Row]:
    for sample in bench.pose_files():
        for interface in (PYTHON, COMMAND):
            plain = duration(_annotating(bench, interface, sample, "pose"))
            against = Comparison("export to CSV and ELAN", sample.name, "`annotate`", plain)
            seconds = _annotating(bench, interface, sample, "pose", ".csv", ".eaf")
            yield against.row(interface, duration(seconds))


def films(bench: Bench) -> Iterator[Row]:
    for interface, sample in zip((PYTHON, COMMAND), bench.videos(), strict=True):
        copying = best(lambda path: write_video(bench.new(".mp4"), pictures_of(path)), sample.path)
        plain = duration(_annotating(bench, interface, sample, "video") + copying)
        against = Comparison("export to video", sample.name, "`annotate` and re-encoding", plain)
        yield against.row(
            interface, duration(_annotating(bench, interface, sample, "video", ".mp4"))
        )


def _annotating(bench: Bench, interface: str, sample: Sample, model: str, *suffixes: str) -> float:
    loaded = stream.load_model(model)

    def annotate(file: Path) -> None:
        outputs = [bench.new(suffix) for suffix in suffixes]
        if interface == PYTHON:
            stream.annotate_files([file], loaded, outputs=outputs)
        else:
            command("annotate", file, "--model", model, *(f"--output={path}" for path in outputs))

    return best(annotate, sample.path)
