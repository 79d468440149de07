"""The live page, as the commands start it."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from stream.viewer import Viewer

Port = Annotated[int, Option(help="The page's port on this machine.", show_default="a free one")]


def new_viewer(port: int) -> "Viewer":
    from stream.viewer import Viewer

    # Not an option, since other users can read a command line.
    return Viewer(port, os.environ.get("ACTIONSTREAM_TOKEN"))


def announce(viewer: "Viewer") -> None:
    """Say where the page is, and open it if a person is at the terminal."""
    from stream.viewer.browser import open_in_browser

    print(f"The page is at {viewer.url}", file=sys.stderr, flush=True)
    if sys.stderr.isatty():
        open_in_browser(viewer.url)
