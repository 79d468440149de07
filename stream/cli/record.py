"""The command that makes a dataset in front of a camera."""

import math
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import stream
from stream.cli.display import show_event
from stream.cli.interrupts import held_interrupts
from stream.cli.options import Mirrored, parse_speed
from stream.cli.page import Port, announce, new_viewer
from stream.cli.stdio import outlive_stdout
from stream.core.errors import InputError
from stream.core.printable import plain

if TYPE_CHECKING:
    from offline_train.teaching import Example, Prompt

_IDLE = 20.0  # seconds
_LONGEST_TAKE = 30


def record(
    source: Annotated[str, Argument(help="A camera such as webcam:0, a tcp:// address or a file.")],
    output: Annotated[Path, Option("--output", "-o", help="The dataset folder to make or add to.")],
    prompt: Annotated[
        list[str] | None, Option(help="The gestures to ask for, such as wave,point.")
    ] = None,
    repeats: Annotated[int, Option(min=1, max=1000, help="Takes of each gesture.")] = 5,
    seconds: Annotated[float, Option(help="The time allowed for one gesture.")] = 3.0,
    idle: Annotated[
        float | None,
        Option(help="Seconds of idle time.", show_default=f"{_IDLE:g}; with no prompt, endless"),
    ] = None,
    model: Annotated[
        str | None, Option(help="Ask for nothing: run this pose model, and relabel its misfires.")
    ] = None,
    subject: Annotated[str | None, Option(help="Who is performing.")] = None,
    mirrored: Mirrored = False,
    speed: Annotated[
        str | None, Option(help="Play a file at so many times real time, or max.", show_default="1")
    ] = None,
    key: Annotated[Path | None, Option(help="The subscriber's key for a tcp:// source.")] = None,
    port: Port = 0,
) -> None:
    """Teach gestures. Prompt for them, or correct a model, and add the poses to a dataset."""
    from offline_train.dataset.appending import GrowingDataset, checked_name
    from offline_train.teaching import Coach, Critic, Notebook
    from stream.live import Runner
    from stream.sources.opening import is_file

    typed = [name for each in prompt or () for name in each.split(",") if name.strip()]
    labels = list(dict.fromkeys(map(checked_name, typed)))
    if prompt and not labels:
        raise InputError("--prompt names no gesture; give some, such as wave,point")
    if model and (labels or idle is not None):
        raise InputError("--model is for correcting misfires; use it without --prompt and --idle")
    if not 1 <= seconds <= _LONGEST_TAKE:
        raise InputError(f"--seconds {seconds:g}: give from 1 to {_LONGEST_TAKE}")
    if idle is None:
        idle = _IDLE if labels else math.inf
    if not (idle > 0 or (idle == 0 and labels)):
        raise InputError(f"--idle {idle:g}: give the seconds to record, such as {_IDLE:g}")
    pace = parse_speed(speed) if speed else (1.0 if is_file(source) else None)

    outlive_stdout()  # the takes matter more than their list
    viewer, engine, coach = new_viewer(port), None, None
    with (
        Runner(viewer) as runner,
        stream.open_source(source, mirrored=mirrored, key=key, speed=pace) as opened,
    ):
        if model:
            if (loaded := stream.load_model(model)).kind != "pose":
                raise InputError(f"{model}: is a video model, and takes are poses; give a pose one")
            engine, labels = stream.Engine(loaded), list(loaded.actions)
        title = "Relabel a misfire" if model else "Takes"
        viewer.desk = notebook = Notebook(GrowingDataset(output, subject), labels, title, _report)
        if not model:
            coach = Coach(notebook, labels * repeats, seconds, idle, _say, viewer.on_event)
        teacher = coach or Critic(notebook)
        runner.attach(teacher)
        announce(viewer)
        with suppress(KeyboardInterrupt), held_interrupts() as interrupted:
            run = runner.run([(opened, engine)], lambda: interrupted() or teacher.is_done())
            with closing(run) as events:
                for event in events:
                    show_event(event, as_json=False)
            runner.close(complete=not interrupted())  # while signals are held: it may be saving
    if coach and coach.error:
        raise coach.error
    _sum_up(output, notebook.saved, coach.owed() if coach else 0, expected=not model)


def _sum_up(folder: Path, saved: int, owed: int, *, expected: bool) -> None:
    if expected and not saved:
        raise InputError(f"{folder}: nothing was added; stay in view, and move when prompted")
    lacking = f" {owed} of the takes are still to do; record again to add them." if owed else ""
    print(f"Recordings added to {folder}: {saved}.{lacking}", file=sys.stderr)
    if saved:
        print(f"Next: actionstream train {folder} -o my.model", file=sys.stderr)


def _report(example: "Example") -> None:
    label, said = example.claim.saved_as, example.claim.interval
    what = f"left out {said.label or 'idle'}" if label is None else f"saved {label or 'idle'}"
    line = f"{what:28}  from {said.start:.2f} to {said.end:.2f}  {example.file or ''}"
    print(plain(line), flush=True)


def _say(prompt: "Prompt", before: "Prompt | None") -> None:
    """Each prompt's words once, but every second of a countdown."""
    if before and before.phase == "rest" and prompt.note:
        print(plain(prompt.note), file=sys.stderr)
    if prompt.phase == "ready" or not before or prompt.text != before.text:
        ending = {"ready": f"  {prompt.count}", "go": "  <<<<<<<<"}.get(prompt.phase, "")
        print(plain(f"{prompt.heading:14} {prompt.text}{ending}"), file=sys.stderr)
