"""The `actionstream` command."""

import atexit
import gc
import sys

from stream.cli.ending import orderly_end


def main() -> None:
    # Containers often turn bytecode off, and uv installs none: every start would take 2 s, not 0.6.
    sys.dont_write_bytecode = False
    atexit.register(gc.freeze)  # or Python's last collection takes 50 ms over numba's objects
    with orderly_end():  # before the imports, which Ctrl-C may cut short
        import logging

        from stream.cli.commands import app

        logging.basicConfig(format="warning: %(message)s")
        app(prog_name="actionstream")
