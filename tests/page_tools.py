"""What the tests of the page and of `record` share."""

import json
import shutil
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from live_tools import TIMEOUT, require
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=TIMEOUT * 1000 / 4)


@contextmanager
def chromium():
    require(shutil.which("chromium"), "chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )


def ask(url, body=None, **headers):
    """The status, headers and body of the answer. A `body` is posted as JSON."""
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=TIMEOUT)) as connection:
        target = url.removeprefix(f"http://{parts.netloc}")
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request("GET" if body is None else "POST", target, data, headers)
        answer = connection.getresponse()
        return answer.status, answer.headers, answer.read()


def origin(url):
    return f"http://{urlsplit(url).netloc}"


def state(url, after=0):
    return json.loads(ask(f"{url}state?after={after}")[2])


def address_of(process):
    return next(line for line in process.stderr if line.startswith("The page is at")).split()[-1]
