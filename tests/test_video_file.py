import os
import re
import socket
import struct
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream.core.errors import InputError
from stream.sources.video_container import container_fault, ends_abruptly
from stream.sources.video_file import is_video, probe_video, read_video

PATTERN = "-f lavfi -i testsrc=s=64x48:r=10:d=3"
UNEVEN = r"-vf select=lt(mod(n\,7)\,4) -fps_mode vfr"
EVEN_TIMES = [n / 10 for n in range(30)]
UNEVEN_TIMES = [n / 10 for n in range(30) if n % 7 < 4]


@pytest.fixture
def make(ffmpeg, tmp_path):
    def make(name, options="", source=PATTERN):
        ffmpeg(source, options, "-pix_fmt yuv420p", tmp_path / name)
        return tmp_path / name

    return make


@pytest.fixture
def refused(capfd):
    def refused(path, message):
        capfd.readouterr()
        for read in (read_video, probe_video):  # with no iteration
            with pytest.raises(InputError, match=re.escape(f"{path}: {message}")):
                read(path)
        assert capfd.readouterr() == ("", "")

    return refused


def times_of(path):
    return [frame.time for frame in read_video(path)]


def test_videos_are_known_by_their_suffix():
    assert all(map(is_video, ["a.mp4", "b/IMG_1.MOV", "c.d.Avi"]))
    assert not any(map(is_video, ["a.csv", "a.mp4.csv.gz", "mp4", "webcam:0"]))


@pytest.mark.parametrize(
    ("name", "options", "times"),
    [
        ("a.mp4", "-bf 3", EVEN_TIMES),
        ("a.mp4", "-movflags frag_keyframe+empty_moov -g 5", EVEN_TIMES),
        ("a.avi", "-c:v libx264 -bf 3", EVEN_TIMES),
        ("a.ts", "-c:v libx264 -output_ts_offset 500", EVEN_TIMES),
        ("a.m2ts", "-c:v libx264", EVEN_TIMES),
        ("a.mpg", "-r 25", [n / 25 for n in range(75)]),
        ("a.wmv", "", EVEN_TIMES),
        ("a.flv", "", EVEN_TIMES),
        ("a.ogv", "", EVEN_TIMES),
        ("a.mov", UNEVEN, UNEVEN_TIMES),
        ("a.mkv", UNEVEN, UNEVEN_TIMES),
        ("a.webm", f"{UNEVEN} -c:v libvpx", UNEVEN_TIMES),
        ("a.avi", f"{UNEVEN} -c:v mpeg4 -bf 2", UNEVEN_TIMES),
    ],
)
def test_frames_have_their_true_times(make, capfd, caplog, name, options, times):
    path = make(name, options)
    frames = list(read_video(path))
    assert [(frame.number, frame.time) for frame in frames] == list(enumerate(times))
    assert {frame.image.shape for frame in frames} == {(48, 64, 3)}
    assert probe_video(path) == pytest.approx((len(times), 64, 48, 3))
    assert capfd.readouterr().err == caplog.text == ""


@pytest.mark.parametrize("turns", range(4))
def test_pictures_are_upright_and_bgr(make, ffmpeg, tmp_path, turns):
    stored = make("stored.mp4").read_bytes()
    cos, sin = [(1, 0), (0, 1), (-1, 0), (0, -1)][turns]
    turn = struct.pack(">5i", *(value << 16 for value in (cos, sin, 0, -sin, cos)))
    matrix = stored.index(b"tkhd") + 44
    path = tmp_path / "phone.mp4"
    path.write_bytes(stored[:matrix] + turn + stored[matrix + len(turn) :])

    width, height = (48, 64) if turns % 2 else (64, 48)
    shown = np.frombuffer(ffmpeg("-i", path, "-f rawvideo -pix_fmt bgr24 -"), np.uint8)
    images = np.array([frame.image for frame in read_video(path)], int)
    assert probe_video(path)[1:3] == (width, height)
    assert np.abs(images - shown.reshape(30, height, width, 3)).mean() < 10


def test_whole_files_with_misleading_headers(make, ffmpeg, tmp_path, caplog):
    whole, trimmed = make("a.mp4"), tmp_path / "trimmed.mp4"
    ffmpeg("-ss 0.8 -i", whole, "-c copy", trimmed)  # keeps all 30 frames, and hides 8
    assert times_of(trimmed) == EVEN_TIMES[:22]
    assert probe_video(trimmed).frames == 22

    whole.write_bytes(whole.read_bytes() + b"a phone's own trailer" + bytes(4096))
    avi = make("a.avi")
    data = bytearray(avi.read_bytes())
    for count in (data.index(b"avih") + 24, data.index(b"strh") + 40):
        struct.pack_into("<I", data, count, 90)
    avi.write_bytes(data)
    long_sound = make("a.mkv", "-f lavfi -i anullsrc=r=48000:cl=mono:d=120 -c:a mp2")
    piped = [tmp_path / "piped.avi", tmp_path / "piped.matroska"]
    for path in piped:
        path.write_bytes(ffmpeg(PATTERN, f"-f {path.suffix[1:]} -"))
    for path in (whole, avi, long_sound, *piped):
        assert times_of(path) == EVEN_TIMES
    assert not caplog.text


@pytest.mark.skipif(sys.platform == "win32", reason="the file would not be sparse")
@pytest.mark.parametrize("gigabytes", [3, 5])
def test_a_file_of_gigabytes_is_read(make, gigabytes):
    path = make("a.mp4")
    data = path.read_bytes()
    index = data.rindex(b"moov") - 4
    with path.open("wb") as file:
        file.write(data[:index] + struct.pack(">I4sQ", 1, b"free", gigabytes << 30))
        file.seek(index + (gigabytes << 30))
        file.write(data[index:])
    assert times_of(path) == EVEN_TIMES
    path.unlink()


def test_a_stream_captured_between_key_frames_starts_at_the_next(make):
    path = make("a.ts", "-c:v libx264 -g 10")
    path.write_bytes(path.read_bytes()[188 * 12 :])
    assert times_of(path) == EVEN_TIMES[:20]


def test_joined_streams_keep_one_size_and_a_rising_time(make):
    first, second = make("a.ts", "-c:v libx264"), make("b.ts", "-c:v libx264 -s 128x96")
    first.write_bytes(first.read_bytes() + second.read_bytes())
    assert times_of(first) == [n / 10 for n in range(60)]
    assert {frame.image.shape for frame in read_video(first)} == {(48, 64, 3)}


def test_uneven_times_are_kept_after_a_clock_starts_again(make):
    path = make("a.ts", f"{UNEVEN} -c:v libx264")
    path.write_bytes(path.read_bytes() * 2)
    assert times_of(path) == pytest.approx(UNEVEN_TIMES + [3 + time for time in UNEVEN_TIMES])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid some of these names")
def test_names_are_only_names(make, tmp_path, monkeypatch):
    path = make("a.mp4")
    monkeypatch.chdir(tmp_path)
    odd = ["%03d.mp4", "concat:a|b.mp4", "12:30.mp4", "-$(x) & [1]'?#.mp4", "跳ぶ é.mp4"]
    for name in [*odd, os.fsdecode(b"caf\xe9.mp4")]:
        path = path.rename(name)
        assert times_of(name) == EVEN_TIMES


@pytest.mark.parametrize("kept", [0.6, 0.9])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", ""),
        ("a.mp4", "-movflags faststart"),
        ("a.mp4", "-movflags frag_keyframe+empty_moov -g 10"),
        ("a.avi", ""),
        ("a.mkv", ""),
        ("a.wmv", ""),
    ],
)
def test_a_cut_off_file_is_refused(make, refused, name, options, kept):
    path = make(name, options)
    os.truncate(path, int(path.stat().st_size * kept))
    refused(path, "cut off after")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.ts", ""),
        ("a.m2ts", ""),
        ("a.flv", ""),
        ("a.webm", "-c:v libvpx -live 1"),
        ("a.ogv", ""),
        ("a.mpg", "-r 25"),
    ],
)
def test_a_stream_of_open_length_that_was_cut_off_is_read_with_a_word(make, caplog, name, options):
    path = make(name, options)
    whole = times_of(path)
    assert not caplog.text
    os.truncate(path, int(path.stat().st_size * 0.8) | 1)
    assert 0 < probe_video(path).frames == len(times_of(path)) < len(whole)
    (word,) = caplog.messages
    assert word.startswith(f"{path}: cut off after")


OPENINGS = [
    *(b"\0\0\0\x08ftyp", b"\0\0\0\x01moov", b"RIFF\x01\0\0\0AVI ", b"\x30\x26\xb2\x75"),
    *(b"\x1a\x45\xdf\xa3", b"\x1a\x45\xdf\xa3\x81\0\x18\x53\x80\x67\xff", b"FLV\x01", b"OggS\0"),
    *(b"\0\0\x01\xba", b"G\0" * 282),
]
PIECES = [*OPENINGS, b"mdat", b"LIST", b"\0\0\x01\xe0", b"\0" * 4, b"\xff" * 8, b"\x7f" * 8]


@pytest.mark.parametrize("opening", OPENINGS, ids=range(len(OPENINGS)))
@given(pieces=st.lists(st.sampled_from(PIECES) | st.binary(max_size=12), max_size=12))
def test_any_bytes_get_a_verdict(opening, pieces):
    with tempfile.TemporaryFile() as file:
        file.write(b"".join([opening, *pieces]))
        file.flush()
        fault = container_fault(file)
        assert fault is None or fault.startswith(("cut off after", "not a video"))
        assert ends_abruptly(file) in (False, True)


@pytest.mark.parametrize("end", [0.7, 1])
def test_damage_is_reported_where_it_is(make, capfd, end):
    """A download that reserved its space leaves zeros."""
    path = make("a.mp4", "-bf 0 -movflags faststart", "-f lavfi -i testsrc2=s=160x120:r=10:d=3")
    data = np.fromfile(path, np.uint8)
    data[len(data) // 2 : int(len(data) * end)] = 0
    data.tofile(path)
    for read in (times_of, probe_video):
        with pytest.raises(InputError, match=r"a\.mp4: damaged after frame 1\d "):
            read(path)
    assert capfd.readouterr().err == ""


def test_what_is_no_video_is_refused(make, ffmpeg, refused, tmp_path):
    path = tmp_path / "a.mp4"
    refused(path, "cannot be read (No such file")
    refused(tmp_path, "cannot be read")
    path.touch()
    refused(path, "the file is empty")
    path.write_text("<html>Not found</html>")
    refused(path, "not a video")
    cover = make("cover.jpg", "-frames:v 1 -strict unofficial")
    refused(cover, "not a video")
    sound = "-f lavfi -i sine=d=1"
    ffmpeg(sound, path)
    refused(path, "holds sound alone")
    ffmpeg(sound, "-i", cover, "-map 0 -map 1 -c:v copy -disposition:v attached_pic", path)
    refused(path, "holds sound alone")


def test_huge_pictures_are_refused(make, refused):
    path = make("a.mp4", "-c:v mpeg4 -frames:v 1", "-f lavfi -i color=s=4112x4096")
    refused(path, "pictures of 4112x4096 are over the limit")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_header_that_claims_huge_pictures_is_refused_in_little_memory(make):
    path = make("a.avi", "-c:v mjpeg -strict unofficial")
    data = bytearray(path.read_bytes())
    struct.pack_into("<ii", data, data.index(b"strf") + 12, 16000, 16000)
    for header in list(re.finditer(rb"\xff\xc0\0\x11\x08", data)):
        struct.pack_into(">HH", data, header.end(), 16000, 16000)
    path.write_bytes(data)
    code = """if True:
        import resource, sys, cv2, stream.sources.video_file as v
        resource.setrlimit(resource.RLIMIT_DATA, (700 << 20,) * 2)  # less than one such picture
        v.read_video(sys.argv[1])
    """
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    ended = subprocess.run([sys.executable, "-c", code, path], capture_output=True, env=env)
    assert b"pictures of 16000x16000 are over the limit" in ended.stderr


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nhttp://127.0.0.1:{}/a.ts\n#EXT-X-ENDLIST\n",
        "....ftyp\nv=0\nc=IN IP4 127.0.0.1\nm=video {} RTP/AVP 96\n\0",
    ],
)
def test_a_playlist_is_not_followed(make, refused, tmp_path, text):
    make("other.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / "a.mp4").write_text(text.format(server.getsockname()[1]))
        refused(tmp_path / "a.mp4", "not a video")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_program_may_end_amid_a_video(make):
    code = "import sys, stream.sources.video_file as v; frames = v.read_video(sys.argv[1])"
    ended = subprocess.run([sys.executable, "-c", code, make("a.mp4")], capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")
