"""Work on processes and on a real Dask cluster gives what one process gives."""

import os
from pathlib import Path

import pytest
from dask_cluster import start_cluster
from live_tools import Processes, records, refusal
from ports import free_address

import stream
from offline_train import cross_validate, evaluate, load_clips, load_settings
from offline_train.video.features import extract_footage
from stream.jobs import clusters, spread, spreading
from stream.sources.pose_file import write_pose_file

TINY = load_settings(
    pose={
        "poselets": 12,
        "evidence": {"effort": 0.1, "networks": 2, "hidden": 16},
        "svm": {"rounds": 1},
    }
)


@pytest.fixture(scope="module")
def workers_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("workers")


@pytest.fixture(scope="module")
def scheduler(workers_folder):
    processes = Processes()
    try:
        yield start_cluster(processes, workers_folder, 2)
    finally:
        processes.close()


@pytest.fixture(params=["processes", "cluster"])
def elsewhere(request, monkeypatch):
    """Calls a function with its jobs sent to other processes, however small they are."""
    address = request.getfixturevalue("scheduler") if request.param == "cluster" else None

    def call(function, *args, **options):
        with monkeypatch.context() as patch, stream.cluster(address):
            patch.setattr(spreading, "WORTH_PROCESSES", 0)
            return function(*args, **options)

    return call


@pytest.fixture
def takes(recordings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, each in enumerate(recordings[:3]):
        write_pose_file(f"{number}.csv", [each.track])
    return ["0.csv", "1.csv", "2.csv"]


def process_ids(**options):
    return set(map(int, spread(os.readlink, ["/proc/self"] * 4, **options)))


def test_small_work_stays_in_this_process_and_other_work_leaves_it(elsewhere):
    assert process_ids(seconds=1) == process_ids(threads=True) == {os.getpid()}
    assert os.getpid() not in elsewhere(process_ids, seconds=1)


def test_annotations_and_outputs_are_the_same_anywhere(elsewhere, model, takes):
    there = elsewhere(stream.annotate_files, takes, model, outputs=["all.csv", "{name}-far.csv"])
    here = stream.annotate_files(takes, model, outputs=["here.csv", "{name}-near.csv"])
    assert there == here == [stream.annotate(take, model) for take in takes]
    assert Path("all.csv").read_text() == Path("here.csv").read_text()
    assert Path("1-far.csv").read_text() == Path("1-near.csv").read_text()


def test_warnings_and_refusals_come_back_in_turn(elsewhere, model, takes, caplog):
    Path("1.csv").write_text("time,head_x,head_y,head_z\n0,1,2,3\n")
    Path("2.csv").write_text("time,head_x,head_y\n0,one,2\n")
    shown = []
    with pytest.raises(stream.InputError, match=r"2\.csv, line 2"):
        elsewhere(
            stream.annotate_files, [*takes, "0.csv"], model, outputs=["a.csv"], show=shown.append
        )
    assert [each.source for each in shown] == takes[:2] and "1.csv: shows no limb" in caplog.text
    assert sorted(path.name for path in Path().iterdir()) == takes


def test_scores_are_the_same_anywhere(elsewhere, model, recordings):
    assert elsewhere(evaluate, recordings[:4], model) == evaluate(recordings[:4], model)


def test_folds_are_the_same_on_local_processes_and_on_a_cluster(scheduler, recordings):
    two = [each for each in recordings if each.subject in "01" and each.activity == "sparring"]
    with stream.cluster(scheduler):
        there = cross_validate(two, TINY, min_score=0)
    assert any(each.found for each in there.outcomes)
    assert there == cross_validate(two, TINY, min_score=0)


def test_video_work_is_the_same_on_a_cluster_that_shares_its_cache(
    scheduler, workers_folder, video_model, puppet_dataset, monkeypatch, tmp_path
):
    clips, settings = load_clips(puppet_dataset, "test")[::2], load_settings().video
    here = extract_footage(clips, settings, lambda share: None)
    scores = evaluate(clips, video_model)
    with stream.cluster(scheduler):
        assert evaluate(clips, video_model) == scores
        monkeypatch.chdir(tmp_path)
        with pytest.raises(stream.InputError, match="ACTIONSTREAM_CACHE"):
            extract_footage(clips, settings, lambda share: None)
        monkeypatch.chdir(workers_folder)
        there = extract_footage(clips, settings, lambda share: None)
    for ours, theirs in zip(here, there, strict=True):
        assert ours.file != theirs.file and ours.file.read_bytes() == theirs.file.read_bytes()


def test_a_path_that_workers_do_not_share_is_refused(scheduler, workers_folder, model, takes):
    own = Path("/proc/self/cwd")  # another folder in each process, as on separate machines
    (workers_folder / "1.csv").write_text("a namesake")
    with stream.cluster(scheduler):
        for file, outputs, message in (
            (own / "0.csv", [], r"0\.csv: the worker .* sees nothing"),
            (own / "1.csv", [], r"1\.csv: the worker .* sees something else"),
            ("0.csv", [own / "a.eaf"], "cwd: the worker .* sees nothing"),
        ):
            with pytest.raises(stream.InputError, match=message):
                stream.annotate_files([file], model, outputs=outputs)


def test_a_worker_with_other_packages_is_refused(scheduler, tmp_path, monkeypatch):
    (tmp_path / "numba-0.1.dist-info").mkdir()
    (tmp_path / "numba-0.1.dist-info" / "METADATA").write_text("Name: numba\nVersion: 0.1\n")
    monkeypatch.syspath_prepend(tmp_path)
    with (
        pytest.raises(stream.InputError, match=r"its numba is .* is 0\.1"),
        stream.cluster(scheduler),
    ):
        pass


def test_a_worker_with_other_code_is_refused(scheduler, monkeypatch):
    monkeypatch.setattr(clusters, "_OURS", ["stream"])
    with pytest.raises(stream.InputError, match="actionstream's code"), stream.cluster(scheduler):
        pass


def test_the_command_takes_a_scheduler(start, scheduler, model, model_file, takes):
    command = "annotate", "--model", model_file, "--json", "--scheduler", scheduler
    found = records(start(*command, *takes))
    assert [each["activity"] for each in found] == [
        stream.annotate(t, model).activity for t in takes
    ]
    assert "the worker" in refusal(start(*command, "/proc/self/cwd/0.csv"))


def test_an_absent_lost_or_empty_cluster_gets_one_message_and_no_hang(start, takes, tmp_path):
    absent = start("annotate", *takes, "--scheduler", free_address())
    address = start_cluster(start, tmp_path, 1)
    with stream.cluster(address), pytest.raises(stream.InputError, match="lost a job"):
        list(spread(os._exit, [1]))
    assert "has no workers" in refusal(start("annotate", *takes, "--scheduler", address))
    assert "no Dask scheduler answers" in refusal(absent)


@pytest.mark.parametrize("address", ["", "127.0.0.1", "8786"])
def test_an_address_needs_a_host_and_a_port(address):
    with pytest.raises(stream.InputError, match="a host and a port"), stream.cluster(address):
        pass
