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
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from benchmarks import children
from benchmarks.contenders import open_desktop
from benchmarks.options import Options
from benchmarks.report import Table, Target, duration, targets
from benchmarks.sampling import Timing, block, turns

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
        contenders = clickers(env, http, colour)
        timings = {name: Timing() for name in contenders}
        for name in turns(contenders, round(options.seconds(40))):
            x, y = next(points)
            time.sleep(0.02)
            assert env.observe(crop=(x, y, 1, 1)).images["screen"][0, 0].tolist() != colour
            start = time.perf_counter()
            picture = contenders[name](x, y)
            timings[name].samples.append(time.perf_counter() - start)
            picture = decode(picture) if isinstance(picture, bytes) else picture
            assert picture.shape == (1080, 1920, 3) and picture[y, x].tolist() == colour
    return timings


def time_trees(env, options):
    env.tick({"type": "launch", "app": "chromium", "args": ["orders.html"], **SETTLED})
    open_desktop.until(lambda: env.elements(text="Send 0")["elements"])
    env.tick({"type": "wait", "ms": 1500, **SETTLED})
    ours, walks = [], []
    for _ in range(round(options.seconds(2)) + 1):
        walks.append(open_desktop.plain_walk(env))
        ours += block(lambda: env.elements(limit=20_000), 0.7)
        listed = open_desktop.listed_in(env.elements(limit=20_000))
        assert listed == open_desktop.showing_in(walks[-1])
    sizes = len(listed), len(walks[-1]["nodes"])
    return median(ours), median(walk["seconds"] for walk in walks), sizes


def time_chores(worker):
    """Rows for a reset, and for long texts until an editor has read them."""
    rows = [["a reset to an empty desktop", duration(median(block(worker.reset, 1)))]]
    env = worker.reset()
    env.tick({"type": "launch", "app": "editor", **SETTLED})
    for name, first, count in (("ASCII", 0x21, 94), ("distinct CJK", 0x4E00, 2000)):
        text = "".join(chr(first + n % count) if n % 40 else "\n" for n in range(2000))
        env.tick({"type": "key", "keys": ["ctrl", "a"]})
        start = time.perf_counter()
        env.tick({"type": "type", "text": text, **SETTLED})
        seconds = time.perf_counter() - start
        assert env.elements(role="text")["elements"][0]["value"] == text
        rows.append([f"2,000 {name} characters into an editor, settled", duration(seconds)])
    return rows


def run(options: Options):
    files = {f"Documents/order-{number:02}.txt": "" for number in range(14)}
    files |= {"notes.py": Path(json.decoder.__file__).read_text()}
    files |= {"orders.html": open_desktop.long_page()}
    with open_desktop.launch(files=files) as worker:
        clicks = time_clicks(worker.reset(), options)
        ours, walk, (showing, nodes) = time_trees(worker.reset(), options)
        chores = time_chores(worker)
    rows, ratios = [], []
    for form, least in (("array", 10), ("PNG", 5)):
        mine, theirs = clicks[form].p50, clicks[f"baseline {form}"].p50
        rows.append([f"a click and its image, as {form}", duration(mine), duration(theirs)])
        ratios.append(Target(f"click to {form}", "the baseline", theirs / mine, at_least=least))
    rows.append([f"`elements`, {showing} showing of {nodes:,}", duration(ours), duration(walk)])
    ratios.append(Target("`elements`", "a plain walk", walk / ours, at_least=10))
    yield Table(["What", "Ours, median", "Baseline, median"], rows)
    yield targets(ratios)
    yield Table(["What", "Time"], chores)
