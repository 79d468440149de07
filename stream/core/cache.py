"""Where things are kept that can be fetched or computed again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(kind: str) -> Path:
    """In ACTIONSTREAM_CACHE, or else in the user's cache. It may not exist yet."""
    root = os.environ.get("ACTIONSTREAM_CACHE") or user_cache_path("actionstream", appauthor=False)
    return Path(root).expanduser() / kind
