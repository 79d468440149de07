"""The command that makes keys."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument


def keys(
    folder: Annotated[Path, Argument(help="Where the keys go. It may hold earlier ones.")],
    names: Annotated[list[str], Argument(help="The subscribers to allow, such as robot.")],
) -> None:
    """Make the keys that the bus needs between machines."""
    from stream.bus.keys import make_keys

    own, *others = make_keys(folder, names)
    print(own, *others, sep="\n")
    print(
        f"Give {own.name} to the publisher, and each other file to its subscriber. All are secret.",
        file=sys.stderr,
    )
