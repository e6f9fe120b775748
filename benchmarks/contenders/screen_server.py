"""The baseline for a click: pynput, then mss, Pillow's PNG and base64 over HTTP, with no sleeps."""

import base64
import io
import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import mss
from PIL import Image
from pynput import mouse

from benchmarks import children


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.mouse, self.screen = mouse.Controller(), mss.MSS()

    def do_POST(self):
        x, y, colour = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.mouse.position = x, y
        self.mouse.click(mouse.Button.left)
        while list(self.screen.grab((x, y, x + 1, y + 1)).pixel(0, 0)) != colour:
            pass
        shot, png = self.screen.grab(self.screen.monitors[0]), io.BytesIO()
        Image.frombytes("RGB", shot.size, shot.raw, "raw", "BGRX").save(png, "PNG")
        body = json.dumps({"image": base64.b64encode(png.getvalue()).decode()}).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    children.announce(server.server_port)
