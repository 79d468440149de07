"""Every command. Each imports what it needs, so that `--help` is quick."""

import typer

from stream.cli import demo, doctor, importing, keys, live, offline, record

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
