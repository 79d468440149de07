"""Drawing what was found onto pictures."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from stream.core.arrays import Bytes, Floats
from stream.core.events import Detection, End
from stream.core.skeleton import PARTS
from stream.export.look import LIMB_JOINTS, TRUNK_BONES, Colour, centred, colours
from stream.online.annotation import Annotation

_IDLE, _INK, _PAPER = (190, 190, 190), (24, 20, 18), (245, 245, 245)
_WEIGHT = 500
_FAR = 1 << 14  # pixels; OpenCV refuses points much further out

_Tag = tuple[str, int, int, Colour]  # text, left, bottom


class Painter:
    """Paints one annotation, in place, on BGR pictures of one height."""

    def __init__(self, annotation: Annotation, labels: Sequence[str], height: int) -> None:
        self._annotation, self._font = annotation, cv2.FontFace("sans")
        self._colours = {label: (b, g, r) for label, (r, g, b) in colours(labels, 0.64).items()}
        self._line, self._size = max(round(height / 150), 2), max(round(height / 28), 11)
        self._plates: list[tuple[int, int, int]] = []  # left, right, bottom of this picture's tags
        self._boxes: dict[int, list[tuple[Detection, list[int]]]] = defaultdict(list)
        for tube in annotation.detections:
            for number, *box in tube.boxes:
                self._boxes[number].append((tube, box))

    def paint(self, picture: Bytes, time: float, number: int, people: dict[int, Floats]) -> None:
        """`people` has each person's joints (16, 2), in the picture's pixels."""
        under_way = [each for each in self._annotation.actions if each.start <= time < each.end]
        caption = f"{time:.1f} s   {self._annotation.activity or ''}".strip()
        tags: list[_Tag] = [(caption, 0, len(picture), _PAPER)]
        for tube, (x, y, w, h) in self._boxes.get(number, ()):
            cv2.rectangle(picture, (x, y), (x + w, y + h), self._colours[tube.label], self._line)
            tags.append((f"{tube.label} {tube.score:.0%}", x, y, self._colours[tube.label]))
        for person, joints in people.items():
            own = [each for each in under_way if each.person == person]
            tags += self._person(picture, centred(joints), own)
        self._plates.clear()
        for tag in tags:
            self._tag(picture, *tag)

    def _person(self, picture: Bytes, joints: Floats, actions: list[End]) -> list[_Tag]:
        """Draw the body, and give the tags that belong above it."""
        seen = np.isfinite(joints.sum(axis=1))
        if not seen.any():
            return []
        points = np.nan_to_num(joints).clip(-_FAR, _FAR).round().astype(int)

        def draw(chain: Sequence[int], colour: Colour, width: int) -> None:
            for bone in pairwise(chain):
                if seen[list(bone)].all():
                    start, end = points[list(bone)].tolist()
                    cv2.line(picture, start, end, colour, width, cv2.LINE_AA)

        for bone in TRUNK_BONES:
            draw(bone, _IDLE, self._line)
        if seen[0]:
            cv2.circle(picture, points[0].tolist(), 3 * self._line, _IDLE, -1, cv2.LINE_AA)
        doing = {part: action.label for action in actions for part in action.parts}
        for part, chain in zip(PARTS, LIMB_JOINTS, strict=True):
            if part in doing:
                draw(chain, self._colours[doing[part]], 2 * self._line)
            else:
                draw(chain, _IDLE, self._line)
        x, y = points[seen, 0].min(), points[seen, 1].min() - 5 * self._line
        return [
            (f"{each.label} {each.score:.0%}", int(x), int(y), self._colours[each.label])
            for each in actions
        ]

    def _tag(self, picture: Bytes, text: str, left: int, bottom: int, colour: Colour) -> None:
        """Dark text on a plate, moved into the picture and off earlier plates if need be."""
        text = "".join(filter(str.isprintable, text))
        font = self._font, self._size, _WEIGHT
        margin, height = self._size // 3, self._size * 3 // 2
        width = cv2.getTextSize((0, 0), text, (0, 0), *font)[2] + 2 * margin
        left = max(min(left, picture.shape[1] - width), 0)
        bottom = min(max(bottom, height), len(picture))
        taken = [low for a, b, low in self._plates if a < left + width and left < b]
        upwards, downwards = range(bottom, height - 1, -1), range(bottom, len(picture) + 1)
        free = (y for y in (*upwards, *downwards) if all(abs(y - low) > height for low in taken))
        bottom = next(free, bottom)
        self._plates.append((left, left + width, bottom))
        cv2.rectangle(picture, (left, bottom - height), (left + width, bottom), colour, -1)
        baseline = left + margin, bottom - self._size * 2 // 5
        cv2.putText(picture, text, baseline, _INK, *font)
