"""Label Studio's JSON: a project's export, full or minimal, or one task or annotation."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from offline_train.importing.documents import expecting, read_json
from offline_train.importing.hints import Hints
from offline_train.importing.sheets import Sheet, Span, check_span_count
from stream.core.errors import InputError
from stream.sources.video_file import is_video

Json = dict[str, Any]


def read_label_studio(path: Path, hints: Hints) -> list[Sheet]:
    """A sheet for each task that somebody finished. Its tiers are the annotators."""
    document = read_json(path)
    sheets: dict[tuple[object, str], Sheet] = {}
    attempts, count = Counter[object](), 0
    for number, item in enumerate(document if isinstance(document, list) else [document], 1):
        place = f"{path}, task {number}"
        with expecting(place, "a Label Studio task with intervals"):
            task = item["task"] if isinstance(item.get("task"), dict) else item
            data = task.get("data", task)
            media = _media(data) or f"{path.stem} task {task.get('id', number)}"
            key = task.get("id", number), media  # some exports repeat a task for each annotation
            rate = cache(partial(_frame_rate, path, item, data, hints))
            for annotator, values in _annotations(item):
                sheet = sheets.setdefault(key, Sheet(path, {media: 0}, {}, "annotator"))
                attempts[key, annotator] += 1
                attempt = attempts[key, annotator]  # a second one is no addition to the first
                tier = annotator if attempt == 1 else f"{annotator}+{attempt}"
                sheet.tiers[tier] = []
                for labels, extents in _regions(values, rate):
                    count += len(labels) * len(extents)
                    check_span_count(path, count)
                    sheet.tiers[tier] += [
                        Span(label, *extent, place) for label, extent in product(labels, extents)
                    ]
    return list(sheets.values())


def _regions(
    values: list[Json], rate: Callable[[], float]
) -> Iterator[tuple[list[str], list[tuple[float, float]]]]:
    """The labels and the times of those that have times."""
    for value in values:
        if extents := list(_extents(value, rate)):
            labels = value.get("timelinelabels") or value.get("labels") or [""]
            if not isinstance(labels, list):
                raise TypeError("its labels are no list")
            yield [" ".join(label.split()) for label in labels], extents


def _annotations(item: Json) -> Iterator[tuple[str, list[Json]]]:
    """Who made each annotation, and its regions. Predictions and drafts are nobody's."""
    if "data" not in item and not {"annotation", "result"} & item.keys():  # the minimal export
        lists = (value for value in item.values() if isinstance(value, list))
        regions = [each for values in lists for each in values if isinstance(each, dict)]
        yield str(item.get("annotator", 1)), regions
        return
    alone = [item] if "result" in item else [item["annotation"]] if "annotation" in item else []
    for annotation in item.get("annotations", alone):
        if not annotation.get("was_cancelled"):
            who = annotation.get("completed_by", 1)
            regions = [each["value"] for each in annotation["result"] if "value" in each]
            yield str(who["id"] if isinstance(who, dict) else who), regions


def _media(data: Json) -> str | None:
    """The annotated file's name, less any signature and the prefix that uploading gives it."""
    texts = {key: text for key, text in data.items() if isinstance(text, str)}
    names = {
        key: unquote(text.split("?d=")[-1].partition("?")[0]).rpartition("/")[2]
        for key, text in texts.items()
    }
    keyed = [name for key, name in names.items() if re.match("video|audio", key)]
    name = next(iter([*filter(is_video, names.values()), *keyed]), None)
    uploaded = any("upload/" in text for text in texts.values())
    return re.sub("^[0-9a-f]{8}-", "", name) if name and uploaded else name


def _extents(value: Json, rate: Callable[[], float]) -> Iterator[tuple[float, float]]:
    """A region's times in seconds. Frames count from 1, and a range includes its last."""
    if "ranges" in value:
        for each in value["ranges"]:
            yield (each["start"] - 1) / rate(), each["end"] / rate()
    elif keys := sorted(value.get("sequence", ()), key=lambda key: key["frame"]):
        fps = value["framesCount"] / value["duration"] if value.get("duration") else rate()
        first = None
        for key in keys:  # a box lasts up to a key frame that is switched off
            first = key["frame"] if first is None else first
            if not key["enabled"]:
                yield (first - 1) / fps, key["frame"] / fps
                first = None
        if first is not None:
            yield (first - 1) / fps, value.get("framesCount", keys[-1]["frame"]) / fps
    elif "start" in value and "labels" in value:
        yield float(value["start"]), float(value["end"])


def _frame_rate(path: Path, item: Json, data: Json, hints: Hints) -> float:
    if hints.label_fps:
        return hints.label_fps
    config = item["project"].get("label_config", "") if type(item.get("project")) is dict else ""
    if stated := re.search(r"""framerate=["'](\$?)([\w.]+)""", config, re.IGNORECASE):
        return float(data[stated[2]] if stated[1] else stated[2])
    raise InputError(
        f"{path}: counts frames without saying how fast; give --label-fps with the frameRate of "
        "the project's Video tag, which is 24 if the tag has none"
    )
