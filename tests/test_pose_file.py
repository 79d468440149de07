import gzip
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stream.core.errors import InputError
from stream.core.skeleton import JOINTS, Track
from stream.sources import pose_file, pose_order
from stream.sources.pose_file import open_pose_file, read_pose_file, write_pose_file
from stream.sources.tables import header, table, text

NAN = np.nan
HEADER = "time,head_x,head_y,left_wrist_x,left_wrist_y\n"
CLEAN = HEADER + "0,1.5,2,3,-4\n0.25,,,5,6\n0.5,7,8,,\n"
CROWD = "time,person,head_x,head_y\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="pose.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_pose_file(tmp_path / name)

    return read


def seen(poses):
    """The names of the first person's joints, frame by frame."""
    present = np.isfinite(poses.tracks[0].joints).any(axis=2)
    return [[JOINTS[joint] for joint in np.flatnonzero(row)] for row in present]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("1.5", '"1,5"').replace("0.25", '"0,25"').replace("0.5", '"0,5"'),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n\n,,,,\n"),
        "Take 2, time of day unknown\n\n" + CLEAN,
        CLEAN.replace(HEADER, '"Time (s)",HEAD_X,head.y,Left Wrist X,left-wrist-y\n'),
        CLEAN.replace(HEADER, HEADER.replace("time", "Time\uff08s\uff09")),
        CLEAN.replace(",,,", ",NaN,NA,").replace("-4", "\N{MINUS SIGN}4"),
        CLEAN.replace("\n", ',"a note, on\ntwo lines"\n').replace(
            '"a note, on\ntwo lines"', "n", 1
        ),
    ],
)
def test_reads_a_file_however_it_was_saved(read, content):
    (track,) = read(content).tracks
    assert track.times.tolist() == [0, 0.25, 0.5]
    assert (track.joints.shape, track.joints.dtype) == ((3, 16, 2), np.float32)
    np.testing.assert_equal(track.joints[:, 0], [[1.5, 2], [NAN, NAN], [7, 8]])
    np.testing.assert_equal(track.joints[:, 6], [[3, -4], [5, 6], [NAN, NAN]])


@pytest.mark.parametrize(
    "rows",
    [
        "0,4,1,1\n0,2,2,2\n0.1,,,\n0.2,2,,\n0.2,4,3,3\n",
        "0,4,1,1\n0.2,4,3,3\n0,2,2,2\n0.1,-1,,\n0.2,2,,\n",
    ],
    ids=["by time", "by person"],
)
def test_frames_hold_whoever_is_in_view(read, rows):
    poses = read(CROWD + rows)
    frames = [(f.time, [(s.person, s.joints[0, 0]) for s in f.skeletons]) for f in poses.frames()]
    assert frames == [(0, [(2, 2), (4, 1)]), (0.1, []), (0.2, [(4, 3)])]
    assert poses.times.tolist() == [0, 0.1, 0.2]
    assert seen(poses) == [["head"], []]


def test_a_joint_lacking_a_coordinate_is_wholly_missing(read):
    poses = read("time,head_x,head_y,head_z\n0,1,2,3\n1,1,2,\n2,-inf,2,3\n3,1e300,2,3\n")
    assert seen(poses) == [["head"], [], [], []]


def test_empty_z_columns_make_a_2d_file(read):
    assert read("time,head_x,head_y,head_z\n0,1,2,\n").tracks[0].joints[0, 0].tolist() == [1, 2]


@pytest.mark.parametrize("levels", [(0.1, 0.3, 0.9), (0, 1, 2), (10, 30, 90), (0, "", 1)])
def test_low_confidence_is_missing(read, levels):
    rows = "".join(f"{time},1,2,{level}\n" for time, level in enumerate(levels))
    assert seen(read("time,head_x,head_y,head_confidence\n" + rows)) == [[], ["head"], ["head"]]


def test_percentages_are_known_where_most_are_low(read):
    rows = "".join(f"{n / 30},1,2,{level}\n" for n, level in enumerate([1, 3, 8, 90]))
    assert seen(read("time,head_x,head_y,head_confidence\n" + rows)) == [[], [], [], ["head"]]


@pytest.mark.parametrize(
    ("axes", "row", "expected"),
    [
        ("xy", "0,0, 320,90, 300,200", ["head", "left_wrist"]),
        ("xy", "0,0, 5,-90, 0,0", ["head", "pelvis"]),
        ("xy", "0,0, 0,0, 0,0", []),
        ("xyz", "0,0,0, 0,-.7,2.5, -.3,.1,2.4", ["head", "left_wrist"]),
        ("xyz", "0,0,0, 0,-.7,.05, -.3,.1,.1", ["head", "pelvis", "left_wrist"]),
        ("xyz", "0,0,0, 0,0,0, 0,0,0", []),
    ],
)
def test_the_origin_is_missing_unless_the_pose_is_centred_on_it(read, axes, row, expected):
    header = ",".join(f"{j}_{axis}" for j in ("pelvis", "head", "left_wrist") for axis in axes)
    assert seen(read(f"time,{header}\n0,{row}\n")) == [expected]


def test_clean_numbers_and_gaps_are_parsed_in_bulk(read, monkeypatch):
    monkeypatch.delattr(table.Table, "_number")
    assert len(read(CLEAN + "0.75,,,,\n1,NA,NA,NA,NA\n").times) == 5


@given(
    st.sampled_from([2, 3]).flatmap(
        lambda axes: arrays(np.float32, (2, 3, 16, axes), elements=st.floats(1, 1e6, width=32))
    ),
    arrays(bool, (2, 3, 16)),
    st.floats(0, 2e9),
    st.sampled_from(["pose.csv", "pose.csv.gz"]),
)
def test_writing_loses_nothing(tmp_path_factory, joints, missing, start, name):
    joints[missing] = NAN
    times = start + np.arange(4) / 30
    tracks = [Track(times[:3], joints[0], 0), Track(times[1:], joints[1], 7)]
    path = tmp_path_factory.mktemp("written") / name
    write_pose_file(path, tracks)
    for written, found in zip(tracks, read_pose_file(path).tracks, strict=True):
        assert found.person == written.person
        np.testing.assert_array_equal(found.times, written.times)
        np.testing.assert_array_equal(found.joints, written.joints)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (HEADER, "a header but no rows"),
        (CLEAN.encode("utf-16"), "line 1: not UTF-8"),
        (CLEAN.replace("time", "frame"), "line 1: no column 'time'"),
        ("time,x,y\n0,1,2\n", "no joint columns"),
        ("time,head_x\n0,1\n", "head_x comes without head_y"),
        ("time,head_x,head_y,head_z,neck_x,neck_y\n", "neck_x comes without neck_z"),
        ("time,head_x,head_y,Head X\n", "two columns are named 'head_x'"),
        ("Title\n" + CLEAN + "\n1,2,3,4,five\n", "line 7, column left_wrist_y: 'five' is not a"),
        (CLEAN + ",1,2,3,4\n", "line 5, column time: the empty cell is no time"),
        (CLEAN + "0.4,1,2,3,4\n", "line 5, column time: '0.4' runs backwards from 0.5 on line 4"),
        (CROWD + "0,0,1,1\n0,1,1,1\n0,0,1,1\n", "line 4, column time: '0' repeats the time on li"),
        (CROWD + "0,0,1,1\n0,,1,1\n", "line 3, column person: the empty cell does not say"),
        (CROWD + "0,0.5,1,1\n", "line 2, column person: '0.5'"),
        (CLEAN + "1,12NA,2,3,4\n", "line 5, column head_x: '12NA' is not a number"),
        (CLEAN + "1,1_0,2,3,4\n", "line 5, column head_x: '1_0' is not a number"),
        (CLEAN + "1,\x1b[2J,2,3,4\n", r"'\x1b[2J' is not a number"),
        (HEADER + "".join(f"{i / 30 / 86400},1,2,3,4\n" for i in range(10)), "hours or days"),
        (CLEAN + "0.75,1,2", "line 5: only 3 of 5 cells"),
        (CLEAN + "0,75,1,2,3,4\n", "line 5: 6 cells under a header of 5"),
        (CLEAN + '1,"1,234",2,3,4\n', "line 5, column head_x: '1,234' has a comma"),
        (CLEAN + '1,"1,2,3,4\n2,1,2,3,4\n', "line 5: a quote"),
        (HEADER + "".join(f"{33 * i},1,2,3,4\n" for i in range(10)), "convert them to seconds"),
    ],
)
def test_bad_files_are_explained(read, content, message):
    with pytest.raises(InputError, match=r"pose\.csv.*" + re.escape(message)):
        read(content)


def test_an_error_far_down_names_its_line(read):
    rows = "".join(f"{i / 30},1,2,3,4\n" for i in range(5000))
    with pytest.raises(InputError, match="line 5002, column head_y"):
        read(HEADER + rows + "999,1,?,3,4\n")


@pytest.mark.parametrize("content", [gzip.compress(CLEAN.encode(), mtime=0)[:-12], CLEAN])
def test_bad_gzip_is_explained(read, content):
    with pytest.raises(InputError, match="cut off, damaged or not gzip"):
        read(content, "pose.csv.gz")


def test_an_absent_file_is_explained(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: cannot be read"):
        read_pose_file(tmp_path / "absent.csv")


def test_a_file_that_shows_nobody_is_reported(read, caplog):
    (frame,) = read("time,head_x,head_y,head_confidence\n0,1,2,0\n").frames()
    assert frame.skeletons == ()
    assert "shows nobody" in caplog.text


def test_a_misspelt_joint_is_reported(read, caplog):
    read(CLEAN.replace("wrist", "writs"))
    assert "'left_writs_x' is ignored; did you mean 'left_wrist_x'?" in caplog.text


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (text, "MAX_BYTES"),
        (text, "MAX_LINES"),
        (text, "MAX_LINE"),
        (header, "MAX_COLUMNS"),
        (pose_order, "MAX_NUMBERS"),
        (pose_order, "MAX_PEOPLE"),
        (pose_file, "MAX_ROWS"),
    ],
)
def test_limits_are_enforced(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    monkeypatch.setattr(text, "_PACKING", 0)
    with pytest.raises(InputError, match="over the limit"):
        read(gzip.compress(f"{CROWD}0,0,1,1\n0,1,1,1\n0,2,1,1\n".encode()), "pose.csv.gz")


def contents(frames):
    return [(f.time, [(s.person, s.joints.tobytes()) for s in f.skeletons]) for f in frames]


def crowd(rows, note=""):
    lines = (f"{time},{who},{100 * (who or 0) + 1},{1 + time}{note}\n" for time, who in rows)
    return CROWD.replace("\n", ",note\n" if note else "\n") + "".join(lines)


BY_TIME = [(n / 20, who) for n in range(60) for who in (1, 0)]
BY_PERSON = sorted(BY_TIME, key=lambda row: row[1])


@pytest.fixture
def in_small_blocks(monkeypatch):
    """From when it is called, every file is long."""

    def shrink():
        monkeypatch.setattr(text, "BLOCK", 100)
        monkeypatch.setattr(pose_file, "LONG", 0)

    return shrink


@pytest.mark.parametrize(
    "content",
    [
        crowd(BY_TIME),
        crowd(BY_PERSON),
        crowd(BY_TIME, note=',"on\nthree\nlines"'),
        crowd((time - 0.11 * who, who) for time, who in BY_TIME),
        crowd(BY_TIME).replace(",0,", ",,").replace(",1,101,", ",,101,"),
        "time,head_x,head_y,head_z\n" + "".join(f"{n / 20},,,\n" for n in range(30)) + "2,1,2,\n",
    ],
    ids=["by time", "by person", "quotes", "a straggler", "no numbers", "2D after nobody"],
)
def test_a_long_file_plays_as_a_short_one(read, tmp_path, in_small_blocks, content):
    expected = contents(read(content).frames())
    in_small_blocks()
    (tmp_path / "pose.csv.gz").write_bytes(gzip.compress(content.encode()))
    assert contents(read(content).frames()) == expected
    for name in ("pose.csv", "pose.csv.gz"):
        play = open_pose_file(tmp_path / name)
        assert contents(play()) == contents(play()) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (crowd(BY_TIME) + "3,0,1", "line 122: only 3 of 4 cells"),
        (crowd(BY_TIME) + '3,0,"1,234",5', "line 122, column head_x: '1,234' has a comma"),
        (crowd(BY_PERSON), "line 62, column time: '0' comes after rows of .*sort the rows"),
    ],
)
def test_a_long_file_plays_up_to_a_fault_that_its_sample_missed(
    tmp_path, in_small_blocks, monkeypatch, content, message
):
    in_small_blocks()
    monkeypatch.setattr(
        "stream.sources.tables.table.sample_lines", lambda path: content.split("\n")[1:3]
    )
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(content.encode()))
    frames = open_pose_file(tmp_path / "a.csv.gz")()
    assert next(frames).time == 0
    with pytest.raises(InputError, match=message):
        list(frames)
