"""Trimming the cache, which several processes may share."""

import os

from offline_train.cache import trim


def test_the_oldest_files_go_and_one_that_vanishes_is_no_obstacle(tmp_path, monkeypatch):
    monkeypatch.setenv("ACTIONSTREAM_CACHE", str(tmp_path))
    (folder := tmp_path / "kind").mkdir()
    for used, name in enumerate(("in use", "old", "newer", "newest")):
        (folder / name).write_bytes(bytes(10))
        os.utime(folder / name, (used, used))
    (folder / "vanished").symlink_to("nowhere")  # listed, and then not found
    trim("kind", {folder / "in use"}, 25)
    assert {each.name for each in folder.iterdir() if each.exists()} == {
        "in use",
        "newer",
        "newest",
    }
