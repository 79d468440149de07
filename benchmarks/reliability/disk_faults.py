"""Every command that writes a file, under every fault of a disk, a signal, a stream or a rival.

uv run python -m benchmarks.reliability.disk_faults [COMMAND...]

Needs Linux and root, to mount a small disk of its own. After each trial the output must be whole,
absent or as it was, no process may be left, and there may be no traceback.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import stream
from benchmarks.processes import ACTIONSTREAM, start_python
from offline_train import load_dataset, write_dataset
from offline_train.synthetic import synthetic_recordings
from stream.bus.keys import read_key
from stream.sources.performer import Cue, perform
from stream.sources.pose_file import write_pose_file
from stream.sources.video_file import probe_video

MOMENTS = 3  # for each signal: one in each third of a run
PATIENCE = 120  # seconds
QUICK = "[pose]\nposelets = 12\n[pose.evidence]\neffort = 0.05\nnetworks = 2\nhidden = 16\n"


class Command(NamedTuple):
    words: str  # followed by the output
    output: str
    check: Callable[[Path], object]  # raises if the output is half written
    replaces: bool = False  # then it begins with an earlier output in place


def check_recording(path: Path) -> None:
    try:
        list(stream.open_source(path))
    except stream.InputError as error:  # one that was killed at once has only its heading
        assert "holds no frames" in str(error)


def check_takes(folder: Path) -> None:
    assert all(len(each.intervals or ()) == 1 for each in load_dataset(folder, "train"))


def check_report(path: Path) -> None:
    assert path.read_text().endswith("</html>")


def check_keys(folder: Path) -> None:
    for path in folder.glob("*.key"):
        assert read_key(path).publisher == read_key(folder / "publisher.key").public


COMMANDS = {
    "run": Command("run me.csv --json --record", "a.mcap", check_recording),
    "record": Command(
        "record me.csv --prompt wave --repeats 4 --idle 0 --speed max -o", "a", check_takes, True
    ),
    "train": Command("train set --config quick.toml -o", "a.model", stream.load_model, True),
    "import": Command("import classes -o", "a", lambda folder: load_dataset(folder, "train")),
    "annotate": Command("annotate classes/wave/0.csv --overwrite -o", "a.mp4", probe_video, True),
    "evaluate": Command("evaluate set --report", "a.html", check_report, True),
    "crossval": Command("crossval set --config quick.toml --report", "a.html", check_report, True),
    "keys": Command("keys", "a", check_keys, True),
}


def make_inputs() -> None:
    recordings = synthetic_recordings(range(2))
    write_dataset(
        "set", [each for each in recordings if each.activity == "sparring"], recordings[1:2]
    )
    Path("quick.toml").write_text(QUICK)
    cues = [Cue("wave", ("right_arm",), at, at + 1.5) for at in (8.5, 16.5, 24.5, 32.5)]
    write_pose_file("me.csv", [perform(cues, seed=0, duration=40)])
    for number, name in enumerate(("wave", "kick")):
        Path("classes", name).mkdir(parents=True)
        write_pose_file(f"classes/{name}/0.csv", [recordings[number].track])


def launch(command: Command, output: Path, **streams: Any) -> subprocess.Popen[str]:
    name = [f"robot{random.getrandbits(32)}"] if command.words == "keys" else []
    words = *command.words.split(), output, *name
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} | streams
    return start_python(*ACTIONSTREAM, *words, start_new_session=True, **streams)


def finish(process: subprocess.Popen[str], statuses: set[int]) -> None:
    """Its stderr closes only once its workers have gone too."""
    try:
        said = process.communicate(timeout=PATIENCE)[1] or ""
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    is_clear = "Traceback" not in said and said.count("error:") == (process.returncode == 1)
    assert is_clear and process.returncode in statuses, f"status {process.returncode}: {said}"


@contextmanager
def small_disk(folder: Path, output: Path, room: int | None) -> Iterator[Path]:
    """`folder`'s copy on a disk with so many bytes free, or on one that is read-only."""
    disk = Path(tempfile.mkdtemp(dir="."))
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
    try:
        shutil.copytree(folder, disk, dirs_exist_ok=True)
        if room is None:
            subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
        else:
            (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))
        yield disk / output.name
    finally:
        subprocess.run(["umount", disk], check=True)


def trial(command: Command, output: Path, fault: str, value: Any) -> None:
    def verify(path: Path) -> None:
        if command.replaces or path.exists():
            command.check(path)

    if fault == "disk":
        with small_disk(output.parent, output, value) as path:
            finish(launch(command, path), {1} if not value else {0, 1})
            verify(path)
            assert not list(path.parent.rglob("*.partial"))
    elif fault == "no folder":
        finish(launch(command, Path("me.csv", output.name)), {1})
    elif fault == "signal":
        number, delay = value
        process = launch(command, output)
        with suppress(subprocess.TimeoutExpired):
            process.wait(delay)
        with suppress(ProcessLookupError):  # a terminal signals the whole group
            (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        finish(process, {0, 1, -number, 128 + number})
        assert number == signal.SIGKILL or not list(output.parent.rglob("*.partial"))
    elif fault == "closed pipe":
        reading, writing = os.pipe()
        os.close(reading)
        finish(launch(command, output, stdout=writing, stderr=writing), {0, 141})
        os.close(writing)
        command.check(output)
    elif fault == "full stdout":
        with Path("/dev/full").open("w") as full:
            finish(launch(command, output, stdout=full), {0, 1})
        command.check(output)
    elif fault == "rival":
        for process in [launch(command, output) for _ in range(2)]:
            finish(process, {0} if command.replaces else {0, 1})
        command.check(output)
    verify(output)


def faults(seconds: float) -> Iterator[tuple[str, Any]]:
    yield from (("disk", room) for room in (None, 0, 4096))
    yield from ((fault, None) for fault in ("no folder", "closed pipe", "full stdout", "rival"))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        for third in range(MOMENTS):  # Python itself needs a moment before any handler can be set
            yield "signal", (number, 0.1 + seconds * (third + random.random()) / MOMENTS)


def main() -> None:
    random.seed(0)
    tried, failed = Counter[str](), 0
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["TMPDIR"] = scratch
        make_inputs()
        for name in sys.argv[1:] or COMMANDS:
            command, earlier = COMMANDS[name], Path(tempfile.mkdtemp(dir="."))
            began = time.monotonic()
            finish(launch(command, earlier / command.output), {0})
            for fault, value in faults(time.monotonic() - began):
                folder = Path(tempfile.mkdtemp(dir="."))
                if command.replaces:
                    shutil.copytree(earlier, folder, dirs_exist_ok=True)
                tried[fault] += 1
                try:
                    trial(command, folder / command.output, fault, value)
                except Exception as error:
                    failed += 1
                    print(f"{name}, {fault} {value}: {error!r}", file=sys.stderr)
    print(json.dumps({"tried": tried, "failed": failed}))
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
