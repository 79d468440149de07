"""Folds by subject, and the warning when a subject is on both sides."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from live_tools import records

import stream
from offline_train import Recording, cross_validate, load_clips, load_settings, write_dataset
from offline_train.cross_validation import deal_subjects
from offline_train.subjects import warn_of_shared_subjects


def people(*subjects):
    return [Recording(f"{row}.csv", None, subject=name) for row, name in enumerate(subjects)]


@given(st.lists(st.sampled_from("abcdefg"), max_size=30), st.sampled_from([None, 2, 3]))
def test_every_recording_is_held_out_once_with_all_of_its_subject(more, folds):
    subjects = [*"abc", *more]
    dealt = deal_subjects(people(*subjects), folds)
    assert sorted(row for rows in dealt for row in rows) == list(range(len(subjects)))
    assert sum(len({subjects[row] for row in rows}) for rows in dealt) == len(set(subjects))
    assert all(dealt) and len(dealt) == (folds or min(5, len(set(subjects))))


def test_a_subject_is_one_however_a_spreadsheet_spelt_it():
    assert deal_subjects(people("01", "Ann", "1", "ann", "1.0", "10")) == [[0, 2, 4], [1, 3], [5]]


@pytest.mark.parametrize(
    ("subjects", "options", "message"),
    [
        (("a", None), {}, "1.csv: has no subject"),
        (("a", "A"), {}, "two subjects or more"),
        (("a", "b"), {"folds": 3}, "2 to 2 folds, not 3"),
        (("a", "b"), {"lag": -1}, "the lag must be"),
        (("a", "b"), {"report": "a.csv"}, "end its name in .html"),
    ],
)
def test_what_cannot_work_is_refused_before_training(subjects, options, message):
    with pytest.raises(stream.InputError, match=message):
        cross_validate(people(*subjects), **options)


def test_the_command_never_trains_on_whom_it_tests(start, recordings, tmp_path):
    def renamed(each):  # so that only a model that has seen them could be right
        own = tuple(replace(i, label="boot") if i.label == "kick" else i for i in each.intervals)
        return replace(each, intervals=own) if each.subject == "0" else each

    used = [renamed(each) for each in recordings if each.subject in "0123"]
    write_dataset(tmp_path / "set", used, recordings[-1:])
    (tmp_path / "quick.toml").write_text(
        "[pose]\nposelets = 12\nevidence = {effort = 0.1, networks = 2}"
    )
    options = "--folds", 2, "--config", tmp_path / "quick.toml", "--report", tmp_path / "a.html"
    [scores] = records(start("crossval", tmp_path / "set", *options, "--json"))

    assert [fold["subjects"] for fold in scores["folds"]] == [["0", "2"], ["1", "3"]]
    events, labels = scores["events"], [label for each in used for label in each.labels()]
    assert (scores["recordings"], events["n_truth"]) == (len(used), len(labels))
    assert events["n_matched"] == sum(fold["events"]["n_matched"] for fold in scores["folds"])
    assert len(labels) / 2 < events["n_matched"] <= len(labels) - labels.count("boot")
    page = (tmp_path / "a.html").read_text()
    assert "<h2>Folds" in page and "boot, found as" in page and "boot, found as boot" not in page


def test_video_models_are_cross_validated_too(puppet_dataset):
    clips = [c for c in load_clips(puppet_dataset, "train") if c.activity != "scissor"]
    clips = [replace(clip, subject="ab"[row % 2]) for row, clip in enumerate(clips)]
    small = {"gaussians": 4, "hidden": 16, "words": 20, "mirror": False, "detector": {"rounds": 1}}
    result = cross_validate(clips, load_settings(video=small))
    assert [fold.subjects for fold in result.folds] == [("a",), ("b",)]
    assert [each.name for each in result.outcomes] == [str(clip.path) for clip in clips]
    assert result.pooled.accuracy > 0.8 and result.pooled.detection.video_map["0.2"] > 0.7


@pytest.mark.parametrize(
    ("splits", "warning"),
    [
        (("split", "split"), ""),
        (("split2", "split2"), "the subject '1' is on both"),
        (("split2", "split"), "on 1 of these test files; give --split split2"),
    ],
)
def test_shared_subjects_and_files_are_warned_of(tmp_path, caplog, splits, warning):
    rows = "File;Subject;Split;split2", "a;01;;", "b;1;train;test", "c;2;Test;", "d;;test;test", "e"
    (tmp_path / "recordings.csv").write_text("\n".join(rows))
    warn_of_shared_subjects(tmp_path, *splits)
    assert warning in caplog.text and bool(caplog.text) == bool(warning)


def test_train_and_evaluate_both_warn(start, recordings, model_file, tmp_path):
    write_dataset(tmp_path, recordings[:1], recordings[1:2])
    for process in (
        start("train", tmp_path, "-o", tmp_path / "a.model"),
        start("evaluate", tmp_path, "--model", model_file),
    ):
        assert "the subject '0' is on both" in process.stderr.readline()
