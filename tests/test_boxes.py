import numpy as np
import pytest

from stream.core.boxes import overlap


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ((0, 0, 4, 2), 1),
        ((2, 0, 4, 2), 1 / 3),
        ((1, 1, 2, 1), 1 / 4),
        ((4, 0, 4, 2), 0),
        ((9, 9, 1, 1), 0),
        ((1, 1, 0, 0), 0),
    ],
)
def test_overlap_of_two_boxes(other, expected):
    assert overlap((0, 0, 4, 2), other) == overlap(other, (0, 0, 4, 2)) == pytest.approx(expected)


def test_boxes_broadcast_and_an_empty_one_overlaps_nothing():
    boxes = np.array([[0, 0, 200, 200], [100, 0, 200, 200], [0, 0, 0, 0]], np.uint8)
    expected = [[1, 1 / 3, 0], [1 / 3, 1, 0], [0, 0, 0]]
    np.testing.assert_allclose(overlap(boxes[:, None], boxes), expected)
