"""Ticks on one host

The time from a command to an RGB array, through each product's public client, with the environment
in another process. Every environment replays the same frames and does nothing else. Each contender
has a client process of its own, and only one runs at a time. There are 7 rounds, each of 500 steps
for the two small scenes and of 94 for the others, after two steps that are not timed.

| Scene | Shows |
| --- | --- |
| `none` | no image |
| `tiny` | Doom, shrunk to 84×84 |
| `robot` | a Franka arm moving in a MuJoCo kitchen, fixed camera, 640×480 |
| `doom` | Doom while the player turns, 1280×720 |
| `web` | an article with photos and a fixed header, scrolling in Chromium, 1280×720 |
| `desktop` | typing into an editor beside a browser, one character a frame, 1920×1080 |
| `noise` | a slow pan over a photo, with new simulated sensor noise in each frame, 1280×720 |

- **harness-rpc** gets a game command (keys and `dx`) that changes with each step, with the token,
  the step check and the shield on. *Drawn in place*: the worker repaints, in the shared slot, the
  rectangle that has changed since it last drew there. It knows that rectangle beforehand, as a
  program that draws does.
- **Gymnasium** is an `AsyncVectorEnv` of one environment with shared memory. With `copy=False` the
  next step overwrites the array that the agent holds; ours never changes.
- **dm_env_rpc** runs by its bare `Connection`, with raw tensors and no limit on their size.
- **OpenEnv** runs its async client and `step_async` on uvloop, with WebSocket deflate off. Images
  are base64 of raw pixels.
- **JSON over HTTP** is a baseline on a kept-alive connection, with msgspec and pybase64.

We have glibc keep freed buffers, so every peer gets the same (`MALLOC_MMAP_THRESHOLD_`,
`MALLOC_TRIM_THRESHOLD_`). One row shows dm_env_rpc without that. No contender's pixels are read
while the clock runs. The first frames of each scene and the last of each round are compared with
the source, and a wrong one stops the suite. CPU is that of both processes, and bytes are the TCP
payload in both directions, each for one step.
"""

from collections.abc import Iterator

from benchmarks import scenes
from benchmarks.contenders import CONTENDERS
from benchmarks.contenders.race import (
    Results,
    all_medians,
    by_scene,
    details,
    medians,
    race,
    started,
)
from benchmarks.options import Options
from benchmarks.report import Comparison, Table, figure, ratio, with_spread

ROUNDS = 7
SMALL, SMALL_CALLS = ("none", "tiny"), 500
LOOP_CALLS = 94  # a clip, forth and back
# The scenes that each contender plays. A batch gives one image for all its steps, so it gets none.
ENTRIES = {
    **dict.fromkeys(["lane", "lane-aio", "grpc", "grpc-aio"], scenes.NAMES),
    **dict.fromkeys(["gym", "gym-no-copy", "dm-malloc"], scenes.NAMES),
    **dict.fromkeys(["lane-batch", "grpc-batch"], ("none",)),
    "lane-in-place": ("robot", "desktop"),
    "dm": ("tiny", "robot"),
    "openenv": (*SMALL, "robot"),
    "http": SMALL,
}
LIKE_FOR_LIKE = {"lane": "gym", "grpc": "dm-malloc"}
RIVALS = [*LIKE_FOR_LIKE.items(), ("lane", "gym-no-copy"), ("grpc", "openenv"), ("grpc", "http")]
COLD = ("lane", "gym", "grpc", "dm-malloc", "openenv")
COLD_SCENES, COLD_CALLS, PAUSE_SECONDS = ("none", "robot"), 10, 0.01


def ratios(results: Results, title: str, above: str, below: str) -> list[str]:
    cells = (
        ratio(each[above].timing, each[below].timing) if {above, below} <= each.keys() else ""
        for each in results.values()
    )
    return [title, *cells]


def overview(results: Results) -> Table:
    rows = []
    for ours, peer in LIKE_FOR_LIKE.items():
        rows += [medians(results, ours), medians(results, peer)]
        title, *cells = ratios(results, "theirs over ours", peer, ours)
        rows.append([title, *(cell and f"**{cell}**" for cell in cells)])
    return Table(by_scene(results), rows, "Beside the like-for-like peers:", section="ticks")


def comparisons(results: Results) -> Iterator[Comparison]:
    for scene, cells in results.items():
        for ours, peer in RIVALS:
            if ours in cells and peer in cells:
                what = f"A tick, {ours.replace('grpc', 'gRPC')}: {scenes.TITLES[scene]}"
                against = CONTENDERS[peer].title, cells[peer].timing
                headline = (scene, peer) == ("none", "openenv")
                yield Comparison(what, cells[ours].timing, *against, headline)


def all_ratios(results: Results) -> Table:
    rows = [
        ratios(results, f"{CONTENDERS[peer].title}, over `{ours}`", peer, ours)
        for ours, peer in RIVALS
    ]
    for name in LIKE_FOR_LIKE:
        rows.append(ratios(results, f"asyncio over blocking, `{name}`", f"{name}-aio", name))
    for name in "lane", "lane-aio", "grpc", "grpc-aio":
        timings = (cells.get(name) and cells[name].timing for cells in results.values())
        tails = (f"{figure(each.p99 / each.p50)}×" if each else "" for each in timings)
        rows.append([f"p99 over p50, `{name}`", *tails])
    return Table(by_scene(results), rows, "Ratios:", comparisons=list(comparisons(results)))


def cold_and_warm(cold: Results, warm: Results) -> Table:
    def cells(name: str) -> Iterator[str]:
        for scene in cold:
            yield from (with_spread(each[scene][name].timing) for each in (warm, cold))

    names = next(iter(cold.values()), ())
    columns = [f"{scenes.TITLES[scene]}, {state}" for scene in cold for state in ("warm", "cold")]
    caption = (
        f"Warm steps follow each other at once. Each cold one ({COLD_CALLS} a round) follows a "
        f"pause of {PAUSE_SECONDS * 1000:g} ms, in which both ends fall asleep:"
    )
    rows = [[CONTENDERS[name].title, *cells(name)] for name in names]
    return Table(["", *columns], rows, caption, section="cold")


def run(options: Options):
    picked, rounds, warm, cold = options.scenes(scenes.NAMES), options.rounds(ROUNDS), {}, {}
    with started(options.contenders(ENTRIES)) as drivers:
        for scene in picked:
            names = [name for name, played in ENTRIES.items() if scene in played]
            calls = options.count(SMALL_CALLS if scene in SMALL else LOOP_CALLS)
            warm[scene] = race(drivers, names, scene, rounds, calls)
            if scene in COLD_SCENES:
                calls = options.count(COLD_CALLS)
                cold[scene] = race(drivers, COLD, scene, rounds, calls, PAUSE_SECONDS)
    yield overview(warm)
    yield all_ratios(warm)
    yield cold_and_warm(cold, warm)
    yield all_medians(warm, "Every contender:")
    yield details(warm, "p99, CPU and bytes:")
