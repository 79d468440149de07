"""Compiled kernels are kept between runs, and never outlive their source."""

import os

import pytest
from live_tools import output

PROGRAM = """
from stream.outer import answer
print(answer(), "loaded" if answer.stats.cache_hits else "compiled")
"""
KERNELS = {
    "inner": "@kernel\ndef part():\n    return 1\n",
    "outer": "from stream.inner import part\n@kernel\ndef answer():\n    return 10 * part()\n",
}


@pytest.fixture
def run(start, tmp_path):
    """Runs two kernels that count as the package's own, one of which calls the other."""
    for name, text in KERNELS.items():
        (tmp_path / f"{name}.py").write_text(f"from stream.core.jit import kernel\n{text}")
    program = f"import stream; stream.__path__.append({str(tmp_path)!r})" + PROGRAM
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return lambda **more: output(start.python("-B", "-c", program, env=env | more)).split()


def test_a_kernel_is_compiled_again_when_one_that_it_calls_changes_or_it_is_damaged(run, tmp_path):
    assert run() == ["10", "compiled"]
    assert run() == ["10", "loaded"]
    (inner := tmp_path / "inner.py").write_text(inner.read_text().replace("1", "2"))
    assert run() == ["20", "compiled"]
    for file in tmp_path.glob("__pycache__/*.nbc"):
        file.write_bytes(file.read_bytes()[:1000])
    assert run() == ["20", "compiled"]


def test_a_read_only_installation_keeps_its_kernels_at_home_or_does_without(run, tmp_path):
    (closed := tmp_path / "__pycache__").touch()  # a file, as permissions would not stop root
    assert run(XDG_CACHE_HOME=str(closed)) == ["10", "compiled"]
    assert run(XDG_CACHE_HOME=str(tmp_path)) == ["10", "compiled"]
    assert run(XDG_CACHE_HOME=str(tmp_path)) == ["10", "loaded"]
