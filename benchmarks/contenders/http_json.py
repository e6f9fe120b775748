"""The baseline: JSON with a base64 image, over one HTTP connection that is kept alive."""

import contextlib
import sys
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from msgspec import json

from benchmarks import children
from benchmarks.contenders import encodings
from benchmarks.contenders.replay import Replay


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16  # So that a small reply and its headers leave in one packet.

    def do_POST(self):
        request = json.decode(self.rfile.read(int(self.headers["Content-Length"])))
        image = None
        if self.path == "/reset":
            self.replay = Replay(request["scene"])
        else:
            self.replay.advance()
            image = encodings.to_json(self.replay.frame, self.server.encoding)
        body = json.encode({"image": image})
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextlib.asynccontextmanager
async def connect(route, encoding):
    def post(path, request):
        http.request("POST", path, json.encode(request))
        return json.decode(http.getresponse().read())

    async def start(scene):
        post("/reset", {"scene": scene})
        return step

    async def step(command):
        return encodings.from_json(post("/step", command)["image"], encoding)

    with (
        children.server(__name__, encoding) as port,
        contextlib.closing(HTTPConnection("127.0.0.1", route(port))) as http,
    ):
        yield start


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.encoding = sys.argv[1]
    Thread(target=server.serve_forever, daemon=True).start()
    children.announce(server.server_port)
