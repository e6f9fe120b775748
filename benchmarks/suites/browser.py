"""The browser

A step clicks a checkbox by its coordinates and gets the image, as an array, and the elements. A
reset gives a clean profile with the task's page, its image and its elements. MiniWoB's page is
`click-checkboxes` at 332x214; the other is a list of 2,000 elements at 1280x720. Ours lists the
whole page, not only what is in view, and crosses a process; BrowserGym runs in its caller's.

Both use the same Chromium program. BrowserGym 0.14.3 has its own Playwright, and no sleeps
(`slow_mo=0`, `pre_observation_delay=0`). It gives more than ours: the DOM and the accessibility
tree. At each reset it starts two browsers, one of them for its chat.

During an episode ours makes the next one's profile, and on MiniWoB loads the same page in it. That
work runs beside the timed steps. So its usual reset is warm. One that follows another at once finds
nothing ready, and is cold, as each of BrowserGym's is. One that changes MiniWoB's task must load
its page, too.
"""

import asyncio
import itertools
import sqlite3
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from time import perf_counter, sleep

import harness_rpc
from benchmarks.children import ROOT, child, read_line
from benchmarks.options import Options
from benchmarks.report import Table, Target, duration, figure, targets
from benchmarks.sampling import Timing, turns
from harness_rpc import tasks
from harness_workers.browser.chromium import find_chromium
from harness_workers.miniwob.catalog import html_folder

TASK = "click-checkboxes"
ROW = "<li><input type=checkbox> <a href=/{0}>Item {0}</a> <span>in stock</span>"
OURS, PEER = "harness-rpc", "BrowserGym"
PAUSE_SECONDS = 0.25  # after a turn, so that none of its work falls into the next
WARM, COLD = "warm reset", "cold reset"
TARGETS = {"step": 3, WARM: 10, COLD: 6}
MILLION_ROWS = """
CREATE TABLE t (id INTEGER PRIMARY KEY, words, n);
WITH RECURSIVE up(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM up WHERE id < 1e6)
INSERT INTO t SELECT id, printf('%040d', id), 0 FROM up"""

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
    """The first round warms up."""
    timings = {(name, call): Timing() for name in timers for call in (*TARGETS, "reset")}
    for turn, name in enumerate(turns(timers, rounds + 1)):
        warm = turn >= len(timers)
        resets = [WARM, COLD] if name == OURS else ["reset"]
        for call in resets + ["step"] * (steps if warm or name == OURS else 1):
            seconds = timers[name](call)
            timings[name, call].samples += [seconds] * warm
        sleep(PAUSE_SECONDS)
    return timings


def scoring() -> Table:
    """One try each."""
    wanted = [
        tasks.StateMutationMatch("t", "UPDATE", {"id": 100 * n, "n": 1}) for n in range(1, 501)
    ]
    task = tasks.Task("x", "", "", tasks.StateMutationMatchEvalConfig(wanted, True))
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "before"), Path(folder, "after")
        with closing(sqlite3.connect(after)) as app:
            app.executescript(MILLION_ROWS)
            tasks.copy_database(after, before)
            app.executescript("UPDATE t SET n = 1 WHERE id % 100 = 0")
        began = perf_counter()
        mutations = tasks.changes_between(before, after)
    found = perf_counter()
    if not asyncio.run(tasks.evaluate(task, {"mutations": mutations})).success:
        raise RuntimeError("the mutations did not match")
    rows = [
        [f"find the {len(mutations):,} that changed", duration(found - began)],
        [f"match {len(wanted)} expected mutations among those", duration(perf_counter() - found)],
    ]
    return Table(["Step", "Time"], rows, "Scoring a task on a table of 1,000,000 rows:")


def run(options: Options):
    python, chromium = peers_python(), find_chromium()
    rounds = max(1, round(3 * options.effort))
    rows, ratios = [], []
    with served() as site:
        for page, url, bench, task, steps in [
            ("MiniWoB", f"{site}/miniwob/{TASK}.html", "miniwob", TASK, 15),
            ("2,000 elements", f"{site}/list.html", "browser", None, 2),
        ]:
            settings = {} if task else {"start_url": url}
            with (
                harness_rpc.launch(bench, options=settings) as worker,
                child("benchmarks.contenders.browser_gym", url, chromium, python=python) as peer,
            ):
                timers = {OURS: Ours(worker, task).time, PEER: partial(time_in, peer)}
                timings = race(timers, rounds, steps)
            for call in TARGETS:
                ours, theirs = timings[OURS, call].p50, timings[PEER, call.split()[-1]].p50
                ratio = f"{figure(theirs / ours)}×"
                rows.append([page, call, duration(ours), duration(theirs), ratio])
                if task:
                    what = f"A {call}, {page}"
                    ratios.append(Target(what, PEER, theirs / ours, at_least=TARGETS[call]))
    yield Table(
        ["Page", "Call", OURS, PEER, "Ratio"], rows, f"Medians, with `{Path(chromium).name}`:"
    )
    yield targets(ratios, "The peer's median over ours:")
    yield scoring()
