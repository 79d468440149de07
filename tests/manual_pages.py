"""The manual's pages, as code blocks, links and tables."""

import re
import shlex
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ("README.md", "docs/*.md", "stream/models/*.md")
    for path in sorted(ROOT.glob(pattern))
]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(text_of(page))


def _spans(page):
    return [span for token in _tokens(page) for span in token.children or ()]


def blocks(page):
    """The language and the text of each."""
    return [(t.info, t.content) for t in _tokens(page) if t.type in ("fence", "code_block")]


def inline_code(page):
    return [span.content for span in _spans(page) if span.type == "code_inline"]


def links(page):
    targets = (span.attrGet("href") or span.attrGet("src") for span in _spans(page))
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """As GitHub makes them of the headings."""
    tokens = _tokens(page)
    titles = (tokens[n + 1].content for n, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def table(page, heading):
    """The rows of the table whose first column has that `heading`: the code in each cell."""
    lines = text_of(page).partition(f"\n| {heading} |")[2].partition("\n\n")[0].splitlines()[2:]
    return [[re.findall("`(.+?)`", cell) for cell in line.split("|")[1:-1]] for line in lines]


def commands(block):
    """The words of each line, less `uv run`, a closing `&` and the marks of what is optional."""
    for line in block.replace("\\\n", " ").splitlines():
        line = re.sub(r" \[(.*?)(\.\.\.)?\]", r" \1", line.removeprefix("uv run "))
        if words := shlex.split(line, comments=True):
            yield words[:-1] if words[-1] == "&" else words
