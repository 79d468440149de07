"""Source, engine and subscriber are each killed or paused, in every order, and brought back."""

import itertools
import time
from functools import partial
from signal import SIGCONT, SIGKILL, SIGSTOP, Signals

from benchmarks.reliability import rig
from benchmarks.reliability.faults.stage import Stage, Trials

ROLES = "source", "engine", "subscriber"
_APART = 0.25  # seconds between two blows; three outlast the silence that makes a gap


def trials(stage: Stage) -> Trials:
    """Every order of blows with every choice of them, and with every order of return."""
    orders = list(itertools.permutations(ROLES))
    choices = list(itertools.product((SIGKILL, SIGSTOP), repeat=len(ROLES)))
    for live in (True, False):
        for (first, order), (second, blows) in itertools.product(
            *map(enumerate, (orders, choices))
        ):
            faults, returns = dict(zip(order, blows, strict=True)), orders[(first + second) % 6]
            story = ", ".join(f"{blow.name} {role}" for role, blow in faults.items())
            name = f"{'live' if live else 'replay'}: {story}; back: {', '.join(returns)}"
            yield name, partial(_outage, stage, live, faults, returns)


def _outage(stage: Stage, live: bool, faults: dict[str, Signals], returns: tuple[str, ...]) -> None:
    starts = {
        "source": partial(stage.source, live=live),
        "engine": stage.engine,
        "subscriber": stage.subscriber,
    }
    cast = stage.cast
    if not cast or ("publish" in cast["source"].popen.args) == live:  # the wrong kind of source
        stage.clear()
        cast |= {role: start() for role, start in starts.items()}
    cast["subscriber"].await_record(type="start")
    engine_was_killed, told_since = faults["engine"] == SIGKILL, len(cast["subscriber"].records)

    for number, (role, blow) in enumerate(faults.items()):
        if role == "subscriber" and number:
            rig.wait_until(lambda: _is_stale(cast["subscriber"]), "the subscriber to learn of it")
        cast[role].send(blow)
        if blow == SIGKILL:
            cast[role].end()
            rig.balance(cast[role], finished=False)
        time.sleep(_APART)
    for role in returns:
        time.sleep(_APART)
        if faults[role] == SIGKILL:
            cast[role] = starts[role]()
        else:
            cast[role].send(SIGCONT)

    robot = cast["subscriber"]
    cast["engine"].await_record(type="end", reason="finished")
    wave = cast["engine"].await_record(type="start")
    rig.wait_until(lambda: _is_all_over(robot, wave), "every action to end")
    if engine_was_killed and faults["subscriber"] == SIGSTOP:
        told = {"type": "stale", "reason": "restarted"} in robot.records[told_since:]
        rig.expect(told, "the subscriber was not told of the restart")
    for process in cast.values():
        rig.expect("Traceback" not in "".join(process.errors), "".join(process.errors))
        rig.balance(process, finished=False)


def _is_stale(robot: rig.Process) -> bool:
    news = (each["type"] for each in robot.records[::-1] if each["type"] in ("stale", "heartbeat"))
    return next(news, "stale") == "stale"


def _is_all_over(robot: rig.Process, wave: rig.Record) -> bool:
    """Whether it has heard of `wave`, trusts the feed, and has no action left open."""
    ledger, records = rig.Ledger(), list(robot.records)
    for record in records:
        ledger.take(record)
    return wave in records and not ledger.under_way and not _is_stale(robot)
