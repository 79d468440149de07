"""Recording a run, replaying it, and recording takes for a dataset."""

from collections.abc import Iterator

from benchmarks.speed.bench import LONG, Bench, Sample
from benchmarks.speed.commands import command, run_over_the_bus
from benchmarks.speed.groups.reading import read
from benchmarks.speed.table import BUS, COMMAND, PYTHON, Comparison, Row, duration, speed
from benchmarks.speed.timing import best
from stream.core.frame import Needs


def poses(bench: Bench) -> Iterator[Row]:
    for sample in bench.pose_files():
        yield from _record_and_replay(bench, sample, "pose", Needs(pictures=False))


def pictures(bench: Bench) -> Iterator[Row]:
    yield from _record_and_replay(bench, bench.videos()[-1], "video", Needs(poses=False))


def takes(bench: Bench) -> Iterator[Row]:
    name, path, _ = bench.poses(LONG // 5)
    against = Comparison("`record`, flat out", name, "`run`", duration(best(command, "run", path)))
    seconds = best(lambda: command("record", path, "-o", bench.new(), "--speed", "max"))
    yield against.row(COMMAND, duration(seconds))


def _record_and_replay(bench: Bench, sample: Sample, model: str, needs: Needs) -> Iterator[Row]:
    (name, path, frames), recording, options = sample, bench.new(".mcap"), ("--model", model)

    def record() -> None:
        recording.unlink(missing_ok=True)
        command("run", path, "--record", recording, *options)

    plain = "`run` on the original", duration(best(command, "run", path, *options))
    seconds, size = best(record), f"{recording.stat().st_size / frames / 1000:.3g} kB a frame"
    yield Comparison("recording", name, *plain).row(COMMAND, duration(seconds), size)
    replay = Comparison("replay", name, *plain)
    yield replay.row(COMMAND, duration(best(command, "run", recording, *options)))
    yield replay.row(BUS, duration(best(run_over_the_bus, recording, *options)))
    original = speed(frames / best(read, path, needs))
    reading = Comparison("reading a recording", name, "reading the original", original)
    yield reading.row(PYTHON, speed(frames / best(read, recording, needs)))
