"""Records

**Ticks.** An agent ticks at 20 Hz on the local lane and gets each image, in episodes that are
recorded and episodes that are not, by turns. `fakegame` is the real game with its reference agent;
`doom` replays that scene. Afterwards each record must hold every step. The size is that of the
whole file, over its steps.

**Seeking.** The time to open a record, read a step chosen at random and decode its two images,
and the most memory that Python and NumPy hold meanwhile. Both records replay one scene, and are in
the system's cache. Beside it stands the time for each step of reading a whole record in order,
with its images.
"""

import contextlib
import random
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import harness_rpc
from benchmarks.contenders import ours
from benchmarks.contenders.replay import COMMANDS
from benchmarks.options import Options
from benchmarks.report import Comparison, Table, compared, duration, size, with_spread
from harness_rpc.latency.sampling import Timing, turns
from harness_workers.fakegame.agent import agent as steer

HZ = 20
WARM_UP_TICKS, TICKS = 3, 10
SHORT, LONG = 120, 12_000


class Paced:
    """An agent's handle that holds it to the rate, times its ticks, and ends after a few."""

    def __init__(self, env):
        self._env, self._due, self.samples = env, time.perf_counter(), []

    def __getattr__(self, name):
        return getattr(self._env, name)

    def tick(self, *arguments, **options):
        self._due += 1 / HZ
        time.sleep(max(0, self._due - time.perf_counter()))
        start = time.perf_counter()
        result = self._env.tick(*arguments, **options)
        self.samples.append(time.perf_counter() - start)
        return result


def wander(env):
    while not env.ended:
        env.tick(COMMANDS[env.step % len(COMMANDS)], observe=True)


GAMES = {
    "fakegame": (partial(harness_rpc.launch, "fakegame"), "play", steer),
    "doom": (partial(ours.launch, "lane"), "doom", wander),
}


def paced_ticks(game: str, folder: Path, options: Options) -> tuple[Timing, Timing, float]:
    """Without a record, with one, and the record's bytes for each step."""
    launch, task, agent = GAMES[game]
    steps = WARM_UP_TICKS + options.count(TICKS)
    timings, sizes = {False: Timing(), True: Timing()}, []
    with launch() as worker:
        for number, recorded in enumerate(turns([False, True], options.rounds())):
            file = folder / f"{game}-{number}.mcap" if recorded else None
            agent(env := Paced(worker.reset(task, step_limit=steps, record=file)))
            worker.outcome()
            timings[recorded].add_round(env.samples[WARM_UP_TICKS:])
            if file:
                if len(harness_rpc.open_record(file).steps) != len(env.samples):
                    raise RuntimeError(f"the record of {game} lacks steps")
                sizes.append(file.stat().st_size / len(env.samples))
    return timings[False], timings[True], sum(sizes) / len(sizes)


def seek(file: Path, rng: random.Random) -> None:
    with harness_rpc.open_record(file) as record:
        step = rng.choice(record.steps)
        if not (step.before.images and step.after.images):
            raise RuntimeError("a step has no images")


def read_through(file: Path) -> float:
    """Seconds for each step."""
    with harness_rpc.open_record(file) as record:
        began = time.perf_counter()
        count = sum(bool(step.after.images) for step in record)
        return (time.perf_counter() - began) / count


def peak_memory(call) -> int:
    tracemalloc.start()
    with contextlib.ExitStack() as stack:
        stack.callback(tracemalloc.stop)
        for _ in range(20):
            call()
        return tracemalloc.get_traced_memory()[1]


def seeks(scene: str, folder: Path, options: Options):
    calls, in_order = {}, {}
    with ours.launch("lane") as worker:
        for count in (SHORT, LONG):
            file = folder / f"{scene}-{count}-steps.mcap"
            env = worker.reset(scene, record=file)
            for _ in range(options.count(count // SHORT)):
                env.ticks([{}] * SHORT)
            worker.outcome()
            calls[count] = partial(seek, file, random.Random(0))
            in_order[count] = read_through(file)
    timings = options.sample(calls, 50)
    return {n: (timings[n], peak_memory(call), in_order[n]) for n, call in calls.items()}


def run(options: Options):
    rows, comparisons = [], []
    with tempfile.TemporaryDirectory() as folder:
        for game in options.scenes(GAMES):
            plain, recorded, each = paced_ticks(game, Path(folder), options)
            what = f"A recorded tick of `{game}`"
            comparisons.append(Comparison(what, recorded, "no record", plain, floor=True))
            rows.append([game, duration(plain.p99), duration(recorded.p99), size(each)])
        yield compared(comparisons)
        yield Table(["Game", "Slowest tick", "Slowest, recorded", "Size a step"], rows)
        rows = [
            [f"{count:,}", with_spread(seeking), size(memory), duration(each)]
            for count, (seeking, memory, each) in seeks("tiny", Path(folder), options).items()
        ]
    yield Table(["Steps", "Open and seek", "Memory", "A step, in order"], rows)
