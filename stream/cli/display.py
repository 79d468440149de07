"""Results for people and programs on stdout; progress on stderr."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from stream.core.events import Activity, Detection, End, Event, Tube
from stream.core.printable import plain


def show_json(record: Mapping[str, Any]) -> None:
    print(json.dumps(record, separators=(",", ":")), flush=True)


def show_event(event: Event, *, as_json: bool) -> None:
    if as_json:
        show_json(event.to_dict())
    else:
        kind = "cancel" if isinstance(event, End) and event.reason == "cancelled" else event.type
        print(f"{event.time:8.2f} s  {kind:9} {describe(event)}", flush=True)


def news(events: Iterable[Event]) -> Iterator[Event]:
    """Without the updates of each tube, which come faster than a person reads."""
    growing = set[tuple[str, int]]()
    for event in events:
        if isinstance(event, Tube):
            if (event.source, event.id) in growing:
                continue
            growing.add((event.source, event.id))
        elif isinstance(event, Detection):
            growing.discard((event.source, event.id))
        yield event


def describe(event: Event) -> str:
    if isinstance(event, Tube | Detection):
        _, x, y, w, h = event.boxes[-1]
        what, where = f"tube {event.id:<3}  {plain(event.label):22}", f"{w}x{h} at {x},{y}"
        return f"{what}  {event.score:4.0%}  {where:18}  from {event.start:.2f} to {event.end:.2f}"
    who = f"person {event.person}  {plain(event.label or '(none)'):22}"
    if isinstance(event, Activity):
        return f"{who}  {event.score:4.0%}"
    parts = "whole body" if len(event.parts) == 4 else "+".join(event.parts)
    until = f" to {event.end:.2f}" if isinstance(event, End) else ""
    return f"{who}  {event.score:4.0%}  {parts:18}  from {event.start:.2f}{until}"


def show_fields(record: Mapping[str, Any], indent: str = "") -> None:
    """A nested record, one field a line. Fields without a value are left out."""
    for name, value in record.items():
        if isinstance(value, Mapping):
            print(f"{indent}{plain(name)}:")
            show_fields(value, indent + "  ")
        elif value not in (None, []):
            values = value if isinstance(value, list) else [value]
            texts = (str(round(v, 3) if isinstance(v, float) else v) for v in values)
            print(f"{indent}{plain(name)}: {plain(', '.join(texts))}")


@contextmanager
def progress_bars() -> Iterator[Callable[[str], Callable[[float], None]]]:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns()[:3], TimeElapsedColumn()
    bars = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
    with ExitStack() as stack:

        def begin(stage: str) -> Callable[[float], None]:
            if not bars.tasks:  # with no stage, it would leave an empty line
                stack.enter_context(bars)
            task = bars.add_task(stage, total=1 - 1e-6)  # shares add up to 1 only roughly
            return lambda share: bars.advance(task, share)

        yield begin
