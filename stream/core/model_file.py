"""The model container: a zip of one JSON header and plain `.npy` arrays. Nothing in it can run."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream.core.errors import InputError
from stream.core.files import replacing

VERSION = 1
MAX_BYTES = 1 << 30  # unpacked
_HEADER = "actionstream.json"
_FIRST_NAME_AT = 30  # in any zip file


class Stored(NamedTuple):
    header: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def array(
        self, key: str, shape: tuple[int | None, ...], dtype: Any = np.float32
    ) -> NDArray[Any]:
        """An array that has this shape, in which None is any length, and only sane values."""
        value = self.arrays[key]
        fits = all(
            wanted in (None, length) for wanted, length in zip(shape, value.shape, strict=False)
        )
        is_sane = ((value > -1e9) & (value < 1e9)).all()  # abs() overflows on the least integer
        require(key, value.ndim == len(shape) and fits and is_sane)
        return np.ascontiguousarray(value, dtype)


def require(what: str, condition: Any) -> None:
    if not condition:
        raise ValueError(f"bad {what}")


def check_destination(path: Path) -> None:
    """Refuse a place where a model cannot be written, or would replace something else."""
    try:
        if not os.access(path.parent, os.W_OK) or not path.parent.is_dir():
            raise InputError(f"{path}: cannot write in {path.parent}; choose a folder that exists")
        if path.exists() and not (path.is_file() and _starts_as_model(path)):
            raise InputError(f"{path}: exists and is not a model; choose another name")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; choose another name") from error


def write_model_file(path: Path, stored: Stored) -> None:
    """Write all of it or nothing. The same model always gives the same bytes."""
    check_destination(path)
    try:
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            text = json.dumps({"version": VERSION, **stored.header}, indent=1)
            archive.writestr(zipfile.ZipInfo(_HEADER), text)
            for name, array in stored.arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                    np.lib.format.write_array(member, array.copy("C"), allow_pickle=False)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; the model was not saved") from error


def read_model_file(path: Path) -> Stored:
    """The header and the arrays, with their checksums verified."""
    try:
        if not _starts_as_model(path):
            raise InputError(f"{path}: not a model file; make one with `actionstream train`")
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path}: unpacks to over {MAX_BYTES >> 20} MB, the limit")
            header = json.loads(archive.read(_HEADER))
            if header["version"] != VERSION:
                raise InputError(
                    f"{path}: model format {header['version']}, but this release reads format "
                    f"{VERSION}; upgrade actionstream"
                )
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()[1:]
            }
            return Stored(header, arrays)
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(
            f"{path}: {error.strerror}; give a model file, or pose or video"
        ) from error
    except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, *MALFORMED) as error:
        raise damaged(path, error) from error


MALFORMED = (ArithmeticError, LookupError, OSError, RuntimeError, TypeError, ValueError)


def damaged(path: Path, error: BaseException) -> InputError:
    return InputError(
        f"{path}: the model file is cut off or damaged ({error}); copy or train it again"
    )


def _starts_as_model(path: Path) -> bool:
    """True also of a model that was cut off, however early."""
    with path.open("rb") as file:
        start = file.read(_FIRST_NAME_AT + len(_HEADER))
    return b"PK".startswith(start[:2]) and _HEADER.encode().startswith(start[_FIRST_NAME_AT:])
