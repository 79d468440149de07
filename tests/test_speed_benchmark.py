import pytest

import stream
from benchmarks.speed import inputs, pruning
from benchmarks.speed.table import Comparison, duration, markdown, speed


def test_the_worst_case_keeps_every_state_and_finds_the_same_actions():
    model, track = stream.load_model("pose"), inputs.performance(6)
    unpruned = pruning.without_pruning(model)
    assert pruning.surviving(model, track.joints[:10]) < 0.1
    assert pruning.surviving(unpruned, track.joints[:10]) == pytest.approx(1)

    def actions(model):
        engine = stream.Engine(model)
        events = [event for frame in inputs.frames_of(track) for event in engine.push(frame)]
        return [(event.type, event.label, event.time) for event in events]

    assert actions(unpruned) == actions(model) != []


def test_a_ratio_says_whether_it_is_of_times_or_of_speeds():
    rows = [
        Comparison("start", "small", "bare", duration(0.0125)).row("command", duration(1.5)),
        Comparison("io", "big", "peer", speed(48_000)).row("Python", speed(12_345), "9 MB"),
    ]
    [table] = markdown(rows)
    assert table.splitlines()[2:] == [
        "| start | command | small | 1.5 s | bare: 12.5 ms | 120x the time |",
        "| io | Python | big | 12,300 frames/s; 9 MB | peer: 48,000 frames/s | 0.257x the speed |",
    ]
