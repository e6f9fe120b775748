"""The browser

A step clicks a checkbox by its coordinates and gets the image, as an array, and the elements. A
reset gives a clean profile with the task's page, its image and its elements. MiniWoB's page is
`click-checkboxes` at 332x214; the other is a list of 2,000 elements at 1280x720. Ours lists the
whole page, not only what is in view, and crosses a process; BrowserGym runs in its caller's.

Both use the same Chromium program. BrowserGym 0.14.3 has its own Playwright, and no sleeps
(`slow_mo=0`, `pre_observation_delay=0`). It gives more than ours: the DOM and the accessibility
tree. At each reset it starts two browsers, one of them for its chat.

During an episode ours makes the next one's profile, and on MiniWoB loads the same page in it. That
work, and closing the last profile, runs beside the timed steps. So its usual reset is warm. One
that follows another at once finds nothing ready, and is cold, as each of BrowserGym's is. One that
changes MiniWoB's task must load its page, too.
"""

import itertools
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from time import perf_counter, sleep

import harness_rpc
from benchmarks.children import ROOT, child, read_line
from benchmarks.options import Options
from benchmarks.report import Comparison, compared
from harness_rpc.latency.sampling import Timing, turns
from harness_workers.browser.chromium import find_chromium
from harness_workers.miniwob.catalog import html_folder

TASK = "click-checkboxes"
ROW = "<li><input type=checkbox> <a href=/{0}>Item {0}</a> <span>in stock</span>"
OURS, PEER = "harness-rpc", "BrowserGym"
PAUSE_SECONDS = 0.25  # after a turn, so that none of its work falls into the next
STEP, WARM, COLD = "step", "reset", "cold reset"

Timer = Callable[[str], float]


def peers_python() -> Path:
    python = ROOT / "build/browsergym/bin/python"
    uv = partial(subprocess.run, check=True, cwd=ROOT)
    if not python.exists():
        uv([sys.executable, "-m", "uv", "venv", "-q", "-p", sys.executable, python.parents[1]])
    install = [sys.executable, "-m", "uv", "pip", "install", "-q", "--compile-bytecode"]
    uv([*install, "-p", python, "--group", "bench-browsergym"])
    return python


class Files(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def served() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        for part in html_folder().iterdir():
            Path(folder, part.name).symlink_to(part)
        rows = "".join(map(ROW.format, range(500)))
        Path(folder, "list.html").write_text(f"<!doctype html><ul>{rows}</ul>")
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=folder)) as server:
            server.handle_error = lambda *_: None  # a reset cuts its connections
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield f"http://127.0.0.1:{server.server_port}"
            server.shutdown()


class Ours:
    def __init__(self, worker: harness_rpc.Worker, task: str | None) -> None:
        self._worker, self._task, self._seeds = worker, task, itertools.count()
        self._box: dict = {}

    def time(self, call: str) -> float:
        began, before = perf_counter(), self._box
        if call != "step":
            self._env = self._worker.reset(self._task, next(self._seeds))
            self._env.observe()
        else:
            x, y, *_ = before["rect"]
            self._env.tick({"type": "click", "x": x + 5, "y": y + 5}, observe=True)
        elements = self._env.elements(include_hidden=True, limit=20_000)["elements"]
        seconds = perf_counter() - began
        self._box = next(each for each in elements if each["role"] == "checkbox")
        if call == "step" and ("checked" in before["states"]) == ("checked" in self._box["states"]):
            raise RuntimeError("the click did not land")
        return seconds


def time_in(peer: subprocess.Popen, call: str) -> float:
    print(call, file=peer.stdin, flush=True)
    return float(read_line(peer))


def race(timers: dict[str, Timer], rounds: int, steps: int) -> dict[tuple[str, str], Timing]:
    """A round before the first warms up."""
    timings = {(name, call): Timing() for name in timers for call in (STEP, WARM, COLD)}
    for turn, name in enumerate(turns(timers, rounds + 1)):
        counted = turn >= len(timers)
        counts = {WARM: 1, COLD: 1, STEP: steps} if name == OURS else {WARM: 1, STEP: steps}
        for call, count in counts.items():
            samples = [timers[name](call) for _ in range(count if counted or name == OURS else 1)]
            if counted:
                timings[name, call].add_round(samples)
        sleep(PAUSE_SECONDS)
    return timings


def run(options: Options):
    python, chromium, comparisons = peers_python(), find_chromium(), []
    with served() as site:
        for page, url, bench, task, rounds, steps in [
            ("MiniWoB", f"{site}/miniwob/{TASK}.html", "miniwob", TASK, 5, 6),
            ("2,000 elements", f"{site}/list.html", "browser", None, 3, 1),
        ]:
            settings = {} if task else {"start_url": url}
            with (
                harness_rpc.launch(bench, options=settings) as worker,
                child("benchmarks.contenders.browser_gym", url, chromium, python=python) as peer,
            ):
                timers = {OURS: Ours(worker, task).time, PEER: partial(time_in, peer)}
                times = race(timers, options.rounds(rounds), options.count(steps))
            for what, ours, theirs in (
                ("step", STEP, STEP),
                ("warm reset", WARM, WARM),
                (COLD, COLD, WARM),
            ):
                title, against = f"A browser's {what}: {page}", (PEER, times[PEER, theirs])
                comparisons.append(Comparison(title, times[OURS, ours], *against, bool(task)))
    yield compared(comparisons, f"With `{Path(chromium).name}`:")
