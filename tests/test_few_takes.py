"""A model of a few takes: it ignores what it was not taught, and says how well it learned."""

from dataclasses import replace

import numpy as np
import pytest

import stream
from benchmarks import teaching
from benchmarks.bundled import ends, without_legs
from offline_train import Interval, Recording, load_settings, train
from offline_train.held_out import HeldOut
from stream import Engine, InputError
from stream.core.skeleton import Track
from stream.hierarchy.descriptor import ANGLES
from stream.hierarchy.examples import Examples
from stream.online.annotation import annotate_tracks
from stream.sources.performer import Cue, perform

QUICK = load_settings(pose={"evidence": {"effort": 0.4}})
RIGHT = ("right_arm",)


def takes(gesture, seed, label=None):
    seconds = 2.0 if gesture == "wave" else 1.2
    cues = [Cue(gesture, RIGHT, 1 + 3.5 * i, 1 + 3.5 * i + seconds) for i in range(5)]
    intervals = tuple(Interval(label or gesture, cue.start, cue.end) for cue in cues)
    return Recording(str(seed), perform(cues, seed=seed), intervals)


@pytest.fixture(scope="module")
def waver():
    return train([takes("wave", 1)], QUICK)


def test_five_takes_teach_a_gesture_even_for_a_desk(waver):
    track = takes("wave", 2).track
    assert len(ends(track, Engine(waver))) == 5
    assert len(ends(without_legs(track), Engine(waver))) == 5
    report = HeldOut.from_dict(stream.info(waver)["training"]["held_out"])
    assert report.actions["wave"].takes == 5 and report.f1 > 0.8 and not report.advice


def test_the_examples_are_what_keeps_other_gestures_out(waver):
    tracks = [takes(gesture, seed).track for gesture in ("throw", "punch") for seed in (1, 2)]

    def fired(model):
        live = sum(len(ends(track, Engine(model))) for track in tracks)
        return live, sum(len(annotate_tracks([track], model).actions) for track in tracks)

    assert max(fired(waver)) <= 1 < min(fired(replace(waver, examples=None)))


def test_takes_by_two_people_are_judged_by_how_they_differ():
    both = [takes("wave", 1), takes("throw", 2, label="wave")]
    hasty = load_settings(pose={"evidence": {"effort": 0.01}})
    one, two = (
        train([replace(each, subject=name) for each, name in zip(both, names, strict=True)], hasty)
        for names in ("aa", "ab")
    )
    assert two.examples.spreads[1] > 1.5 * one.examples.spreads[1]


def test_a_model_that_is_not_strict_keeps_no_examples():
    lenient = load_settings(pose={"strict": False, "evidence": {"effort": 0.01}})
    assert train([takes("wave", 1)], lenient).examples is None


def test_a_dataset_keeps_no_examples(model):
    assert model.examples is None


def test_examples_are_saved_and_checked(waver, tmp_path):
    stream.save_model(waver, tmp_path / "m.model")
    assert all(
        map(np.array_equal, stream.load_model(tmp_path / "m.model").examples, waver.examples)
    )
    wild = waver.examples._replace(taught_actions=waver.examples.taught_actions + 2)
    stream.save_model(replace(waver, examples=wild), tmp_path / "m.model")
    with pytest.raises(InputError, match="damaged"):
        stream.load_model(tmp_path / "m.model")


def test_strangeness_is_the_distance_to_the_nearest_step_in_what_both_show():
    rng = np.random.default_rng(0)
    steps, x = (rng.standard_normal(shape, np.float32) for shape in ((4, 31, 9), (3, 4, 32)))
    steps[:, 2, ::2] = x[1, :, 5] = 0
    actions, spreads = np.tile(np.int32([0, 1, 1]), (4, 3)), np.float32([1, 2, 1])
    weights = np.where(np.arange(31) < ANGLES.stop, 1, 0.25)[:, None]
    squares = weights * (x[..., :-1, None] - steps) ** 2 * (x[..., :-1, None] * steps != 0)
    nearest = np.sqrt(squares.sum(axis=2)[..., actions[0] == 1].min(axis=2))
    found = Examples(steps, actions, spreads).strangeness(x)
    assert found[..., 1] == pytest.approx(nearest / 2, rel=1e-5) and not found[..., 2].any()


def test_two_names_for_one_gesture_are_reported_as_confused():
    cues = [Cue("wave", RIGHT, 1 + 3 * i, 3 + 3 * i) for i in range(16)]
    names = np.random.default_rng(0).permutation(8 * ["hello", "bye"]).tolist()
    intervals = tuple(Interval(n, c.start, c.end) for n, c in zip(names, cues, strict=True))
    model = train([Recording("", perform(cues, seed=1), intervals), takes("punch", 1)], QUICK)
    report = HeldOut.from_dict(model.provenance["held_out"])
    assert report.actions["punch"].found == 5
    assert report.advice and all("'punch'" not in line for line in report.advice)
    assert any("gets confused with" in line for line in report.advice)


def test_the_report_counts_and_advises():
    outcomes = 5 * [("a", "a")] + 3 * [("b", "b")] + 2 * [("b", "a")] + [("lone", "lone")]
    outcomes += 2 * [("c", "c")] + 3 * [("c", None)]
    report = HeldOut.of(outcomes, {"a": 5, "b": 5, "c": 5, "lone": 1})
    assert HeldOut.from_dict(report.to_dict()) == report
    assert report.lines() == [
        "On held-out takes, F1 is 0.74:",
        "  a     found 5 of 5; 2 false",
        "  b     found 3 of 5, 2 taken for a",
        "  c     found 2 of 5",
        "  lone  found 0 of 0",
        "'a' fires by mistake; record the movements to ignore as idle time.",
        "'b' gets confused with 'a'; make them differ more, or add takes of each.",
        "'c' needs more takes: it is often missed.",
        "'lone' needs more takes: it has 1, and 5 is a good start.",
    ]
    assert HeldOut.of([("lone", "lone")], {"lone": 1}).f1 is None


def test_the_benchmark_never_tests_on_what_it_taught():
    def stream_of(label):
        intervals = tuple(Interval(label, 2 * i, 2 * i + 1.5) for i in range(8))
        track = Track(np.arange(160) / 10, np.zeros((160, 16, 3), np.float32))
        return Recording(label, track, intervals, subject="1")

    [pupil] = teaching.pupils([stream_of(label) for label in "aabbcc"], 2)
    for taught, rest in zip(pupil.taught, pupil.rest, strict=True):
        assert (len(taught.intervals), len(rest.intervals)) == (5, 3)
        assert taught.track.times[-1] < rest.track.times[0] <= rest.intervals[0].start
    assert len(pupil.later) == len(pupil.untaught) == 2
    assert {each.name for each in pupil.untaught}.isdisjoint(each.name for each in pupil.taught)
