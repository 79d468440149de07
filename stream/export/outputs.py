"""What `annotate -o` writes, and where. All of it is checked before any work is done."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from stream.core.errors import InputError
from stream.core.files import staging

TABLE, ELAN = ".csv", ".eaf"
CODECS = {".mp4": "mp4v", ".avi": "MJPG"}  # OpenCV's wheel has no H.264 encoder
NAME = "{name}"


class Output(NamedTuple):
    path: Path
    of: int | None  # the input's index, or None for a table of them all

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()


def plan_outputs(
    patterns: Sequence[str | Path], inputs: Sequence[str | Path], *, overwrite: bool
) -> list[Output]:
    """`{name}` in a pattern stands for each input's name, less its suffix."""
    outputs = [output for pattern in patterns for output in _expand(str(pattern), inputs)]
    try:  # a missing input would otherwise stop the batch only when its turn came
        read = {_identity(Path(file)) for file in inputs if outputs}
    except OSError as error:
        raise InputError(
            f"{error.filename}: cannot be read ({error.strerror}); check the path"
        ) from None
    taken = set()
    for path, _ in outputs:
        if path.exists():
            if _identity(path) in read:
                raise InputError(f"{path}: is one of the inputs; choose another name")
            if not path.is_file():
                raise InputError(f"{path}: exists and is not a file; choose another name")
            if not overwrite:  # it may hold somebody's corrections
                raise InputError(f"{path}: exists; choose another name, or give --overwrite")
        if (place := str(path.resolve()).casefold()) in taken:
            raise InputError(
                f"{path}: would be written twice; name each output once, and annotate inputs of "
                "the same name into different folders"
            )
        taken.add(place)
    return outputs


@contextmanager
def drafting(outputs: Sequence[Output]) -> Iterator[list[Path]]:
    """A hidden name beside each output, under which to write it. Whatever is left there goes."""
    with ExitStack() as stack:
        folders = dict.fromkeys(output.path.parent for output in outputs)
        stages = {folder: stack.enter_context(staging(folder)) for folder in folders}
        yield [stages[each.path.parent] / f"{n}{each.suffix}" for n, each in enumerate(outputs)]


def _expand(pattern: str, inputs: Sequence[str | Path]) -> list[Output]:
    suffix = Path(pattern).suffix.lower()
    if suffix not in (TABLE, ELAN, *CODECS):
        raise InputError(
            f"{pattern}: its suffix must say what to write; end it in {TABLE}, {ELAN}, "
            f"{' or '.join(CODECS)}"
        )
    if NAME not in pattern and suffix == TABLE:
        return [Output(Path(pattern), None)]
    if NAME not in pattern and len(inputs) > 1:
        raise InputError(
            f"{pattern}: holds one recording, but {len(inputs)} are given; write one for each, "
            f"with -o '{Path(pattern).with_stem(NAME)}'"
        )
    stems = (Path(Path(file).name.removesuffix(".gz")).stem for file in inputs)
    names = (stem if stem.strip(".") else "_" for stem in stems)  # ".." would leave the folder
    return [Output(Path(pattern.replace(NAME, name)), index) for index, name in enumerate(names)]


def _identity(path: Path) -> tuple[int, int]:
    """The same for every name of one file, links included."""
    status = path.stat()
    return status.st_dev, status.st_ino
