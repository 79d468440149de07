"""Opening the page in the user's browser."""

import atexit
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

_START_UP = 20  # seconds for a browser to start and read the file


def open_in_browser(url: str) -> None:
    """Returns at once, and does nothing where there is no browser.

    Other users can read a command line, so the browser is given a private file that leads to
    `url`. It is in the home folder, since a sandboxed browser sees no other.
    """
    with suppress(OSError):
        descriptor, name = tempfile.mkstemp(".html", "actionstream-", Path.home())
        remove = partial(Path(name).unlink, missing_ok=True)
        atexit.register(remove)
        timer = threading.Timer(_START_UP, remove)
        timer.daemon = True
        timer.start()
        with os.fdopen(descriptor, "w") as file:
            file.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={url}">')
        subprocess.Popen(
            [sys.executable, "-m", "webbrowser", "-t", Path(name).as_uri()],
            env=os.environ | {"TERM": ""},  # or a text browser would be tried
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is not meant for the browser
        )
