import os
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from offline_train import Interval, load_dataset
from offline_train.dataset.appending import GrowingDataset, checked_name
from stream import InputError
from stream.sources.performer import perform
from stream.sources.pose_file import write_pose_file

TRACK = perform([], seed=0, duration=1.0)
WAVE = Interval("wave", 0.25, 0.75)


def labelled(folder):
    return [each.intervals for each in load_dataset(folder, "train")]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_adding_relabelling_and_removing(tmp_path):
    dataset, odd = GrowingDataset(tmp_path / "new" / "takes"), Interval('a "b", c', 0.1, 0.5)
    first, second = dataset.add(TRACK, []), dataset.add(TRACK, [WAVE])
    assert labelled(dataset.folder) == [(), (WAVE,)]
    dataset.relabel(first, [odd])
    assert labelled(dataset.folder) == [(odd,), (WAVE,)]
    dataset.remove(second)
    assert labelled(dataset.folder) == [(odd,)] and not (dataset.folder / second).exists()
    assert GrowingDataset(dataset.folder).labels == [odd.label]


@pytest.mark.parametrize(
    ("listing", "labels"),
    [
        ("file\na.csv", "file,label,start,end\na.csv,old,0.5,0.9"),
        (
            "\ufeffMy takes;;\r\nNote;File;;\r\nkeep me;a.csv;;\r\n;;\r\n",
            "\ufeffEnd (s);Start (s);Label;File\r\n0,9;0,5;old;a.csv\r\n",
        ),
        ('"file"\t"split"\n"a.csv"\t""\n', '"file","label","start","end"\n"a.csv",old,"0,5","0,9"'),
        ('file,"Notes, if any"\na.csv,', '"Seen, by",file,label,start,end\n,a.csv,old,0.5,0.9'),
    ],
)
def test_tables_that_people_have_edited_keep_their_rows(tmp_path, listing, labels):
    write_pose_file(tmp_path / "a.csv", [TRACK])
    (tmp_path / "recordings.csv").write_bytes(listing.encode())
    (tmp_path / "labels.csv").write_bytes(labels.encode())
    new = Interval("wave", 0.25, 0.75, ("left_arm",))
    GrowingDataset(tmp_path, "Zoë").add(TRACK, [new])
    assert labelled(tmp_path) == [(Interval("old", 0.5, 0.9),), (new,)]
    assert [each.subject for each in load_dataset(tmp_path, "train")] == [None, "Zoë"]
    for name, before in (("recordings.csv", listing), ("labels.csv", labels)):
        after = (tmp_path / name).read_bytes().decode().splitlines()
        assert sum(line not in after for line in before.splitlines()) == 1  # the header grew


def test_a_take_goes_with_every_line_of_its_note(tmp_path):
    dataset = GrowingDataset(tmp_path)
    first, second = dataset.add(TRACK, []), dataset.add(TRACK, [WAVE])
    (tmp_path / "recordings.csv").write_text(f'file,note\n{first},"too\nslow"\n{second},\n')
    dataset.remove(first)
    assert labelled(tmp_path) == [(WAVE,)]


def test_a_dataset_of_whole_clips_is_not_turned_idle(tmp_path):
    (tmp_path / "recordings.csv").write_text("file,activity\na.csv,wave\n")
    with pytest.raises(InputError, match="another folder"):
        GrowingDataset(tmp_path)


@pytest.mark.parametrize("room", [100, 20_000], ids=["poses", "second table"])
def test_a_full_disk_changes_nothing(tmp_path, room):
    dataset = GrowingDataset(tmp_path)
    dataset.add(TRACK, [WAVE])
    with (tmp_path / "recordings.csv").open("a") as listing:
        listing.write("\n" * 30_000)
    before, usual = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
    try:
        with pytest.raises(InputError, match="cannot be written"):
            dataset.add(TRACK, [WAVE])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("change", ["add", "remove"])
def test_a_power_cut_at_any_step_needs_no_repair(tmp_path, monkeypatch, change):
    dataset, states, fsync = GrowingDataset(tmp_path / "takes"), [], os.fsync
    dataset.add(TRACK, [])
    file = dataset.add(TRACK, [WAVE]) if change == "remove" else None

    def note_the_state(descriptor):
        fsync(descriptor)
        states.append(shutil.copytree(dataset.folder, tmp_path / str(len(states))))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", note_the_state)
        dataset.remove(file) if file else dataset.add(TRACK, [WAVE])
    assert {tuple(labelled(state)) for state in states} == {((),), ((), (WAVE,))}
    for state in states:
        before = labelled(state)
        GrowingDataset(state)
        assert labelled(state) == before and len(list(state.glob("poses/2*"))) == len(before)


def test_no_link_in_a_dataset_leads_a_write_out_of_it(tmp_path):
    outside, folder = tmp_path / "outside", tmp_path / "takes"
    GrowingDataset(outside).add(TRACK, [WAVE])
    before = contents(outside)
    folder.mkdir()
    for name in ("labels.csv", "recordings.csv", "poses"):
        (folder / name).symlink_to(outside / name)
    with pytest.raises(InputError, match="link to another place"):
        GrowingDataset(folder)
    (folder / "poses").unlink()
    GrowingDataset(folder, "../../a").add(TRACK, [Interval("../../b", 0.1, 0.5)])
    (folder / ".lock").unlink()
    (folder / ".lock").symlink_to(outside / "lock")
    with pytest.raises(InputError, match="cannot be written"):
        GrowingDataset(folder)
    assert contents(outside) == before and len(list(tmp_path.iterdir())) == 2


def test_several_writers_lose_nothing(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: GrowingDataset(tmp_path).add(TRACK, [WAVE]), range(12)))
    assert labelled(tmp_path) == [(WAVE,)] * 12


@pytest.mark.parametrize("name", ["=1+1", "@a", " ", "a\nb", "\x1b[2J", "x" * 101])
def test_names_stay_text(name):
    with pytest.raises(InputError, match="cannot be a name"):
        checked_name(name)
