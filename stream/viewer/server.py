"""HTTP on loopback. The page shows a camera, so it answers only to itself."""

import json
import os
import re
import secrets
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from socketserver import ThreadingTCPServer
from typing import Any, Protocol

from stream.core.errors import InputError

MAX_CONNECTIONS = 32
MAX_BODY = 4096  # bytes

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for the sake of SSH tunnels
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Site(Protocol):
    def state(self, after: int) -> dict[str, Any]: ...

    def relabel(self, number: int, label: str | None) -> None: ...


class Server(ThreadingTCPServer):
    """Serves from the moment that it is made."""

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # where it would let two programs share the port
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, site: Site, port: int, token: str | None) -> None:
        if token and not re.fullmatch(r"[\w-]{16,}", token, re.ASCII):
            raise InputError("the page's token is too weak; give 16 or more letters and digits")
        if not 0 <= port < 1 << 16:
            raise InputError(f"port {port}: there is no such port; give one from 1024 to 65535")
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(
                f"port {port}: {error.strerror}; give another --port, or none for any free one"
            ) from None
        self.site, self.token, self.stopped = site, token or secrets.token_urlsafe(16), False
        self.url = f"http://127.0.0.1:{self.server_address[1]}/{self.token}/"
        self.static = {f.name: f.read_bytes() for f in (files(__package__) / "static").iterdir()}
        self._places = threading.Semaphore(MAX_CONNECTIONS)
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def stop(self) -> None:
        self.stopped = True
        self.shutdown()
        self.server_close()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._places.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        finally:
            self._places.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # which is a browser going away
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 10  # seconds for which a stalled browser keeps its place

    def do_GET(self) -> None:
        if (name := self._admit()) is None:
            return
        if asked := re.fullmatch(r"state\?after=([0-9]{1,15})", name):
            state = self.server.site.state(int(asked[1]))
            self._send(HTTPStatus.OK, json.dumps(state).encode(), "application/json")
        elif (name := name or "index.html") in self.server.static:
            self._send(HTTPStatus.OK, self.server.static[name], _TYPES[name.rpartition(".")[2]])
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def do_POST(self) -> None:
        if (name := self._admit()) is None:
            return
        match self._body() if name == "relabel" else None:
            case {"number": int(number), "label": str() | None as label}:
                try:
                    self.server.site.relabel(number, label)
                except InputError as error:
                    self._refuse(HTTPStatus.CONFLICT, str(error))
                else:
                    self._send(HTTPStatus.OK, b"")
            case _:
                self._refuse(HTTPStatus.BAD_REQUEST, "That is not a request of this page.")

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged, since they hold the token."""

    def _admit(self) -> str | None:
        """What the request asks for, or None once it has been refused."""
        host, (token, slash, name) = self.headers.get("Host", ""), self.path[1:].partition("/")
        own = f"http://{host}"
        # Browsers name the origin of every POST, and of every GET whose answer a script could read.
        origin = self.headers.get("Origin", own if self.command == "GET" else None)
        if not (_LOOPBACK.fullmatch(host) and origin == own):
            self._refuse(HTTPStatus.FORBIDDEN, "Other sites may not use this page.")
        elif not secrets.compare_digest(token.encode(), self.server.token.encode()):
            self._refuse(HTTPStatus.FORBIDDEN, "Open the whole address that the command printed.")
        elif self.server.stopped:
            self._refuse(HTTPStatus.GONE, "The run is over.")
        elif not slash:
            self._send(HTTPStatus.FOUND, b"", Location=f"/{token}/", Connection="close")
        else:
            return name
        return None

    def _body(self) -> object:
        try:
            length = int(self.headers.get("Content-Length", 0))
            return json.loads(self.rfile.read(length)) if 0 < length <= MAX_BODY else None
        except (ValueError, RecursionError):
            return None

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._send(status, reason.encode(errors="replace"), Connection="close")

    def _send(self, status: HTTPStatus, body: bytes, kind: str = "text/plain", **more: str) -> None:
        self.send_response(status)
        content = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | content | more).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
