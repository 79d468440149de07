"""Users' text, with nothing in it that a terminal would obey."""


def plain(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quoted(text: str) -> str:
    """A file's words, cut short for a message."""
    return f"'{plain(text[:200])}'"
