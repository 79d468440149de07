"""The `actionstream` command."""

import atexit
import gc

from stream.cli.ending import orderly_end


def main() -> None:
    atexit.register(gc.freeze)  # or Python's last collection takes 50 ms over numba's objects
    with orderly_end():  # before the imports, which Ctrl-C may cut short
        import logging

        from stream.cli.commands import app

        logging.basicConfig(format="warning: %(message)s")
        app(prog_name="actionstream")
