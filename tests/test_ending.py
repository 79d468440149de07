"""Signals, closed pipes and full streams end a command in order."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import indent

import pytest
from live_tools import TIMEOUT, wait_until

import stream
from stream.jobs import spread
from stream.sources.performer import perform, routine
from stream.sources.pose_file import write_pose_file


@pytest.fixture
def command(start):
    """Runs lines of Python as the body of a command."""

    def command(body, **options):
        head = "import os, signal, sys, time\nfrom stream.cli.ending import orderly_end\n"
        return start.python("-c", f"{head}with orderly_end():\n{indent(body, '  ')}", **options)

    return command


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


def outcome(process):
    out, err = process.communicate(timeout=TIMEOUT)
    return process.returncode, out or "", err or ""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def usual_signals():
    """A test runner in the background, or under `nohup`, would pass on its deafness."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_cleans_up_also_when_it_comes_twice(command, number):
    body = (
        "sys.modules['stream.cli.ending'].ECHO = 1e9\n"
        f"try: signal.raise_signal({number})\n"
        f"finally: signal.raise_signal({number}); print('clean')"
    )
    assert outcome(command(body, preexec_fn=usual_signals)) == (128 + number, "clean\n", "")


@pytest.mark.parametrize(
    "body",
    [
        "class A:\n  def __del__(self): signal.raise_signal(15)\nA()\nwhile True: time.sleep(0.01)",
        "try: signal.raise_signal(15)\nexcept KeyboardInterrupt: raise ImportError from None",
    ],
    ids=["dropped", "disguised"],
)
def test_a_signal_that_a_library_mishandles_still_ends_the_command(command, body):
    assert outcome(command(body)) == (143, "", "")


def test_signals_are_handled_before_anything_slow_is_imported():
    code = "import sys, stream.cli; print('typer' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_closed_stdout_is_quiet_and_a_full_one_gets_a_message(start, closed_pipe):
    assert outcome(start("--help", stdout=closed_pipe)) == (141, "", "")
    with Path("/dev/full").open("w") as full:
        status, _, err = outcome(start("--help", stdout=full))
    assert status == 1 and err.count("\n") == 1 and "No space left" in err


def test_a_closed_stderr_stops_no_work(command, closed_pipe):
    body = "print('progress', file=sys.stderr, flush=True); print('done')"
    assert outcome(command(body, stderr=closed_pipe)) == (0, "done\n", "")


def test_a_closed_stdout_costs_no_output(start, closed_pipe, tmp_path):
    take, table = tmp_path / "take.csv", tmp_path / "found.csv"
    write_pose_file(take, [perform(routine("sparring", seed=500), seed=500)])
    process = start("annotate", take, "--json", "-o", table, stdout=closed_pipe)
    assert outcome(process) == (141, "", "") and "punch" in table.read_text()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core starts no workers")
class TestWorkers:
    # Each job says which process it is in, and then never ends.
    BODY = (
        "from stream.jobs import spread\n"
        "job = 'import os, time; os.write(1, b\"%d\\\\n\" % os.getpid()); time.sleep(999)'\n"
        "list(spread(exec, [job, job]))"
    )

    @pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
    def test_none_outlives_its_parent(self, command, number):
        parent = command(self.BODY, start_new_session=True, preexec_fn=usual_signals)
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        (os.killpg if number == signal.SIGINT else os.kill)(parent.pid, number)
        wait_until(lambda: not any(map(is_running, workers)))
        status, _, err = outcome(parent)
        assert "Traceback" not in err and status in (128 + number, -signal.SIGKILL)

    def test_a_signal_waits_while_they_start_and_ctrl_c_never_reaches_them(self, command):
        child = "import signal; signal.raise_signal(2); print('deaf')"
        body = (
            "import subprocess; from stream.jobs.workers import starting_workers\n"
            "with starting_workers():\n"
            f"  signal.raise_signal(15); subprocess.run([sys.executable, '-c', {child!r}])"
        )
        assert outcome(command(body, preexec_fn=usual_signals)) == (143, "deaf\n", "")

    def test_a_killed_one_gets_one_message(self):
        with pytest.raises(stream.InputError, match="worker process was killed"):
            list(spread(os._exit, [1, 1]))


def test_a_signal_that_does_not_break_into_a_stalled_write_still_ends_it(start):
    """So it is with one that comes just before the write or, as here, to another thread."""
    program = """
import signal, threading
from stream.cli.ending import orderly_end
from stream.cli.interrupts import held_interrupts
with orderly_end(), held_interrupts() as interrupted:
    threading.Timer(0.3, signal.raise_signal, [signal.SIGTERM]).start()
    while not interrupted():
        print("x" * 1000, flush=True)
"""
    assert start.python("-c", program).wait(TIMEOUT) == 128 + signal.SIGTERM
