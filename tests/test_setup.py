"""Several sources at once, and a whole set-up in one file."""

import json
import re
import shutil
from pathlib import Path

import pytest
from live_tools import TIMEOUT, background, half_a_wave, pushed, records, refusal, sparring
from ports import free_address

import stream
from stream.cli.setup import read_setup

SHIPPED = Path(__file__).parents[1] / "configs/robot.toml"


def test_one_file_sets_up_an_engine_for_two_publishers(start, model, model_file, tmp_path):
    streams = {free_address(): sparring(), free_address(): half_a_wave()}
    shutil.copy(model_file, tmp_path)
    (tmp_path / "lab.toml").write_text(
        f"sources = {list(streams)}\nmodels = ['{model_file.name}']\n"
        "lag = 0.8\nmin_score = 1\nrecord = '{time}.mcap'\n"
    )
    engine = start("run", "--config", tmp_path / "lab.toml", "--min-score", 0.3, "--json")
    sent = [background(stream.publish, streams[each], each, speed=None) for each in streams]
    events = records(engine)
    for (address, frames), publishing in zip(streams.items(), sent, strict=True):
        publishing.result(TIMEOUT)
        expected = [e.to_dict() for e in pushed(stream.Engine(model, lag=0.8), frames, address)]
        assert (
            [e for e in events if e["source"] == address] == json.loads(json.dumps(expected)) != []
        )
    assert len(list(tmp_path.glob("2*.[12].mcap"))) == 2


def test_the_shipped_set_up_reads_also_with_its_examples_switched_on(tmp_path):
    setup = read_setup(SHIPPED)
    assert (setup.sources[0].source, setup.models) == ("webcam:0", ("pose",))
    text = re.sub(r"^publish = .*", "", SHIPPED.read_text(), flags=re.MULTILINE)
    (tmp_path / "all.toml").write_text(re.sub(r"^# (?=\w+ = |\[\[)", "", text, flags=re.MULTILINE))
    setup = read_setup(tmp_path / "all.toml")
    assert setup.sources[1].key == tmp_path / "cameras/engine.key" and setup.pictures


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modles = ['pose']", "modles: No such setting"),
        ("sources = 'rtsp://me:hunter2@door.invalid/'", r"sources: .*\[brackets\]"),
        ("[[sources]]\nsource = 'webcam:0'\nlag = 1", "sources 1 lag: .*above"),
        ("[[sources]]\nmirrored = true", "sources 1 source: Field required"),
        ("lag = 0,4", "line 1"),
        ('record = "C:\\Users\\a.mcap"', "single quotes"),
    ],
)
def test_a_bad_set_up_gets_one_message(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(stream.InputError, match=rf"bad\.toml: .*{message}") as error:
        read_setup(tmp_path / "bad.toml")
    assert "hunter2" not in str(error.value)


def test_run_needs_a_source_and_takes_a_live_one_only_once(start, address):
    assert "give a SOURCE" in refusal(start("run"))
    assert "given twice" in refusal(start("run", address, address))
