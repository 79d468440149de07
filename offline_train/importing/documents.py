"""JSON, XML and text files from strangers."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from stream.core.errors import InputError
from stream.core.printable import quoted

MAX_BYTES = 200_000_000
MAX_VALUES = 20_000_000  # numbers and strings
MAX_DEPTH = 100  # of XML. Python's own limit on recursion serves for JSON

_NODE = 5  # the values that a list, an object or an element counts as
_SURPRISES = LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError


def read_json(path: Path) -> Any:
    data = _read(path, value_mark=b",", node_marks=b"[{")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: cut off or not JSON ({error}); export it again") from None


def read_xml(path: Path) -> Element:
    builder, parser, depth = TreeBuilder(), expat.ParserCreate(), 0

    def refuse(*_: object) -> None:
        raise InputError(
            f"{path}, line {parser.CurrentLineNumber}: has a DOCTYPE, whose entities could fill "
            "the memory or read other files; delete it"
        )

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_DEPTH:
            raise InputError(
                f"{path}, line {parser.CurrentLineNumber}: over the limit of {MAX_DEPTH} nested "
                "elements; save it again"
            )
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    parser.StartDoctypeDeclHandler, parser.buffer_text = refuse, True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(_read(path, value_mark=b"=", node_marks=b"<"), True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two of an encoding
        raise InputError(f"{path}: cut off or not XML ({error}); save it again") from None
    return builder.close()


@contextmanager
def expecting(place: object, what: str) -> Iterator[None]:
    """Lets a reader assume a document's structure, and explains when that was wrong."""
    try:
        yield
    except InputError:
        raise
    except _SURPRISES as error:
        fault = f"no {error}" if isinstance(error, KeyError) else quoted(str(error))[1:-1]
        raise InputError(
            f"{place}: is not {what} ({fault[:100]}); export it again, or give the right --format"
        ) from None


def _read(path: Path, *, value_mark: bytes, node_marks: bytes) -> bytes:
    """Parsed, a file can take fifty times its size. So its values are counted, by their marks."""
    try:
        fits = path.stat().st_size <= MAX_BYTES
        data = path.read_bytes() if fits else b""
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    if not fits or (
        _NODE * len(data) > MAX_VALUES  # or there is no need to count
        and data.count(value_mark) + _NODE * sum(map(data.count, node_marks)) > MAX_VALUES
    ):
        raise InputError(
            f"{path}: over the limit of {MAX_BYTES // 10**6} MB or {MAX_VALUES:,} values; export "
            "it in parts"
        )
    return data
