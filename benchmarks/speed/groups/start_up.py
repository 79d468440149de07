"""From starting a process to its first result."""

from collections.abc import Iterator

from benchmarks.speed.bench import SHORT, Bench
from benchmarks.speed.commands import Word, command, first_output, python
from benchmarks.speed.table import COMMAND, PYTHON, Comparison, Row, duration
from benchmarks.speed.timing import best, least

_LIBRARIES = "import numpy, numba"


def imports(bench: Bench) -> Iterator[Row]:
    bare = "bare Python", duration(best(python, "pass"))
    yield Comparison("`--help`", "", *bare).row(COMMAND, duration(best(command, "--help")))
    imported = duration(best(python, "import stream"))
    yield Comparison("`import stream`", "", *bare).row(PYTHON, imported)
    ready = best(python, "import stream; stream.Engine(stream.load_model('pose'))")
    libraries = f"`{_LIBRARIES}`", duration(best(python, _LIBRARIES))
    yield Comparison("start to a ready engine", "", *libraries).row(PYTHON, duration(ready))


def first_frames(bench: Bench) -> Iterator[Row]:
    yield from _starts(bench, "a pose file, to its first event", "run", bench.poses(SHORT).path)
    yield from _starts(bench, "the demo, to its first event", "demo", "--json")
    detect = "run", bench.two_pictures(), "--model", "video"
    yield from _starts(bench, "a video of two frames, the detector", *detect)


def first_poses_in_a_video(bench: Bench) -> Iterator[Row]:
    bench.require("camera")
    command("run", bench.two_pictures())  # which fetches the weights, if nothing has yet
    yield from _starts(bench, "a video of two frames, the pose model", "run", bench.two_pictures())


def _starts(bench: Bench, name: str, *args: Word) -> Iterator[Row]:
    libraries = f"`{_LIBRARIES}`", duration(best(python, _LIBRARIES))
    cached = duration(least(first_output, *args))
    yield Comparison("start, kernels cached", name, *libraries).row(COMMAND, cached)
    if not bench.quick or args[0] == "demo":  # compiling cannot be shrunk, so a check does it once
        cold = duration(first_output(*args, NUMBA_CACHE_DIR=bench.new()))
        yield Comparison("start, first ever run", name, *libraries).row(COMMAND, cold)
