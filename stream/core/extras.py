"""Optional packages, and what to tell somebody who lacks one."""

from importlib import import_module
from typing import Any

from stream.core.errors import InputError

_DEBIAN_PACKAGES = {"libusb": "libusb-1.0-0", "libudev": "libudev1"}


def require(module: str, *, extra: str) -> Any:
    """Import a module that comes with one of the project's extras."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"the {extra} extra is not installed (no module {error.name}); in actionstream's "
            f"folder, run `uv sync --extra {extra}` or `pip install '.[{extra}]'`"
        ) from None
    except (ImportError, OSError) as error:
        packages = [package for name, package in _DEBIAN_PACKAGES.items() if name in str(error)]
        cure = (
            f"run `apt install {packages[0]}` or the like" if packages else "install what it lacks"
        )
        raise InputError(f"the {extra} extra cannot be loaded ({error}); {cure}") from None
