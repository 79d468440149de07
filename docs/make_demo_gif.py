"""Films the real page of `actionstream demo` as docs/demo.gif. Needs chromium and ffmpeg."""

import base64
import shutil
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from playwright.sync_api import sync_playwright

SECONDS = 13
FILTERS = (
    "fps=10,split[a][b];[a]palettegen=max_colors=32:stats_mode=diff[colours];"
    "[b][colours]paletteuse=dither=none:diff_mode=rectangle"
)


def film() -> list[tuple[float, bytes]]:
    """Each picture that the browser painted, with its time."""
    shots, command = [], [sys.executable, "-m", "stream.cli", "demo"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        page = browser.new_page(viewport={"width": 760, "height": 380})
        session = page.context.new_cdp_session(page)

        def keep(shot: dict) -> None:
            shots.append((shot["metadata"]["timestamp"], base64.b64decode(shot["data"])))
            session.send("Page.screencastFrameAck", {"sessionId": shot["sessionId"]})

        session.on("Page.screencastFrame", keep)
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as demo:
            try:
                page.goto(next(line for line in demo.stderr if "http://" in line).split()[-1])
                page.wait_for_selector(".lane")
                session.send("Page.startScreencast", {"format": "png"})
                page.wait_for_timeout(SECONDS * 1000)
                session.send("Page.stopScreencast")
            finally:
                demo.terminate()
    return sorted(shots)


def encode(shots: list[tuple[float, bytes]], path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "list").open("w") as listing:
        for number, ((time, png), (following, _)) in enumerate(pairwise(shots)):
            (Path(folder) / f"{number}.png").write_bytes(png)
            print(f"file {number}.png\nduration {following - time}", file=listing, flush=True)
        inputs = "-f", "concat", "-i", listing.name
        subprocess.run(["ffmpeg", "-v", "error", "-y", *inputs, "-vf", FILTERS, path], check=True)


if __name__ == "__main__":
    encode(film(), Path(__file__).with_name("demo.gif"))
