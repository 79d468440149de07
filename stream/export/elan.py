"""An annotation as an ELAN document (EAF 3.0)."""

import mimetypes
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from stream.export.tables import relative_name
from stream.online.annotation import Annotation
from stream.sources.video_file import is_video

_LAST_SECOND = (2**32 - 1) // 1000  # a time is an unsigned 32-bit count of milliseconds
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}


class _Span(NamedTuple):
    start: int
    end: int
    label: str


def write_elan(
    draft: Path, destination: Path, source: Path, annotation: Annotation, first: float, last: float
) -> None:
    """The recording runs from `first` to `last`, on a clock that is kept if ELAN can count it."""
    origin = 0.0 if first >= 0 and last < _LAST_SECOND else first
    date = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="actionstream", DATE=date)
    root.attrib |= {"FORMAT": "3.0", "VERSION": "3.0"}
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    _link(header, source, destination)
    if origin:
        SubElement(header, "PROPERTY", NAME="origin_seconds").text = str(origin)

    tiers = _tiers(annotation, first, last, origin)
    # Each boundary has a slot of its own, or dragging one in ELAN would move the others too.
    boundaries = [time for spans in tiers.values() for span in spans for time in span[:2]]
    order, slots = SubElement(root, "TIME_ORDER"), [""] * len(boundaries)
    for number, index in enumerate(sorted(range(len(slots)), key=boundaries.__getitem__), 1):
        slots[index] = f"ts{number}"
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slots[index], TIME_VALUE=str(boundaries[index]))
    unused, ids = iter(slots), count(1)
    for name, spans in tiers.items():
        tier = SubElement(root, "TIER", LINGUISTIC_TYPE_REF="action", TIER_ID=name)
        for span in spans:
            aligned = SubElement(
                SubElement(tier, "ANNOTATION"),
                "ALIGNABLE_ANNOTATION",
                ANNOTATION_ID=f"a{next(ids)}",
                TIME_SLOT_REF1=next(unused),
                TIME_SLOT_REF2=next(unused),
            )
            SubElement(aligned, "ANNOTATION_VALUE").text = _NOT_XML.sub("\ufffd", span.label)
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(slots) // 2)
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="action", TIME_ALIGNABLE="true")
    indent(root)
    ElementTree(root).write(draft, "UTF-8", xml_declaration=True)


def _link(header: Element, source: Path, destination: Path) -> None:
    url, near = source.resolve().as_uri(), relative_name(source, destination)
    near = quote(near if near.startswith("../") else f"./{near}", errors="surrogateescape")
    if is_video(source):
        kind = mimetypes.guess_type(source)[0] or "video/*"
        link = {"MEDIA_URL": url, "RELATIVE_MEDIA_URL": near}
        SubElement(header, "MEDIA_DESCRIPTOR", link, MIME_TYPE=kind)
    else:
        link = {"LINK_URL": url, "RELATIVE_LINK_URL": near}
        SubElement(header, "LINKED_FILE_DESCRIPTOR", link, MIME_TYPE="unknown")


def _tiers(
    annotation: Annotation, first: float, last: float, origin: float
) -> dict[str, list[_Span]]:
    """A tier for each person's each set of limbs. A tier holds no overlaps, so those get more."""

    def entries() -> Iterator[tuple[str, float, float, str]]:
        if annotation.activity:
            yield "activity", first, last, annotation.activity
        for action in annotation.actions:
            name = f"person {action.person} {'+'.join(action.parts)}"
            yield name, action.start, action.end, action.label
        for tube in annotation.detections:
            yield "detections", tube.start, tube.end, tube.label

    tiers: dict[str, list[_Span]] = {}
    for name, *seconds, label in sorted(entries()):
        start, end = (max(round((time - origin) * 1000), 0) for time in seconds)
        for number in count(1):
            spans = tiers.setdefault(name if number == 1 else f"{name} ({number})", [])
            if not spans or spans[-1].end <= start:
                spans.append(_Span(start, max(end, start + 1), label))
                break
    return tiers or {"activity": []}
