import os
import signal
import socket
import stat
import threading
import time
from contextlib import ExitStack, closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
import pytest
from live_tools import TIMEOUT, half_a_wave, pushed, refusal, sparring, wait_until
from page_tools import address_of, ask, chromium, expect, origin, state

import stream
from stream.core.events import Activity, Detection, End, Start, Tube
from stream.core.health import Health, RecogniserHealth
from stream.core.source import Given
from stream.sources.performer import SHOW, perform
from stream.sources.pose_file import write_pose_file
from stream.viewer import Viewer
from stream.viewer.browser import open_in_browser
from stream.viewer.server import MAX_CONNECTIONS

ORANGE, BLUE, RED = (230, 159, 0), (86, 180, 233), (255, 0, 0)
TOKEN = "sixteen-letters-or-more"

# Where a colour is in a canvas: the share of the width at which its pixels centre, or null.
FIND_COLOUR = """(canvas, colour) => {
  const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let [sum, count] = [0, 0];
  for (let i = 0; i < data.length; i += 4) {
    if (colour.every((value, c) => Math.abs(data[i + c] - value) < 8)) {
      sum += (i / 4) % width;
      count += 1;
    }
  }
  return count > 50 ? sum / count / width : null;
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    errors = []
    with closing(browser.new_page(viewport={"width": 1280, "height": 720})) as page:
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@pytest.fixture
def viewer():
    viewer = Viewer()
    yield viewer
    viewer.close(complete=True)


def health(*sources):
    lane = RecogniserHealth(name="pose", rate=30, lag=0.042, dropped=2)
    common = {"state": "running", "rate": 29.8, "dropped": 1, "skipped": 0, "recognisers": (lane,)}
    return tuple(Health(source=source, **common) for source in sources)


def camera_frame(now=2.0):
    """Someone faces the camera, with a red patch at the picture's left."""
    joints = half_a_wave()[50].skeletons[0].joints
    pixels = ((joints - joints[3])[:, :2] * 230 + (320, 250)).astype(np.float32)
    image = np.full((480, 640, 3), 70, np.uint8)
    image[:80, :80] = RED[::-1]
    return stream.Frame(now, (stream.Skeleton(pixels, 0, pixels),), image)


def action(kind, source, label="wave", **fields):
    usual = {"time": 2.0, "id": 0, "person": 0, "parts": ("left_arm",), "start": 0.5}
    return kind(source=source, model="m", score=0.9, label=label, **usual | fields)


def place_of(page, colour, panel=0):
    return page.locator("canvas").nth(panel).evaluate(FIND_COLOUR, list(colour))


def lane(page, name):
    return page.locator(f'.lane[data-key="{name}"] .span')


def test_limbs_timelines_and_health_of_several_sources(page, viewer):
    viewer.on_health(health("door.mp4", "webcam:0"))
    for source in ("door.mp4", "webcam:0"):
        viewer.on_frame(source, camera_frame())
        viewer.on_event(action(Start, source))
    viewer.on_event(
        Activity(source="door.mp4", model="m", time=2, score=1, person=0, label="greeting")
    )
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(viewer.url)

    expect(lane(page, "left_arm")).to_have_text(["wave", "wave"])
    expect(lane(page, "right_arm")).to_have_count(0)
    expect(page.locator(".activity")).to_have_text(["greeting", ""])
    expect(page.locator("footer").first.locator("b")).to_have_text(["30", "42", "3"])
    # A person's left is on the picture's right. A webcam is a mirror, and it is still the left arm.
    assert place_of(page, RED) < 0.5 < place_of(page, ORANGE)
    assert place_of(page, ORANGE, 1) < 0.5 < place_of(page, RED, 1)
    page.get_by_label("Picture").first.uncheck()
    wait_until(lambda: place_of(page, RED) is None)

    viewer.on_event(action(End, "door.mp4", end=1.9, reason="finished"))
    viewer.on_event(action(End, "webcam:0", end=1.9, reason="cancelled"))
    expect(page.locator(".doing b")).to_have_count(0)
    expect(lane(page, "left_arm")).to_have_count(1)
    assert place_of(page, ORANGE) is None
    viewer.on_frame("door.mp4", camera_frame(now=60))
    expect(lane(page, "left_arm")).to_have_count(0)
    assert all(url.startswith(viewer.url) for url in requests)


def test_boxes_with_their_parts_and_labels_as_text(page, viewer):
    label = '<img src=x onerror="document.title=1">'
    tube = {"source": "<b>a</b>", "model": "m", "time": 2.0, "score": 0.8, "id": 3, "label": label}
    tube |= {"start": 1.0, "end": 2.0, "boxes": ((9, 20, 100, 150, 300),)}
    viewer.on_health(health("<b>a</b>"))
    viewer.on_frame("<b>a</b>", stream.Frame(2.0, image=np.zeros((480, 640), np.uint8)))
    viewer.on_event(Tube(**tube | {"label": "hop"}, part_boxes=()))
    page.goto(viewer.url)
    expect(page.locator(".doing b")).to_have_text("hop")
    alone = place_of(page, ORANGE)
    assert alone < 0.3
    viewer.on_event(Tube(**tube | {"label": "hop"}, part_boxes=((400, 50, 200, 400),) * 9))
    wait_until(lambda: place_of(page, ORANGE) > alone)

    viewer.on_event(Tube(**tube, part_boxes=()))
    expect(page.locator(".doing b")).to_have_text(label)
    viewer.on_event(Detection(**tube))
    expect(page.locator(".doing b")).to_have_count(0)
    expect(page.locator(".span")).to_have_text(label)
    expect(page.locator(".source")).to_have_text("<b>a</b>")
    assert place_of(page, BLUE) is None and page.locator("img").count() == 0


def test_the_page_reconnects_by_itself(page):
    first = Viewer(token=TOKEN)
    first.on_health(health("before"))
    page.goto(first.url)
    expect(page.locator("#link")).to_have_text("Live")
    page.context.set_offline(True)
    expect(page.locator("#link")).to_contain_text("No connection")
    page.context.set_offline(False)
    expect(page.locator("#link")).to_have_text("Live")
    first.close(complete=True)
    expect(page.locator("body")).to_have_class("cut")

    second = Viewer(urlsplit(first.url).port, TOKEN)
    second.on_health(health("after"))
    expect(page.locator(".source")).to_have_text("after")
    expect(page.locator("#link")).to_have_text("Live")
    second.close(complete=True)


def test_another_site_can_neither_frame_nor_read_the_page(page, viewer, tmp_path):
    (tmp_path / "index.html").write_text(f'<iframe src="{viewer.url}"></iframe>')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        read = "url => fetch(url).then(() => 'read', () => 'refused')"
        assert page.evaluate(read, f"{viewer.url}state?after=0") == "refused"
        assert page.frames[1].locator("#panels").count() == 0
        site.shutdown()
    assert not viewer.is_watched()


def test_every_request_needs_the_token_the_host_and_the_origin(viewer):
    own, port = origin(viewer.url), urlsplit(viewer.url).port
    assert own.startswith("http://127.0.0.1:")
    for name in ("", "page.js", "state?after=0"):
        assert ask(viewer.url + name)[0] == 200
        assert ask(viewer.url + name, Host=f"localhost:{port}")[0] == 200
        assert ask(viewer.url + name, Host=f"localhost.example:{port}")[0] == 403
        assert ask(viewer.url + name, Origin="http://127.0.0.1:1")[0] == 403
        assert ask(viewer.url + name, Origin="null")[0] == 403
        assert ask(f"{own}/{name}")[0] == ask(f"{viewer.url[:-2]}/{name}")[0] == 403
    assert ask(viewer.url + "../server.py")[0] == ask(viewer.url + "state?after=x")[0] == 404
    assert ask(viewer.url[:-1])[1]["Location"] == urlsplit(viewer.url).path

    relabel, wish = viewer.url + "relabel", {"number": 1, "label": ""}
    assert ask(relabel, wish)[0] == 403
    assert ask(relabel, wish, Origin=own)[0] == 409  # there is no dataset
    for body in (b"{", b"[" * 4000, b"\xff", [], {"number": "1", "label": ""}, {"number": 1}):
        assert ask(relabel, body, Origin=own)[0] == 400


def test_pictures_are_encoded_only_for_a_browser_that_lacks_them(viewer, monkeypatch):
    encoded = []
    monkeypatch.setattr("stream.viewer.viewer.preview", lambda image: encoded.append(1) or "jpeg")
    viewer.on_health(health("a"))
    for now in range(100):
        viewer.on_frame("a", camera_frame(now) if now == 99 else stream.Frame(now))
    assert not encoded
    seen = state(viewer.url)
    viewer.on_health(health("a"))
    assert "picture" in seen["panels"][0] and len(encoded) == 1
    assert "picture" not in state(viewer.url, seen["version"])["panels"][0]


def test_stalled_browsers_hold_up_nothing(model):
    viewer, frames = Viewer(), sparring(pictures=(240, 320, 3))
    address = urlsplit(viewer.url)
    request = f"GET {address.path}state?after=0 HTTP/1.1\r\nHost: {address.netloc}\r\n\r\n".encode()
    with ExitStack() as stack:
        connect = partial(socket.create_connection, (address.hostname, address.port), TIMEOUT)
        stalled = [stack.enter_context(connect()) for _ in range(MAX_CONNECTIONS)]
        assert stack.enter_context(connect()).recv(1) == b""  # one too many

        def with_requests():
            for frame in frames:
                stalled[0].sendall(request * 2)  # and it reads none of the answers
                yield frame

        events = list(stream.run(Given(with_requests(), "a"), stream.Engine(model), viewer))
    assert events == pushed(stream.Engine(model), frames, "a")


def test_the_token_is_on_no_command_line(tmp_path, monkeypatch):
    program = tmp_path / "browser"
    program.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/draft; mv {tmp_path}/draft {tmp_path}/a')
    program.chmod(0o700)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("BROWSER", str(program))
    open_in_browser(f"http://127.0.0.1:1/{TOKEN}/")
    wait_until((tmp_path / "a").exists)
    [file] = tmp_path.glob("*.html")
    assert (tmp_path / "a").read_text().strip() == file.as_uri() and TOKEN in file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_port_in_use_and_a_weak_token_are_refused(start, viewer):
    port = urlsplit(viewer.url).port
    assert f"port {port}" in refusal(start("run", "none.csv", "--view", "--port", port))
    assert "token" in refusal(start("demo", env=os.environ | {"ACTIONSTREAM_TOKEN": "1234"}))


def test_run_plays_a_file_in_real_time_for_the_page(start, tmp_path):
    write_pose_file(tmp_path / "a.csv", [perform(SHOW, seed=0)])
    began = time.monotonic()
    url = address_of(start("run", tmp_path / "a.csv", "--view"))
    wait_until(lambda: any((panel["now"] or 0) > 1.5 for panel in state(url)["panels"]))
    assert state(url)["panels"][0]["now"] < time.monotonic() - began


def test_the_demo_in_a_browser(start, page):
    process = start("demo")
    page.goto(address_of(process))
    expect(lane(page, "right_arm").filter(has_text="wave")).to_be_visible()
    expect(lane(page, "left_leg").filter(has_text="walk")).to_be_visible()
    expect(page.locator(".source")).to_have_text("synthetic performer")
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=TIMEOUT)[1]
    expect(page.locator("body")).to_have_class("cut")
