"""The model container: a zip of one JSON header and plain `.npy` arrays. Nothing in it can run."""

import json
import os
import re
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream.core.errors import InputError
from stream.core.files import replacing

VERSION = 1
MAX_BYTES = 1 << 30
MAX_HEADER = 1 << 24  # bytes
MAX_ARRAYS = 1000
_HEADER = "actionstream.json"
_FIRST_NAME_AT = 30  # in any zip file
# Plain numbers only. numpy's own reader evaluates this text, and trusts the size that it states.
_NPY = re.compile(
    rb"\x93NUMPY\x01\x00..\{'descr': '(?P<type>\|[biu]1|[<>][fiu][248])', 'fortran_order': False, "
    rb"'shape': \((?P<shape>[\d, ]{0,99})\), \} *\n",
    re.DOTALL,
)


class Stored(NamedTuple):
    header: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def array(
        self, key: str, shape: tuple[int | None, ...], dtype: Any = np.float32, *, most: float = 1e9
    ) -> NDArray[Any]:
        """An array of this shape, in which None is any length, with values under `most` in size."""
        value = self.arrays[key]
        fits = all(
            wanted in (None, length) for wanted, length in zip(shape, value.shape, strict=False)
        )
        require(key, value.ndim == len(shape) and fits)
        require(key, -most < float(value.min(initial=0)) and float(value.max(initial=0)) < most)
        converted = np.ascontiguousarray(value, dtype)
        require(key, converted.dtype.kind == "f" or (converted == value).all())
        return converted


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
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(
                f"{path}: over the limit of {MAX_BYTES >> 20:,} MiB; train a smaller one"
            )
        with zipfile.ZipFile(path) as archive:
            head, *members = everything = archive.infolist()
            # So nothing unpacks to more than the file's own size.
            if any(member.compress_type != zipfile.ZIP_STORED for member in everything):
                raise InputError(f"{path}: was zipped anew; use the file as `train` wrote it")
            require("size", sum(member.compress_size for member in everything) < size)
            require("header", head.compress_size <= MAX_HEADER and len(members) <= MAX_ARRAYS)
            header = json.loads(archive.read(head))
            require("version", type(header["version"]) is int)
            if header["version"] != VERSION:
                raise InputError(
                    f"{path}: model format {header['version']}, but this release reads format "
                    f"{VERSION}; upgrade actionstream"
                )
            arrays = {
                member.filename.removesuffix(".npy"): _array(archive.read(member))
                for member in members
            }
            return Stored(header, arrays)
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(
            f"{path}: {error.strerror}; give a model file, or pose or video"
        ) from error
    except (zipfile.BadZipFile, EOFError, *MALFORMED) as error:
        raise damaged(path, error) from error


MALFORMED = (ArithmeticError, LookupError, OSError, RuntimeError, TypeError, ValueError)


def damaged(path: Path, error: BaseException) -> InputError:
    return InputError(
        f"{path}: the model file is cut off or damaged ({ascii(str(error))[1:-1][:100]}); copy or "
        "train it again"
    )


def _array(data: bytes) -> NDArray[Any]:
    if not (start := _NPY.match(data)):
        raise ValueError("an array of something other than numbers")
    shape = [int(length) for length in start["shape"].replace(b",", b" ").split()]
    return np.frombuffer(data, start["type"].decode(), offset=start.end()).reshape(shape).copy()


def _starts_as_model(path: Path) -> bool:
    """True also of a model that was cut off, however early."""
    with path.open("rb") as file:
        start = file.read(_FIRST_NAME_AT + len(_HEADER))
    return b"PK".startswith(start[:2]) and _HEADER.encode().startswith(start[_FIRST_NAME_AT:])
