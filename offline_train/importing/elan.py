"""ELAN's `.eaf` files."""

import math
from collections.abc import Iterator
from graphlib import TopologicalSorter
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from offline_train.importing.documents import expecting, read_xml
from offline_train.importing.hints import Hints
from offline_train.importing.sheets import Sheet, Span
from stream.core.errors import InputError

Extent = tuple[float, float]


def read_elan(path: Path, hints: Hints) -> list[Sheet]:
    root = read_xml(path)
    with expecting(path, "an ELAN document"):
        (header,) = root.iter("HEADER")
        if (unit := header.get("TIME_UNITS", "milliseconds")) != "milliseconds":
            raise InputError(f"{path}: its times are in {unit[:20]!r}; save it with a current ELAN")
        links = sorted(
            header.iter("MEDIA_DESCRIPTOR"), key=lambda link: "audio" in link.get("MIME_TYPE", "")
        )
        media = {
            unquote(link.attrib["MEDIA_URL"]): float(link.get("TIME_ORIGIN", 0)) / 1000
            for link in links
        }
        slots = {
            slot.attrib["TIME_SLOT_ID"]: float(slot.attrib["TIME_VALUE"]) / 1000
            for slot in root.iter("TIME_SLOT")
            if "TIME_VALUE" in slot.attrib
        }
        tiers = {tier.attrib["TIER_ID"]: tier for tier in root.findall("TIER")}
        if len(tiers) < len(root.findall("TIER")):
            raise InputError(f"{path}: two tiers have the same name; rename one")
        parents = {name: {tier.get("PARENT_REF")} & tiers.keys() for name, tier in tiers.items()}
        extents: dict[str, Extent] = {}
        for name in TopologicalSorter(parents).static_order():
            extents |= dict(_aligned(tiers[str(name)], slots))
            extents |= dict(_referring(tiers[str(name)], extents))
        spans = {name: list(_spans(path, tier, extents)) for name, tier in tiers.items()}
    return [Sheet(path, media or {path.name: 0}, spans)]


def _aligned(tier: Element, slots: dict[str, float]) -> Iterator[tuple[str, Extent]]:
    """Slots without a time are spread evenly between their neighbours, as ELAN draws them."""
    ends = {
        each.attrib["ANNOTATION_ID"]: (each.attrib["TIME_SLOT_REF1"], each.attrib["TIME_SLOT_REF2"])
        for each in tier.iter("ALIGNABLE_ANNOTATION")
    }
    following = dict(ends.values())
    for first in [slot for slot in following if slot in slots]:
        chain = [following.pop(first)]
        while chain[-1] not in slots and chain[-1] in following:
            chain.append(following.pop(chain[-1]))
        step = (slots.get(chain[-1], math.nan) - slots[first]) / len(chain)
        slots |= {slot: slots[first] + n * step for n, slot in enumerate(chain[:-1], 1)}
    for name, (start, end) in ends.items():
        yield name, (slots.get(start, math.nan), slots.get(end, math.nan))


def _referring(tier: Element, extents: dict[str, Extent]) -> Iterator[tuple[str, Extent]]:
    """Annotations that refer to one parent share its time evenly, each after its previous one."""
    families: dict[str, dict[str | None, str]] = {}
    for each in tier.iter("REF_ANNOTATION"):
        following = families.setdefault(each.attrib["ANNOTATION_REF"], {})
        following[each.get("PREVIOUS_ANNOTATION")] = each.attrib["ANNOTATION_ID"]
    for parent, following in families.items():
        start, end = extents.get(parent, (math.nan, math.nan))
        step = (end - start) / len(following)
        name = None
        while name := following.pop(name, None):
            yield name, (start, start := start + step)


def _spans(path: Path, tier: Element, extents: dict[str, Extent]) -> Iterator[Span]:
    for each in tier.iterfind("ANNOTATION/*"):
        name, text = each.attrib["ANNOTATION_ID"], each.findtext("ANNOTATION_VALUE", "")
        start, end = extents.get(name, (math.nan, math.nan))
        yield Span(" ".join(text.split()), start, end, f"{path}, annotation {name[:40]!r}")
