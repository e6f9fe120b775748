"""Small servers on loopback that note every connection, and helpers for an agent's handle."""

import hashlib
import threading
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import psutil

_WEBSOCKET_GUID = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


class Site(ThreadingHTTPServer):
    """`pages` maps a path to HTML, or to a status, headers and bytes. /never does not answer,
    /to?URL redirects, and /socket is a WebSocket that says nothing.
    """

    request_queue_size = 64

    def __init__(self, host="127.0.0.1", tls=None):
        super().__init__((host, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.logins = set()
        self.origin = f"{'https' if tls else 'http'}://{host}:{self.server_port}"
        self.pages, self.requests, self.connections = {}, [], 0
        self._closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        pass

    def __exit__(self, *_):
        self._closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        self.server.requests.append(path)
        self.server.logins.update(self.headers.get_all("Authorization", ()))
        if path == "/socket":
            proof = hashlib.sha1(self.headers["Sec-WebSocket-Key"].encode() + _WEBSOCKET_GUID)
            self.wfile.write(
                b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                b"Sec-WebSocket-Accept: %b\r\n\r\n" % b64encode(proof.digest())
            )
        if path in ("/never", "/socket"):
            self.server._closing.wait()
            return
        if isinstance(page := self.server.pages.get(path), tuple):
            self.send_response(page[0])
            for header in page[1].items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(page[2])
            return
        self.send_response(302 if path == "/to" else 200)
        self.send_header("Location", query)
        script = path.endswith(".js")
        self.send_header("Content-Type", "text/javascript" if script else "text/html;charset=utf-8")
        self.end_headers()
        body = self.server.pages.get(path, f"<title>{path}</title><h1>{path}</h1>")
        self.wfile.write((body if script else f"<!doctype html>{body}").encode())

    def log_message(self, *_):
        pass


def listening_ports(pid):
    with suppress(psutil.NoSuchProcess):
        sockets = psutil.Process(pid).net_connections("tcp")
        return {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}
    return set()


def open_page(worker, site, html, **others):
    site.pages = {"/": html, **{f"/{name}": page for name, page in others.items()}}
    return worker.reset(parameters={"start_url": f"{site.origin}/"})


def do(env, type, **fields):
    result = env.tick({"type": type, **fields})
    assert result.executed, result.reasons
    return result.state


def refusal(env, type, **fields):
    result = env.tick({"type": type, **fields})
    assert not result.executed
    return result.reasons[0].message


def named(env, name, **filters):
    listed = env.elements(**filters)
    found = [element for element in listed["elements"] if element["name"] == name]
    assert found, listed["outline"]
    return found[0]


def act(env, name, action="click", value=None):
    element = named(env, name, include_hidden=True)["id"]
    return do(env, "act", element=element, action=action, value=value)


def click_on(env, element, **fields):
    x, y, width, height = element["rect"]
    return do(env, "click", x=x + width // 2, y=y + height // 2, **fields)


def wait_for(env, condition):
    for _ in range(200):
        if condition(state := do(env, "wait", ms=50)):
            return state
    raise AssertionError(f"it never came about: {state}")


def rect_of_colour(env, colour):
    rows, columns = np.nonzero((env.observe().images["screen"] == colour).all(axis=2))
    return [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]
