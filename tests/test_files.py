"""Outputs appear whole or not at all, whatever else happens."""

import os
import resource
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from live_tools import output, refusal

import stream
from offline_train import Recording, load_dataset, write_dataset
from stream.bus.keys import make_keys, read_key
from stream.cli.offline.learning import _save
from stream.core.files import check_writable, put_in_place, replacing, staging
from stream.export.outputs import plan_outputs
from stream.sources.performer import perform

TAKE = Recording("take", perform([], seed=0, duration=1.0), activity="wave")


@contextmanager
def room_for(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def test_content_is_synced_before_its_name_and_the_name_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "a", []

    def note(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), path.exists()))

    monkeypatch.setattr(os, "fsync", note)
    with replacing(path) as file:
        file.write(b"new")
    assert synced == [(False, False), (True, True)]


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    (tmp_path / "a").touch(0o600)
    with replacing(tmp_path / "a") as file:
        file.write(b"new")
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o600


def test_of_two_rivals_the_first_is_kept(tmp_path):
    with staging(tmp_path) as one, staging(tmp_path) as other:
        (one / "a").write_text("first")
        (other / "a").write_text("second")
        put_in_place(one / "a", tmp_path / "a", overwrite=False)
        with pytest.raises(stream.InputError, match="made meanwhile"):
            put_in_place(other / "a", tmp_path / "a", overwrite=False)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


def test_the_drafts_of_a_killed_command_are_swept_and_no_others(start, tmp_path):
    code = (
        "import sys, pathlib; from stream.core.files import staging\n"
        "with staging(pathlib.Path(sys.argv[1])) as drafts: print(drafts, flush=True); input()"
    )
    other = start.python("-c", code, tmp_path, stdin=-1)
    drafts = Path(other.stdout.readline().strip())
    check_writable(tmp_path)
    assert drafts.is_dir()
    other.kill()
    other.wait()
    check_writable(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_thread_that_the_exit_cuts_short_leaves_no_draft(start, tmp_path):
    code = (
        "import pathlib, threading; from stream.core.files import replacing\n"
        "def write():\n"
        "    with replacing(pathlib.Path('a')): begun.set(); threading.Event().wait()\n"
        "begun = threading.Event(); threading.Thread(target=write, daemon=True).start()\n"
        "begun.wait(); print(len(list(pathlib.Path().iterdir())))"
    )
    assert output(start.python("-c", code, cwd=tmp_path)) == "1\n" and not list(tmp_path.iterdir())


@pytest.mark.parametrize("exists", [False, True])
def test_a_dataset_that_does_not_fit_leaves_nothing(tmp_path, exists):
    folder = tmp_path if exists else tmp_path / "set"
    short = replace(TAKE, name="short", track=perform([], seed=0, duration=0.1))
    with room_for(3000), pytest.raises(stream.InputError, match="too large") as refused:
        write_dataset(folder, [short, TAKE])
    assert not list(tmp_path.iterdir()) and ".partial" not in str(refused.value)
    write_dataset(folder, [short, TAKE])
    assert len(load_dataset(folder, "train")) == 2


def test_no_name_leads_out_of_the_chosen_folder(tmp_path):
    names = "../../a", "/tmp/a", "..\\..\\a", "..", "a\0b", "long" * 99
    write_dataset(tmp_path / "set", [replace(TAKE, name=name, subject=name[:3]) for name in names])
    assert [path.name for path in tmp_path.iterdir()] == ["set"]
    assert len(list(tmp_path.glob("set/poses/*"))) == len(names)
    (tmp_path / "...csv").touch()
    [planned] = plan_outputs(["set/{name}/a.eaf"], [tmp_path / "...csv"], overwrite=False)
    assert ".." not in planned.path.parts


@pytest.mark.parametrize(
    "words",
    [
        ("train", "absent", "-o", "a.model"),
        ("evaluate", "absent", "--report", "a.html"),
        ("crossval", "absent", "--report", "a.html"),
        ("import", "absent", "-o", "a"),
    ],
    ids=lambda words: words[0],
)
def test_a_full_disk_is_found_before_any_input_is_read(start, tmp_path, words):
    def full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        os.environ["JOBLIB_MULTIPROCESSING"] = "0"  # its semaphores are files too

    assert "make room" in refusal(start(*words, cwd=tmp_path, preexec_fn=full_disk))
    assert not list(tmp_path.iterdir())


def test_a_model_that_its_folder_cannot_take_is_kept_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    model = stream.load_model("pose")
    with pytest.raises(stream.InputError, match="it is kept as") as refused:
        _save(model, tmp_path / "unplugged" / "a.model")
    [kept] = tmp_path.glob("*/a.model")
    assert str(kept) in str(refused.value) and stream.load_model(kept).actions == model.actions


def test_keys_made_at_the_same_time_are_all_allowed(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda name: make_keys(tmp_path, [name]), "abcd"))
    own, others = read_key(tmp_path / "publisher.key"), [read_key(path) for _, path in made]
    assert set(own.allowed) == {key.public for key in others}
    assert {key.publisher for key in others} == {own.public}
