"""The manual's examples work, its links lead somewhere, and it leaves nothing out."""

import json
import re
import shutil
import tomllib
from dataclasses import fields
from inspect import signature
from pathlib import Path
from typing import get_args

import msgpack
import numpy as np
import pytest
from manual_files import write_mp4, write_quick_configs, write_stand_ins
from manual_pages import PAGES, ROOT, anchors, blocks, commands, inline_code, links, table, text_of
from manual_shell import Reader, parse
from typer.main import get_command

import offline_train
import stream
from offline_train import settings
from stream.bus import wire
from stream.cli.commands import app
from stream.cli.setup import Setup, SourceSetup
from stream.core.events import Event

COMMANDS = get_command(app).commands
# What a block or a line begins with, and the test that runs the like of it.
TESTED_ELSEWHERE = {
    "python examples/greet.py tcp://127": "test_the_example_greets_a_wave",
    "import { decode }": "test_the_node_subscriber_of_the_manual_works",
    "actionstream crossval /shared": "test_folds_are_the_same_on_local_processes_and_on_a_cluster",
}


def pages_with(*languages):
    return [page for page in PAGES if any(language in languages for language, _ in blocks(page))]


def shell_lines(page):
    return [
        words for language, text in blocks(page) if language == "sh" for words in commands(text)
    ]


def is_run(words, page):
    """The rest installs, checks, measures or needs the public data, and is only parsed."""
    line = " ".join(words)
    return (
        line.startswith(("actionstream ", "python examples/"))
        and not line.startswith(tuple(TESTED_ELSEWHERE))
        and "DATA" not in line
        and not (page == PAGES[0] and any(words in shell_lines(other) for other in PAGES[1:]))
    )


def has_examples(page):
    return page in pages_with("python") or any(is_run(each, page) for each in shell_lines(page))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def stand_ins(recordings, puppet_dataset, tmp_path_factory):
    return write_stand_ins(tmp_path_factory.mktemp("stand_ins"), recordings, puppet_dataset)


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)))
def test_the_examples_run(page, stand_ins, start, blazepose, tmp_path, monkeypatch, capsys):
    shutil.copytree(stand_ins, tmp_path, symlinks=True, dirs_exist_ok=True)
    monkeypatch.setattr(settings, "_CONFIGS", write_quick_configs(tmp_path / "quick"))
    reader = Reader(start)
    for language, text in blocks(page):
        if language == "sh":
            reader.shell(words for words in commands(text) if is_run(words, page))
        elif language == "python":
            capsys.readouterr()
            reader.python(text)
            assert bool(capsys.readouterr().out) == ("print(" in text)


@pytest.mark.parametrize("page", PAGES)
def test_every_command_line_is_understood(page):
    quoted = [code for code in inline_code(page) if re.match("(uv run )?python ", code)]
    for words in [*shell_lines(page), *commands("\n".join(quoted))]:
        parse(words)


@pytest.mark.parametrize(
    "words",
    [
        "actionstream run take.csv --no-such-option",
        "python -m benchmarks.speed --only nothing",
        "python -m benchmarks.teaching",
        "pip install actionstream[nothing]",
        "make all",
    ],
)
def test_a_wrong_command_line_is_noticed(words):
    with pytest.raises(Exception, match=r"(?i)no such|refuses|nothing runs"):
        parse(words.split())


@pytest.mark.parametrize("page", PAGES)
def test_every_other_block_is_read_by_the_product_or_is_a_picture(page):
    readers = {"json": read_events, "toml": read_settings, "csv": read_table}
    for language, text in blocks(page):
        if language in readers:
            readers[language](text)
        elif not text.startswith(tuple(TESTED_ELSEWHERE)):
            assert language in ("sh", "python", "text", "mermaid"), f"nothing checks {text}"


def read_events(text):
    kinds = {kind.type: kind for kind in get_args(Event)}
    for record in map(json.loads, text.splitlines()):
        sent = msgpack.unpackb(msgpack.packb(record), use_list=False)
        assert wire.build(kinds[record["type"]], sent).to_dict() == sent


def read_settings(text):
    Path("changes.toml").write_text(text)
    assert offline_train.load_settings("changes.toml") != offline_train.load_settings()


def read_table(text):
    name = {"time": "poses.csv", "from": "map.csv", "file": "boxes.csv"}[text.partition(",")[0]]
    Path(name).write_text(text)
    if name == "poses.csv":
        assert all(frame.skeletons for frame in list(stream.open_source(name)))
    elif name == "map.csv":
        assert offline_train.read_label_map(name)
    else:
        write_mp4("pool.mp4", [np.zeros((480, 640), np.uint8)] * 76)
        Path("recordings.csv").write_text("file\npool.mp4\n")
        assert offline_train.load_clips(".", "train")[0].tubes


def test_what_is_left_to_other_tests_is_there():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/test_*.py"))
    manual = "".join(map(text_of, PAGES))
    for beginning, test in TESTED_ELSEWHERE.items():
        assert f"\n{beginning}" in manual and f"def {test}" in tests


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in links(page):
        file, _, anchor = link.partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_readme_lists_every_page():
    listing = text_of("README.md").partition("## Manual")[2]
    assert [page for page in PAGES if page.startswith("docs/") and f"({page})" not in listing] == []


def test_commands_and_options_are_those_of_the_program():
    page = "docs/commands.md"
    assert {usage.split()[0] for [usage], _ in table(page, "command")} == set(COMMANDS)
    documented = {
        (name, option.split()[0])
        for options, names, _ in table(page, "option")
        for option in options
        for name in names
    }
    assert documented == {
        (name, option)
        for name, command in COMMANDS.items()
        for parameter in command.params
        for option in parameter.opts
        if option.startswith("-")
    }


def test_the_python_page_has_every_public_name_with_its_true_parameters():
    spans = re.findall(r"[|,] `(stream|offline_train)\.(\w+)(.*?)`", text_of("docs/python.md"))
    packages = {"stream": stream, "offline_train": offline_train}
    public = {(key, name) for key, package in packages.items() for name in package.__all__}
    assert {span[:2] for span in spans} | {("stream", "InputError")} == public
    for key, name, call in spans:
        if listed := re.findall(r"\w+", call):
            true = signature(getattr(packages[key], name)).parameters
            assert listed == [each for each in true if each in listed], name


def test_every_setting_of_a_set_up_and_every_variable_is_documented():
    page = "docs/configuration.md"
    general, of_a_source = (set(names) - {"run"} for _, names in table(page, "place"))
    assert general | {"sources"} == {field.name for field in fields(Setup)}
    assert of_a_source == {field.name for field in fields(SourceSetup)}
    sources = (*ROOT.glob("stream/**/*.py"), *ROOT.glob("offline_train/**/*.py"))
    read = {name for path in sources for name in re.findall(r"ACTIONSTREAM_\w+", path.read_text())}
    assert read == {name for [name], _ in table(page, "variable") if "ACTIONSTREAM" in name}


def test_the_architecture_has_the_layers_that_are_enforced():
    [contract] = tomllib.loads(text_of("pyproject.toml"))["tool"]["importlinter"]["contracts"]
    rows = table("docs/architecture.md", "package")
    assert [" | ".join(packages) for packages, _ in rows] == contract["layers"]
