"""Input past the limits of docs/limits.md, read under caps on memory and CPU time.

uv run python -m benchmarks.reliability.oversized

Each case must be refused with the expected words. The table gives what that cost.
"""

import gzip
import io
import json
import logging
import multiprocessing
import os
import resource
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import stream
from benchmarks.processes import mebibytes
from benchmarks.reliability.fuzz.samples import ELAN, LABEL_STUDIO, ROOT
from offline_train import load_dataset, load_settings
from offline_train.importing import Hints, import_files
from stream.core.errors import InputError
from stream.sources.pose_file import read_pose_file

MEMORY, SECONDS = 2 << 30, 120  # for all the cases together, beyond what the imports take
HEAD = b"time,person,head_x,head_y\n"


def bomb(start: bytes, unit: bytes, megabytes: int = 2000) -> bytes:
    """Gzip members simply follow each other."""
    return gzip.compress(start) + gzip.compress(unit * (10**6 // len(unit))) * megabytes


def rows(start: bytes, line: str, count: int) -> bytes:
    return start + "".join(line.format(n=n, time=n / 32) for n in range(count)).encode()


def npy(array: np.ndarray) -> bytes:
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def model(changes: dict[str, bytes], compression: int = zipfile.ZIP_STORED) -> bytes:
    with zipfile.ZipFile(ROOT / "tests/format_1.model") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in (members | changes).items():
            archive.writestr(name, data, compression if name in changes else zipfile.ZIP_STORED)
    return file.getvalue()


def huge_shape() -> bytes:
    return model(
        {"eta.npy": npy(np.zeros(1, "f4")).replace(b"(1,), }" + b" " * 12, b"(1000000000000,), }")}
    )


def huge_graph() -> bytes:
    """Each of 20,000 actionlets could follow any other."""
    arm = np.tile([[0] * 5, [1] * 5, range(5)], 20_000)
    return model(
        {"actionlets.npy": npy(np.hstack([[[0]] * 3, arm, [[1, 2, 3], [0] * 3, [0] * 3]]))}
    )


def many_intervals() -> bytes:
    value = {"ranges": [{"start": 1, "end": 2}] * 10_000, "timelinelabels": ["a"] * 10_000}
    return json.dumps(
        LABEL_STUDIO | {"annotations": [{"completed_by": 1, "result": [{"value": value}]}]}
    ).encode()


def entities(definition: bytes) -> bytes:
    return ELAN.replace(b"?>", b"?><!DOCTYPE a [%s]>" % definition).replace(b"wave", b"&e9;")


def play(path: Path) -> None:
    for _ in stream.open_source(path):
        pass


def imported(path: Path) -> None:
    import_files([path], path.with_name("out.csv"), Hints(fps=30))


READERS: dict[str, Callable[[Path], object]] = {
    "run": play,
    "annotate": read_pose_file,
    "import": imported,
    "recordings": lambda path: load_dataset(path.parent, "train"),
    "a": stream.load_model,
    "settings": load_settings,
}
_LAUGHS = b"".join(b'<!ENTITY e%d "%s">' % (n + 1, b"&e%d;" % n * 10) for n in range(9))
_WIDE = ",".join(["file", *(f"c{n}" for n in range(9999))]).encode()
_POSE = b'[{"image_id": %s, "keypoints": [' + b"9," * 50 + b"9]}]"

# The file's name, which says how it is read; its content; and words of the refusal.
CASES: dict[str, tuple[str, Callable[[], bytes], str]] = {
    "2 GB line, gzipped": ("run.csv.gz", partial(bomb, HEAD, b"1"), "1,048,576 characters"),
    "2 GB of zeros, gzipped": ("run.csv.gz", partial(bomb, HEAD, b"\0"), "not UTF-8"),
    "2 GB of one row, gzipped": ("run.csv.gz", partial(bomb, HEAD, b"0,0,1,1\n"), "in a frame"),
    "2 GB in quotes, gzipped": ("run.csv.gz", partial(bomb, HEAD + b'"', b"a\n"), "a quote"),
    "100,000 columns": ("run.csv", partial(rows, b"time", ",c{n}", 100_000), "10,000 columns"),
    "2,000 people at once": ("run.csv", partial(rows, HEAD, "0,{n},1,1\n", 2000), "in a frame"),
    "110,000 people": ("run.csv", partial(rows, HEAD, "{time},{n},1,1\n", 110_000), "100,000 p"),
    "person 1e30": ("run.csv", lambda: HEAD + b"0,1e30,1,1\n", "column person"),
    "time 1e300": ("run.csv", lambda: HEAD + b"0,0,1,1\n1e300,0,1,1\n", "is no time"),
    "frame 1e17": ("import.json", lambda: _POSE % (b"9" * 17), "too large"),
    "short rows, wide header": ("recordings.csv", lambda: _WIDE + b"\na" * 300_000, "list it once"),
    "a name of 100 kB": ("recordings.csv", lambda: b"file\n" + b"a" * 10**5, "10,000 characters"),
    "a path too long to open": ("recordings.csv", lambda: b"file\n%s.csv" % (b"a" * 999), "exist"),
    "XML entities of 3 GB": ("import.eaf", partial(entities, _LAUGHS), "DOCTYPE"),
    "XML entity of a file": ("import.eaf", partial(entities, b'<!ENTITY e9 SYSTEM "a">'), "DOCT"),
    "XML 1,000,000 deep": ("import.eaf", lambda: b"<a>" * 10**6, "nested"),
    "JSON 1,000,000 deep": ("import.1.json", lambda: b'{"people":' + b"[" * 10**6, "not JSON"),
    "100,000,000 intervals": ("import.json", many_intervals, "1,000,000 intervals"),
    "64 kB of blank lines": ("import.txt", lambda: b"\n" * 65_000, "not recognised"),
    "model: array of 4 TB": ("a.model", huge_shape, "damaged"),
    "model: 400,000,000 edges": ("a.model", huge_graph, "damaged (bad gamma)"),
    "model: pickle": ("a.model", lambda: model({"eta.npy": npy(np.array([{}]))}), "other than"),
    "model: header of 18 MB": (
        "a.model",
        lambda: model({"actionstream.json": b"[]," * 6_000_000}),
        "header",
    ),
    "TOML 10,000 deep": ("settings.toml", lambda: b"a = " + b"[" * 10_000, "settings are TOML"),
    "TOML key of 40,000 parts": ("settings.toml", lambda: b"a." * 40_000 + b"a = 1", "dots"),
}
QUICK = list(CASES)
CASES |= {
    "2 GB of newlines, gzipped": ("run.csv.gz", partial(bomb, HEAD, b"\n"), "5,000,000 lines"),
    "2 GB of spaces, gzipped": ("run.csv.gz", partial(bomb, HEAD, b" " * 999 + b"\n"), "500 MB"),
    "the same, imported": (
        "import.csv.gz",
        partial(bomb, b"frame,x32\n", b" " * 999 + b"\n"),
        "500 MB",
    ),
    "5,100,000 rows, whole": (
        "annotate.csv",
        partial(rows, HEAD, "{time},0,1,1\n", 5_100_000),
        "5,000,000 rows",
    ),
    "1,100,000 short poses": (
        "import.csv",
        partial(rows, b"frame,x32,y32,x11,y11\n", "{n},1,1,1,1\n", 1_100_000),
        "1,000,000 poses",
    ),
    "JSON of 60,000,000 lists": (
        "import.1.json",
        lambda: b'{"people":[' + b"[]," * 60_000_000,
        "values",
    ),
    "XML of 40,000,000 elements": ("import.eaf", lambda: b"<a>" + b"<a/>" * 40_000_000, "values"),
    "model: deflated zeros": (
        "a.model",
        lambda: model({"eta.npy": bytes(10**8)}, zipfile.ZIP_DEFLATED),
        "zipped anew",
    ),
    "model: bzip2 zeros": (
        "a.model",
        lambda: model({"eta.npy": bytes(10**8)}, zipfile.ZIP_BZIP2),
        "zipped anew",
    ),
}


def outcomes(names: Iterable[str]) -> list[tuple[str, str, float, int]]:
    """Each case's message, CPU seconds, and the most megabytes in use so far."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _cap) as pool:
        return list(pool.map(_outcome, names))


def _cap() -> None:
    logging.disable()
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    if sys.platform == "linux":  # others do not enforce it
        cap = round(2**20 * mebibytes(os.getpid(), "VmSize")) + MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))


def _outcome(name: str) -> tuple[str, str, float, int]:
    file, content, _ = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, file)).write_bytes(content())
        began, message = time.process_time(), "(was read)"
        try:
            READERS[file.partition(".")[0]](path)
        except InputError as error:
            message = str(error).replace(folder, "")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    return name, message, time.process_time() - began, peak


if __name__ == "__main__":
    results = outcomes(CASES)
    print("| input | CPU seconds | peak MB so far | message |\n|---|---|---|---|")
    for name, message, seconds, peak in results:
        print(f"| {name} | {seconds:.2f} | {peak} | {message[:90]} |")
    sys.exit(any(CASES[name][2] not in message for name, message, _, _ in results))
