import errno
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stream
from stream import InputError
from stream.core.model_file import Stored, read_model_file, write_model_file
from stream.online.annotation import annotate_tracks
from stream.sources.performer import perform, routine


def test_saving_a_loaded_model_gives_the_same_bytes(model, model_file, tmp_path):
    stream.save_model(model, tmp_path / "copy.model")
    assert (tmp_path / "copy.model").read_bytes() == model_file.read_bytes()


def test_a_stored_format_1_model_still_recognises():
    """Never regenerate this file: it stands for the models that users keep."""
    model = stream.load_model(Path(__file__).with_name("format_1.model"))
    cues = routine("truce", seed=77)
    found = annotate_tracks([perform(cues, seed=77)], model)
    assert found.activity == "truce"
    assert [(a.label, a.parts) for a in found.actions] == [(c.label, c.parts) for c in cues]


def test_info_tells_labels_settings_and_training(model):
    info = stream.info(model)
    assert info["actions"]["clap"] == ["left_arm+right_arm"]
    assert info["activities"] == ["challenge", "greeting", "sparring", "truce"]
    assert info["training"]["settings"]["pose"]["evidence"]["effort"] == 0.3
    assert info["training"]["recordings"] == 32


@given(st.floats(0, 1, exclude_max=True))
def test_a_cut_off_file_is_named_as_such(model_file, share):
    data, cut = model_file.read_bytes(), model_file.with_name("cut.model")
    cut.write_bytes(data[: int(share * (len(data) - 1))])
    with pytest.raises(InputError, match=r"cut\.model: the model file is cut off or damaged"):
        stream.load_model(cut)


def test_a_flipped_bit_is_noticed(model_file, tmp_path):
    data = bytearray(model_file.read_bytes())
    data[len(data) // 2] ^= 1
    (tmp_path / "m.model").write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        stream.load_model(tmp_path / "m.model")


def test_no_array_may_have_another_shape_or_be_infinite(model_file, tmp_path):
    """Kernels check no bounds."""
    header, arrays = read_model_file(model_file)
    for name, array in arrays.items():
        spoilt = [np.delete(array, 0, axis) for axis in range(array.ndim)]
        for bad in (*spoilt, np.full(array.shape, np.inf)):
            write_model_file(tmp_path / "m.model", Stored(header, arrays | {name: bad}))
            with pytest.raises(InputError, match="damaged"):
                stream.load_model(tmp_path / "m.model")


@pytest.mark.parametrize("row", range(3))
def test_actionlets_must_stay_in_range(model_file, tmp_path, row):
    header, arrays = read_model_file(model_file)
    arrays["actionlets"][row, 3] = 99
    write_model_file(tmp_path / "m.model", Stored(header, arrays))
    with pytest.raises(InputError, match="damaged"):
        stream.load_model(tmp_path / "m.model")


@pytest.mark.parametrize(
    "change",
    [
        {"actions": ["a"] * 4},
        {"activities": [0] * 4},
        {"phases": 5.5},
        {"provenance": {"split": 1}},
    ],
)
def test_a_header_is_never_read_loosely(tmp_path, change):
    header, arrays = read_model_file(Path(__file__).with_name("format_1.model"))
    write_model_file(tmp_path / "m.model", Stored(header | change, arrays))
    with pytest.raises(InputError, match="damaged"):
        stream.load_model(tmp_path / "m.model")


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    write_model_file(tmp_path / "m.model", Stored({"version": 99}, {}))
    with pytest.raises(InputError, match=r"format 99.*upgrade"):
        stream.load_model(tmp_path / "m.model")


def test_a_failed_write_leaves_the_old_model(model, model_file, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    old = tmp_path / "m.model"
    old.write_bytes(model_file.read_bytes()[:5000])
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        stream.save_model(model, old)
    assert list(tmp_path.iterdir()) == [old] and old.stat().st_size == 5000


def test_only_a_model_is_ever_replaced(model, tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\n")
    with pytest.raises(InputError, match="exists and is not a model"):
        stream.save_model(model, tmp_path / "labels.csv")
    assert (tmp_path / "labels.csv").read_text() == "file,label\n"
