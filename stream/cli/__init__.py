"""The `actionstream` command. Each command imports what it needs, so that `--help` is quick."""

import logging
import signal
import sys

import typer

from stream.cli import demo, doctor, importing, keys, live, offline, record
from stream.core.errors import InputError

app = typer.Typer(
    help="Real-time human action recognition on an ordinary CPU.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    live.run,
    live.publish,
    record.record,
    keys.keys,
    offline.train,
    offline.annotate,
    offline.evaluate,
    offline.crossval,
    offline.info,
    doctor.doctor,
):
    app.command()(command)
app.command("import")(importing.import_)


def main() -> None:
    logging.basicConfig(format="warning: %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as on Ctrl-C
    try:
        app(prog_name="actionstream")
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
