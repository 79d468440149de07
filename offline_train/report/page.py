"""The report's file: one page that runs no script and fetches nothing."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from offline_train.report.markup import tag
from stream.core.errors import InputError
from stream.core.files import check_writable, replacing, writing

_OPENING = b"<!doctype html>\n<!-- actionstream report -->\n"
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def check_destination(path: Path) -> None:
    """Refuse a place where a report cannot be written, or would replace something else."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is a web page; end its name in .html")
    check_writable(path.parent)
    with writing(path):
        if path.exists():
            with path.open("rb") as file:
                if not _OPENING.startswith(file.read(len(_OPENING))):
                    raise InputError(f"{path}: exists and is not a report; choose another name")


def write_page(
    path: Path, title: str, facts: list[str], figures: Element, sections: Iterable[Element | None]
) -> None:
    shown = [each for each in sections if each is not None]
    links = (tag("a", each.findtext("h2"), href=f"#{each.get('id')}") for each in shown)
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Path(__file__).with_name("style.css").read_text("utf-8")),
    )
    body = tag(
        "body",
        tag("header", tag("h1", title), tag("p", " \xb7 ".join(facts), class_="about"), figures),
        tag("nav", *links),
        tag("main", *shown),
        tag("footer", f"actionstream {version('actionstream')}"),
    )
    text = tostring(tag("html", head, body, lang="en"), "unicode", method="html")
    check_destination(path)  # again, since the work may have taken hours
    with writing(path), replacing(path) as file:
        file.write(_OPENING + text.encode(errors="replace"))
