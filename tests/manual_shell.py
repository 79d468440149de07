"""Doing what the manual says, on loopback, or else checking it against the program's options."""

import ast
import inspect
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from collections import defaultdict
from contextlib import suppress
from functools import wraps
from importlib import import_module
from pathlib import Path
from unittest.mock import Mock, patch

from live_tools import TIMEOUT, background, output, require, wait_until
from manual_files import WAVING
from manual_pages import ROOT
from ports import free_address
from typer.core import TyperCommand

import stream
from stream.cli.commands import app

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
_WEBCAM = {
    "PYTHONPATH": str(ROOT / "benchmarks/stand_ins/on_start_up"),
    "STAND_IN_VIDEO": "clip.mp4",
}
_INTERRUPTED = 128 + signal.SIGINT


class Reader:
    """Follows one page, in the current folder. Commands that end by themselves run in-process."""

    def __init__(self, start):
        self._start, self._addresses = start, defaultdict(free_address)
        self._finite, self._endless = [], []
        Path("configs").mkdir()
        setup = (ROOT / "configs/robot.toml").read_text()
        Path("configs/robot.toml").write_text(self._on_loopback(setup))

    def shell(self, commands):
        """Whatever runs for ever is interrupted after the block's last line."""
        for words in commands:
            program, *args = (each for word in words for each in self._expanded(word))
            if program == "python":
                robot = self._start.python(ROOT / args[0], *args[1:])
                background(next, (line for line in robot.stdout if "go on" in line)).result(TIMEOUT)
            else:
                self._actionstream(args)
        self._wind_up()

    def python(self, code):
        code = self._on_loopback(code)
        for address in re.findall(r'subscribe\("(.+?)"', code):
            self._finite.append(self._start("run", "take.csv", "--publish", address))
        names = {"tracker": zip(WAVING.times, WAVING.joints, strict=True), "robot": Mock()}
        background(exec, code, names).result(TIMEOUT)
        self._wind_up()

    def _on_loopback(self, text):
        text = re.sub(r"tcp://[\w.*-]*:(\d+)", lambda match: self._addresses[match[1]], text)
        rest = re.sub(r"tcp://127\.0\.0\.1:", "", text)
        assert not re.search(r"://|\d+(\.\d+){3}|realsense:|--scheduler|cluster\(", rest), text
        return text

    def _expanded(self, word):
        word = self._on_loopback(word)
        return sorted(map(str, Path().glob(word))) if "*" in word else [word]

    def _actionstream(self, args):
        name, has_camera = args[0], any(re.match("webcam:|configs/robot", each) for each in args)
        env = os.environ | (_WEBCAM if has_camera else {})
        if name == "record":  # a camera would take its two minutes
            call([name, "teacher.csv", *args[2:], "--speed", "max"])
        elif name == "demo":
            self._endless.append(demo := self._start(*args))
            assert background(demo.stdout.readline).result(TIMEOUT), demo.stderr.read()
            self._wind_up()  # before its show is over
        elif name == "publish":
            is_endless = has_camera or "--loop" in args
            (self._endless if is_endless else self._finite).append(self._start(*args, env=env))
            if "--loop" in args:
                with stream.open_source(_value(args, "--to")) as frames:
                    background(next, iter(frames)).result(TIMEOUT)
        elif name == "run" and (has_camera or "--publish" in args):
            self._run_until_frames_flow(args, env)
        elif has_camera or any("tcp://" in each for each in args):
            output(self._start(*args, env=env))
        else:
            call(args)

    def _run_until_frames_flow(self, args, env):
        """Only its feed shows that, since nobody performs before the webcam."""
        if config := _value(args, "--config"):
            address = tomllib.loads(Path(config).read_text())["publish"]
        elif not (address := _value(args, "--publish")):
            args = [*args, "--publish", address := free_address()]
        key = _value(args, "--publish-key")
        self._endless.append(run := self._start(*args, env=env))
        with stream.subscribe(address, key=key and Path(key).with_name("robot.key")) as feed:
            wait_until(lambda: stream.Heartbeat in map(type, feed.poll()) or run.poll() is not None)
        assert run.poll() is None, run.stderr.read()

    def _wind_up(self):
        while self._finite:
            output(self._finite.pop())
        while self._endless:
            (process := self._endless.pop()).send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=TIMEOUT)
            assert process.returncode == _INTERRUPTED and "Traceback" not in errors, errors


def _value(args, option):
    return args[args.index(option) + 1] if option in args else None


def call(args):
    assert not app(args, prog_name="actionstream", standalone_mode=False)


def parse(words):
    """Raises unless the program would take this command line. None of its work is done."""
    match words:
        case ["actionstream", *args]:
            with patch.object(TyperCommand, "invoke", return_value=None):
                call(args)
        case ["python", "-m", module, *args]:
            _parse_script(module, args)
        case ["python", script, *_]:
            assert (ROOT / script).is_file()
        case ["dask", name, *args]:
            import_module(f"distributed.cli.dask_{name}").main.make_context(name, args)
        case ["uv" | "pip", *_]:
            _parse_installer(words)
        case ["export", assignment]:
            assert (
                f"`{assignment.partition('=')[0]}`" in (ROOT / "docs/configuration.md").read_text()
            )
        case _:
            checks = (ROOT / ".ci/run").read_text().splitlines()
            assert " ".join(["uv", "run", *words]) in checks, f"nothing runs or parses {words}"


def _parse_script(name, args):
    """Runs its `__main__` block, with functions that only check their arguments."""
    module = import_module(name)
    if hasattr(module, "__path__"):
        module = import_module(f"{name}.__main__")
    work = Mock(return_value=())

    def hollow(function):
        return wraps(function)(lambda *a, **k: work(inspect.signature(function).bind(*a, **k)))

    names = {
        key: hollow(value) if inspect.isfunction(value) and key != "options" else value
        for key, value in vars(module).items()
    }
    *_, main = ast.parse(inspect.getsource(module)).body
    with (
        patch.object(sys, "argv", [name, *args]),
        patch.object(TyperCommand, "invoke", work),
        suppress(SystemExit),
    ):
        exec(compile(ast.Module(main.body, []), name, "exec"), names)
    assert work.called, f"{name} refuses {args}"


def _parse_installer(words):
    line, extras = " ".join(words), PROJECT["optional-dependencies"]
    for wanted in re.findall(r"(?:\[|--extra )([\w,]+)", line):
        assert set(wanted.split(",")) <= set(extras), f"no such extra: {wanted}"
    assert set(re.findall(r"actionstream-(.+?)-", line)) <= {PROJECT["version"]}
    program = [sys.executable, "-m", "pip"]
    if words[0] == "uv":
        program = [os.environ.get("UV") or shutil.which("uv")]
        require(program[0], "uv is not installed")
    # Both refuse a wrong option before they come to --help.
    subprocess.run([*program, *words[1:], "--help"], check=True, stdout=subprocess.DEVNULL)
