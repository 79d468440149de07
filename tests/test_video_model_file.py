"""Values in a video model's file that its kernels could not take."""

import json
from dataclasses import asdict
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from puppets import Puppet, film

import stream
from offline_train import load_settings
from stream.core.model_file import Stored, read_model_file, write_model_file
from stream.lastdpm.actors import CUES
from stream.lastdpm.deformable import Layout
from stream.lastdpm.hits import BOX_CUES
from stream.lastdpm.judge import SKETCH
from stream.online.survey import Survey

ROWS = "weights", "prototypes", "activities"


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


@pytest.mark.parametrize(
    ("name", "value"),
    [("owners", 3), ("owners", -1), ("hidden", 1e8), ("variances", 1e-30), ("shapes", 1e-40)],
)
def test_a_value_that_would_overflow_or_miss_its_table_is_refused(stored, tmp_path, name, value):
    stored.arrays[name] = np.full_like(stored.arrays[name], value)
    assert_refused(stored, tmp_path / "m.model")


def test_a_grid_that_would_take_gigabytes_is_refused_in_a_file_and_in_settings(stored, tmp_path):
    dense = {"optics": {"pixels": 1_000_000}, "sampling": {"stride": 2.0}}
    for section, values in dense.items():
        stored.header[section] |= values
    assert_refused(stored, tmp_path / "m.model")
    with pytest.raises(stream.InputError, match="raise stride"):
        load_settings(video=dense)


def crafted(rng):
    """A model whose shapes agree, so that it loads, with sizes and values at the extremes."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def values(*shape):
        signs = pick(rng.uniform(-1, 1, shape), rng.uniform(-1, 1, shape), np.ones(shape))
        return (signs * pick(0, 1e-30, 0.1, 1, 1, 1, 9999, -9999)).astype(np.float32)

    def positive(*shape):
        return np.full(shape, pick(2e-6, 1, 5, 9999), np.float32)

    def gaussians(prefix, *shape):
        names = f"{prefix}priors", f"{prefix}means", f"{prefix}variances"
        return zip(names, (positive(*shape[:2]), values(*shape), positive(*shape)), strict=True)

    actions, activities, size, length = pick(1, 2, 17), pick(0, 1, 3), pick(1, 5), pick(3, 4, 9)
    types, votes, embedded = [pick(1, 7), pick(0, 1, 9)], pick(6, 9), pick(0, 9, 10)
    types.append(pick(0, 5) * bool(types[1]))
    features, hidden = 1 + votes + embedded, pick(0, 3)
    layout = Layout(features, pick(1, features), pick(0, 1, 8), pick(True, False), pick(1, 3, 8))
    arrays = dict(gaussians("", 5, pick(0, 2), size + pick(0, 2)))
    arrays |= dict(gaussians("scenery_", 1, pick(0, 2), 32))
    vector = 2 * arrays["means"].size + sum(types)
    shapes = {
        "basis": (2 * length + 397, size),
        "centre": (5, size),
        "words": (types[0], 5 * size),
        "hidden": (5 * size + 1, hidden),
        "output": (hidden + 1, votes),
        "embedding": (sum(types), embedded),
        "scenery_basis": (32, 32),
        "filters": (actions, layout.size),
        "regression": (BOX_CUES + layout.levels + actions, 4),
        "weights": (actions, vector),
        "prototypes": (actions, 1, SKETCH),
        "activities": (activities, vector + 2 * arrays["scenery_means"].size),
        "activity_floor": (1,),
        "calibration": (CUES,),
    }
    shapes |= {f"{key}_units": (*shapes[key][:-1], 1) for key in ROWS}
    arrays |= {name: values(*shape) for name, shape in shapes.items()}
    arrays["filters"][:, -layout.levels :] = pick(1, 9999)  # a bias, or most would find nothing
    for n in (1, 2):
        centres, partners = rng.integers(0, max(types[n - 1], 1), (2, types[n]))
        arrays |= {f"layer{n}_centre": np.sort(centres), f"layer{n}_partner": partners}
        arrays[f"layer{n}_offset"] = values(types[n], 3)
        arrays[f"layer{n}_spread"] = positive(types[n], 3)
    arrays["anchors"] = rng.choice([-4, 4], (actions, layout.parts, 2))
    arrays |= {"owners": rng.integers(0, actions, types[2]), "shapes": positive(actions, 2)}
    optics = {"rate": pick(5, 15, 60), "pixels": pick(10_000, 20_000), "flow": "dis"}
    sampling = {"length": length, "stride": pick(3, 4.7, 32), "scales": pick(1, 8)}
    sampling |= {"turns": pick(1, 3, 30), "min_motion": 0.01, "slice_steps": pick(1, 3)}
    header = {
        "kind": "video",
        "actions": [f"a{n}" for n in range(actions)],
        "activities": [f"a{n}" for n in range(activities)],
        "optics": optics | {"flow_shrink": pick(1, 2), "compensate": pick(True, False)},
        "sampling": sampling,
        "layout": asdict(layout),
        "provenance": {},
    }
    return Stored(header, arrays)


def survey_with_crafted_model(seed, path):
    """The number of events, after checking that all results are finite and within the picture."""
    rng = np.random.default_rng(seed)
    write_model_file(path, crafted(rng))
    size = [(160, 120), (900, 20), (20, 900)][seed % 3]
    survey, events = Survey(stream.load_model(path), count(), 0.0), []
    for frame in film([Puppet("flap", drift=90, seed=seed)], 0.7, rate=15, pan=40, size=size):
        events += survey.push(frame, "")
    events += survey.finish()
    results = [event.to_dict() for event in events], survey.margins().tolist(), survey.regions()
    json.dumps(results, allow_nan=False)
    for event in events:
        boxes = np.array(event.boxes)
        assert (boxes[:, 1:3] >= 0).all() and (boxes[:, 1:3] + boxes[:, 3:] <= size).all()
    return len(events)


def test_any_model_that_loads_gives_finite_results(tmp_path):
    events = [survey_with_crafted_model(seed, tmp_path / "m.model") for seed in range(12)]
    assert np.count_nonzero(events) >= 3
