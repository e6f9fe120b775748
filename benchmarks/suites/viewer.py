"""The viewer

**Episodes.** Opening is from the address to the first image on the page in Chromium, with a new
server each time. Seeking is from a move of the scrubber to that step's image. Memory is the most
that Python and NumPy hold in the server over an opening and 20 seeks. The scene is `tiny`, so that
no image hides the cost of the length, and one command in 50 is rejected.

**A watcher.** An agent plays `fakegame` and gets each image, with and without `harness watch
ADDRESS` in a process of its own, by turns. The watcher is asked for images as its page asks; no
browser draws them, as that would measure this machine's cores. Flat out, the mean tick counts every
delay; at 20 Hz the agent sleeps between ticks, and the median is given. The flat-out ratio moves
by some 0.05 from run to run, which is as much as its target allows.

**A large run.** 100 tasks by 100 seeds in a folder in memory, from the start of the server to the
grid on the page.
"""

import contextlib
import http.client
import itertools
import json
import math
import multiprocessing
import random
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path
from urllib.parse import urlsplit

import harness_rpc
from benchmarks.chromium import open_chromium
from benchmarks.contenders import ours
from benchmarks.large_runs import fill_run
from benchmarks.options import Options
from benchmarks.report import Table, Target, duration, figure, size, targets
from benchmarks.sampling import turns
from harness_rpc import runner, viewer

SHORT, LONG = 120, 12_000
SEEKS = 20
HARNESS = [sys.executable, "-m", "harness_rpc"]

# Timed inside the page, so that Playwright's own polling is left out.
SHOWN = """window.shown = (selector) => new Promise((resolve) => {
  const look = () => {
    if (!document.querySelector(selector)) return;
    watcher.disconnect();
    resolve(performance.now() / 1000);
  };
  const watcher = new MutationObserver(look);
  watcher.observe(document, { subtree: true, childList: true, attributes: true });
  look();
});
window.opened = shown(".stage[data-step], .cell");"""
ENTER = """async ([field, value, selector]) => {
  const began = performance.now() / 1000;
  Object.assign(document.querySelector(field), { value }).dispatchEvent(new Event("input"));
  return (await shown(selector)) - began;
}"""


@contextlib.contextmanager
def opened(browser, path: Path):
    """Gives the page, and how long the server and the page took to show something."""
    with contextlib.closing(browser.new_page()) as page:
        page.add_init_script(SHOWN)
        began = time.perf_counter()
        with viewer.view(path) as url:
            serving = time.perf_counter() - began
            page.goto(url)
            yield page, serving + page.evaluate("opened")


def browse(browser, file: Path, steps: int, rng: random.Random) -> tuple[float, list[float]]:
    with opened(browser, file) as (page, opening):
        return opening, [
            page.evaluate(ENTER, [".scrubber", step, f'.stage[data-step="{step}"] img'])
            for step in rng.sample(range(1, steps), SEEKS)
        ]


def episodes(browser, folder: Path, rounds: int):
    with ours.launch("lane") as worker:
        for steps in (SHORT, LONG):
            env = worker.reset("tiny", record=folder / f"{steps}.mcap")
            while env.step < steps:
                env.ticks([{}] * min(49, steps - env.step) + [{"dx": 1e6}])
            worker.outcome()
    openings, seeks, rng = {SHORT: [], LONG: []}, {SHORT: [], LONG: []}, random.Random(0)
    for steps in turns(openings, rounds):
        opening, each = browse(browser, folder / f"{steps}.mcap", steps, rng)
        openings[steps].append(opening)
        seeks[steps] += each
    for steps in openings:
        tracemalloc.start()
        browse(browser, folder / f"{steps}.mcap", steps, rng)
        memory = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield statistics.median(openings[steps]), statistics.median(seeks[steps]), memory


def ask_as_the_page_does(url: str, watching, pictures) -> None:
    parts, serial = urlsplit(url), 0
    line = http.client.HTTPConnection(parts.netloc)
    while watching.wait():
        line.request("GET", f"{parts.path}live?serial={serial}")
        if frame := json.load(line.getresponse())["frame"]:
            serial = frame["serial"]
            pictures.value += bool(frame.get("images")) and watching.is_set()


@contextlib.contextmanager
def watched_game():
    """Gives the worker, the event that turns the watcher on, and its count of images."""
    spawn = multiprocessing.get_context("spawn")
    watching, pictures = spawn.Event(), spawn.Value("i")
    with contextlib.ExitStack() as stack:

        def start(*arguments: str) -> str:
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
            process = stack.enter_context(subprocess.Popen([*HARNESS, *arguments], **pipes))
            stack.callback(process.terminate)
            return process.stdout.readline().strip()

        address = json.loads(start("serve", "fakegame", "--port", "0"))["address"]
        worker = stack.enter_context(harness_rpc.connect(address))
        url = start("watch", worker.address)
        page = spawn.Process(target=ask_as_the_page_does, args=(url, watching, pictures))
        page.start()
        stack.callback(page.terminate)
        yield worker, watching, pictures


def winning_commands(run: Path) -> list[dict]:
    return [step.command for step in harness_rpc.open_record(run / "play/seed-0")]


def play(worker, commands: list[dict], seconds: float, hz: float | None) -> list[float]:
    samples, began = [], time.perf_counter()
    while True:
        env = worker.reset("play")
        for command in commands:
            if hz:
                time.sleep(max(0, began + len(samples) / hz - time.perf_counter()))
            if (start := time.perf_counter()) > began + seconds:
                return samples
            env.tick(command, observe=True)
            samples.append(time.perf_counter() - start)


def watcher(commands: list[dict], seconds: float):
    with watched_game() as (worker, watching, pictures):
        watching.set()
        give_up = time.monotonic() + 30
        while pictures.value < 3:
            if time.monotonic() > give_up:
                raise RuntimeError("the watcher gets no images")
            play(worker, commands, 0.2, None)
        for pace, hz, average in (
            ("flat out", None, statistics.mean),
            ("20 Hz", 20, statistics.median),
        ):
            rounds, ticks, pictures.value = math.ceil(1.2 * seconds), {False: [], True: []}, 0
            for watched in turns(ticks, rounds):
                (watching.set if watched else watching.clear)()
                play(worker, commands, 0.15, hz)  # the last request ends
                ticks[watched].append(average(play(worker, commands, seconds / rounds, hz)))
            rate = pictures.value / (seconds + 0.15 * rounds)
            yield pace, *map(statistics.median, ticks.values()), rate


def large_run(browser, real: Path) -> list[str]:
    with (
        # Some disks take half a minute to remove so many folders.
        tempfile.TemporaryDirectory(dir="/dev/shm") as folder,
        opened(browser, fill_run(real, Path(folder), tasks=100, seeds=100)) as (page, opening),
    ):
        filtering = [
            page.evaluate(ENTER, ["[type=search]", task, f'.cell[href="#/{task}/seed-99"]'])
            for task in (f"task-{number}" for number in range(90, 100))
        ]
    return ["10,000", duration(opening), duration(statistics.median(filtering))]


def run(options: Options):
    with tempfile.TemporaryDirectory() as name, open_chromium() as browser:
        folder = Path(name)
        runner.run("fakegame", tasks=["play"], output=(real := folder / "real"))
        short, long = episodes(browser, folder, round(options.seconds(5)) or 1)
        large = large_run(browser, real)
        commands = winning_commands(real)
    watched = list(watcher(commands, options.seconds(5)))
    yield Table(
        ["Steps", "Open", "Seek", "Memory"],
        [
            [f"{steps:,}", duration(opening), duration(seek), size(memory)]
            for steps, (opening, seek, memory) in ((SHORT, short), (LONG, long))
        ],
    )
    yield Table(
        ["Agent", "Tick", "Tick, watched", "Images a second"],
        [
            [pace, duration(alone), duration(seen), figure(rate)]
            for pace, alone, seen, rate in watched
        ],
    )
    yield Table(["Episodes", "Open the grid", "Filter"], [large])
    by_length = (
        Target(f"{what}, {LONG:,} steps", f"{SHORT} steps", more / less, at_most=2)
        for what, less, more in zip(("Open", "Seek", "Memory"), short, long, strict=True)
    )
    by_watcher = (
        Target(f"A watched tick, {pace}", "no watcher", seen / alone, at_most=1.05)
        for pace, alone, seen, _ in watched
    )
    yield targets(itertools.chain(by_length, by_watcher))
