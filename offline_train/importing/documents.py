"""JSON, XML and text files from strangers."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from stream.core.errors import InputError

MAX_BYTES = 200_000_000


def read_json(path: Path) -> Any:
    data = _read(path)
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: cut off or not JSON ({error}); export it again") from None


def read_xml(path: Path) -> Element:
    def refuse(*_: object) -> None:
        raise InputError(
            f"{path}, line {parser.CurrentLineNumber}: has a DOCTYPE, whose entities could fill "
            "the memory or read other files; delete it"
        )

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(_read(path), True)
    except expat.ExpatError as error:
        raise InputError(f"{path}: cut off or not XML ({error}); save it again") from None
    return builder.close()


@contextmanager
def expecting(place: object, what: str) -> Iterator[None]:
    """Lets a reader assume a document's structure, and explains when that was wrong."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        fault = f"no {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"{place}: is not {what} ({fault[:100]}); export it again, or give the right --format"
        ) from None


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_BYTES // 10**6} MB; export it in parts")
    return path.read_bytes()
