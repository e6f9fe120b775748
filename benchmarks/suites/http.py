"""A screenshot over HTTP

One tick that asks for the new frame, from the request to the PNG's bytes in the client, over a
kept-alive connection. Ours is `harness serve --http` with a token. The baseline is Python's HTTP
server, which answers in the same JSON with a PNG from Pillow at its default level, and again at its
fastest. The client is the same for all, and each image is checked against its frame once.
"""

import base64
import contextlib
import io
import json
import sys
from collections.abc import Callable, Iterator
from http.client import HTTPConnection
from http.server import HTTPServer
from threading import Thread

import msgspec
import numpy as np
import pybase64
from PIL import Image

from benchmarks import children, scenes
from benchmarks.contenders.http_json import Handler
from benchmarks.contenders.replay import Replay
from benchmarks.options import Options
from benchmarks.report import Table, Target, duration, size, targets
from benchmarks.sampling import interleave
from benchmarks.served import served

FACTORY = "benchmarks.contenders.replay_worker:ReplayWorker"
PILLOW_LEVELS = {"Pillow": 6, "Pillow, fastest": 1}


class PillowHandler(Handler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        result = {"episode_id": "only"}
        if request["method"] == "reset":
            self.replay = Replay(request["arguments"]["task"])
        else:
            self.replay.advance()
            file = io.BytesIO()
            Image.fromarray(self.replay.frame).save(file, "PNG", compress_level=self.server.level)
            url = f"data:image/png;base64,{base64.b64encode(file.getbuffer()).decode()}"
            result = {"observation": {"images": {"screen": url}}}
        body = msgspec.json.encode({"result": result})
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def screenshots(connection: HTTPConnection, token: str, scene: str) -> Callable[[], bytes]:
    def ask(method: str, **arguments: object) -> dict:
        body = msgspec.json.encode({"method": method, "arguments": arguments})
        connection.request("POST", "/rpc", body, {"Authorization": f"Bearer {token}"})
        return msgspec.json.decode(connection.getresponse().read())["result"]

    episode_id = ask("reset", task=scene)["episode_id"]
    tick = {"episode_id": episode_id, "step": -1, "command": {}, "cameras": ["screen"]}

    def take() -> bytes:
        tick["step"] += 1
        url = ask("call", name="tick", arguments=tick)["observation"]["images"]["screen"]
        return pybase64.b64decode(url.partition(",")[2])

    return take


def run(options: Options) -> Iterator[Table]:
    rows, ratios = [], []
    with contextlib.ExitStack() as stack:
        ours = stack.enter_context(served("--http", "--factory", FACTORY, tls=False))
        ports = {"ours": ours.port}
        for name, level in PILLOW_LEVELS.items():
            ports[name] = stack.enter_context(children.server(__name__, str(level)))
        links = {name: HTTPConnection("127.0.0.1", port) for name, port in ports.items()}
        for scene in options.scenes(scenes.REAL):
            frame = scenes.load(scene)[1]
            takers = {name: screenshots(link, ours.token, scene) for name, link in links.items()}
            files = {name: take() for name, take in takers.items()}
            assert all(np.array_equal(Image.open(io.BytesIO(f)), frame) for f in files.values())
            times = {n: each.p50 for n, each in interleave(takers, options.seconds(1.2)).items()}
            rows.append([scene, *(f"{duration(times[n])}, {size(len(files[n]))}" for n in times)])
            ratios += [
                Target(f"screenshot of {scene}", name, times[name] / times["ours"], at_least=3)
                for name in PILLOW_LEVELS
            ]
    yield Table(["Scene", *ports], rows, "Median time, and the PNG's size.")
    yield targets(ratios)


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), PillowHandler)
    server.level = int(sys.argv[1])
    Thread(target=server.serve_forever, daemon=True).start()
    children.announce(server.server_port)
