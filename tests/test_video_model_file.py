"""Values in a video model's file that its kernels could not take."""

from pathlib import Path

import numpy as np
import pytest

import stream
from stream.core.model_file import read_model_file, write_model_file


@pytest.fixture
def stored():
    return read_model_file(Path(__file__).with_name("format_1_video.model"))


def assert_refused(stored, path):
    write_model_file(path, stored)
    with pytest.raises(stream.InputError, match="damaged"):
        stream.load_model(path)


@pytest.mark.parametrize(
    ("section", "name", "value"),
    [
        ("optics", "flow_shrink", 1.5),
        ("optics", "flow", "other"),
        ("sampling", "scales", 2.5),
        ("sampling", "turns", 2.0),
        ("layout", "parts", 4.0),
    ],
)
def test_a_setting_of_another_type_is_refused(stored, tmp_path, section, name, value):
    stored.header[section][name] = value
    assert_refused(stored, tmp_path / "m.model")


def test_the_integer_that_has_no_magnitude_is_refused(stored, tmp_path):
    stored.arrays["anchors"] = np.full(stored.arrays["anchors"].shape, -(2**63))
    assert_refused(stored, tmp_path / "m.model")
