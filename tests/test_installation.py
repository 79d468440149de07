"""The sdist and the wheel, built and installed as a user's installer would, but with no network."""

import ast
import os
import re
import shutil
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from live_tools import output, records

from stream.sources.performer import SHOW

ROOT = Path(__file__).parents[1]
PACKAGES = "stream", "offline_train"


def files_in(*folders):
    found = (path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file())
    return {path.relative_to(ROOT).as_posix() for path in found if "__pycache__" not in path.parts}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    [sdist] = SdistBuilder(str(ROOT)).build(directory=str(folder))
    with tarfile.open(sdist) as archive:
        archive.extractall(folder, filter="data")
    return Path(sdist.removesuffix(".tar.gz"))


@pytest.fixture(scope="module")
def wheel(source):
    [built] = WheelBuilder(str(source)).build(directory=str(source.parent), versions=["standard"])
    return built


def test_the_packages_hold_the_product_and_nothing_else(source, wheel):
    assert {path.name for path in source.iterdir()} == {
        *PACKAGES, "configs", "README.md", "pyproject.toml", "PKG-INFO", ".gitignore",
    }  # fmt: skip
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == files_in(*PACKAGES) | {f"offline_train/{name}" for name in files_in("configs")}


def test_the_demo_runs_from_the_wheel_outside_the_checkout(start, wheel, tmp_path):
    site = tmp_path / "site"
    options = "--no-index", "--no-deps", "--no-compile", "--target", site
    output(start.python("-m", "pip", "install", *options, wheel))
    for kernel in ROOT.glob("stream/**/*.nbc"):  # they are tied to their source, and only save time
        (folder := site / kernel.parent.relative_to(ROOT)).mkdir(exist_ok=True)
        shutil.copy(kernel, folder)
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}

    events = records(start.python(site / "bin/actionstream", "demo", "--json", **elsewhere))
    assert {event["label"] for event in events} >= {cue.label for cue in SHOW}
    code = (
        "import stream, offline_train.settings as s; print(stream.__file__, s._CONFIGS, sep='\\n')"
    )
    places = output(start.python("-c", code, **elsewhere)).splitlines()
    assert [Path(place).is_relative_to(site) for place in places] == [True, True]


def test_whatever_is_imported_is_declared():
    def canonical(name):
        return re.sub(r"[-_.]", "-", re.match(r"[\w.-]+", name)[0]).lower()

    imported = set()
    for name in (name for name in files_in(*PACKAGES) if name.endswith(".py")):
        for node in ast.walk(ast.parse((ROOT / name).read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = chain(project["dependencies"], *project["optional-dependencies"].values())
    declared, makers = set(map(canonical, wanted)), packages_distributions()
    for module in imported - {*PACKAGES, *sys.stdlib_module_names}:
        assert declared & set(map(canonical, makers.get(module, [module]))), module
