"""The desktop

One private 1080p desktop shows an editor full of text, a calculator and a file manager. A click
selects another row in the file manager, and the clock stops when the agent holds an image that
shows it. The baseline drives the same display: pynput, then mss, Pillow's PNG and base64 over HTTP.
Both sides watch the clicked pixel and fetch one whole image once it has changed; the baseline
does so inside its server. Neither sleeps, and each click finds the program idle.

`elements` lists a maximised Chromium with a page of 2,000 elements. The baseline walks all of its
tree with pyatspi for role, name, rect and states, and its time leaves out Python's start. Ours adds
values and actions, is timed at the agent, and must equal the showing part of that walk.
"""

import base64
import contextlib
import io
import json
import time
from functools import partial
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import children
from benchmarks.contenders import open_desktop
from benchmarks.options import Options
from benchmarks.report import Comparison, Table, compared, with_spread
from harness_rpc.latency.sampling import Timing, in_rounds, time_calls

SETTLED = {"settle_ms": 10_000}


def arrange(env):
    """Opens the programs. Gives two rows' points, and the colour of a selected row."""
    for app, *args in (["editor", "notes.py"], ["calculator"], ["files", "Documents"]):
        env.tick({"type": "launch", "app": app, "args": args, **SETTLED})
    cells = env.elements(role="table cell", text=".txt")["elements"]
    points = [
        (x + width - 8, y + height // 2) for x, y, width, height in (c["rect"] for c in cells)
    ]
    x, y = points[5]
    view = env.tick({"type": "click", "x": x, "y": y, **SETTLED}, observe=True)
    # Odd and even rows differ in shade.
    return cycle([points[1], points[5]]), view.images["screen"][y, x].tolist()


def clickers(env, http, colour):
    def ours(x, y, **options):
        pixel = {"crop": (x, y, 1, 1)}
        view = env.tick({"type": "click", "x": x, "y": y}, observe=True, **pixel)
        while view.images["screen"][0, 0].tolist() != colour:
            view = env.observe(**pixel)
        return env.observe(**options).images["screen"]

    def baseline(x, y):
        http.request("POST", "/", json.dumps([x, y, colour]))
        return base64.b64decode(json.load(http.getresponse())["image"])

    return {
        "array": ours,
        "PNG": lambda x, y: ours(x, y, format="png").data,
        "baseline array": lambda x, y: decode(baseline(x, y)),
        "baseline PNG": baseline,
    }


def decode(png):
    return np.asarray(Image.open(io.BytesIO(png)))


def time_clicks(env, options):
    points, colour = arrange(env)
    server = "benchmarks.contenders.screen_server"
    with (
        children.child(server, **env.state()["variables"]) as process,
        contextlib.closing(HTTPConnection("127.0.0.1", int(children.read_line(process)))) as http,
    ):

        def one_round(click):
            for _ in range(options.count(4)):
                x, y = next(points)
                time.sleep(0.02)
                assert env.observe(crop=(x, y, 1, 1)).images["screen"][0, 0].tolist() != colour
                start = time.perf_counter()
                picture = click(x, y)
                yield time.perf_counter() - start
                picture = decode(picture) if isinstance(picture, bytes) else picture
                assert picture.shape == (1080, 1920, 3) and picture[y, x].tolist() == colour

        rounds = {name: partial(one_round, c) for name, c in clickers(env, http, colour).items()}
        timings = in_rounds(rounds, options.rounds())
    for form in "array", "PNG":
        what, against = f"A desktop click, to its 1080p {form}", "pynput, mss and PNG over HTTP"
        yield Comparison(what, timings[form], against, timings[f"baseline {form}"], form == "array")


def time_trees(env, options):
    env.tick({"type": "launch", "app": "chromium", "args": ["orders.html"], **SETTLED})
    open_desktop.until(lambda: env.elements(text="Send 0")["elements"])
    env.tick({"type": "wait", "ms": 1500, **SETTLED})
    ours, walks = Timing(), Timing()
    for _ in range(options.rounds(3)):
        walk = open_desktop.plain_walk(env)
        walks.add_round([walk["seconds"]])
        ours.add_round(time_calls(lambda: env.elements(limit=20_000), options.count(3)))
        listed = open_desktop.listed_in(env.elements(limit=20_000))
        assert listed == open_desktop.showing_in(walk)
    what = f"A desktop's `elements`: {len(listed)} showing of {len(walk['nodes']):,}"
    return Comparison(what, ours, "a pyatspi walk", walks)


def run(options: Options):
    files = {f"Documents/order-{number:02}.txt": "" for number in range(14)}
    files |= {"notes.py": Path(json.decoder.__file__).read_text()}
    files |= {"orders.html": open_desktop.long_page()}
    with open_desktop.launch(files=files) as worker:
        clicks = list(time_clicks(worker.reset(), options))
        yield compared([*clicks, time_trees(worker.reset(), options)])
        resets = options.sample({"A reset to an empty desktop": worker.reset}, 1)
    yield Table(["What", "Time"], [[name, with_spread(each)] for name, each in resets.items()])
