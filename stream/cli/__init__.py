"""The `actionstream` command."""

from stream.cli.ending import orderly_end


def main() -> None:
    with orderly_end():  # before the imports, which Ctrl-C may cut short
        import logging

        from stream.cli.commands import app

        logging.basicConfig(format="warning: %(message)s")
        app(prog_name="actionstream")
