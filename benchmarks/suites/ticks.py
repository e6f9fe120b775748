"""Ticks on one host

The time from a command to an RGB array, through each product's public client, with the environment
in another process. Every environment replays the same scene and does nothing else. Each contender
has a client process of its own, and only one runs at a time.

- **harness-rpc** gets a game command (keys and `dx`) that changes with each step, with the token,
  the step check and the shield on. *Drawn in place*: the worker repaints, in the shared slot, the
  rectangle that has changed since it last drew there. It knows that rectangle beforehand, as a
  program that draws does. Where the whole image changes, this is a whole copy.
- **Gymnasium** is an `AsyncVectorEnv` of one environment with shared memory. With `copy=False` the
  next step overwrites the array that the agent holds; ours never changes.
- **dm_env_rpc** runs by its bare `Connection`, with raw tensors and no limit on their size. Much of
  its time goes to page faults in fresh buffers. *Malloc tuned* has glibc keep those buffers
  (`MALLOC_MMAP_THRESHOLD_`, `MALLOC_TRIM_THRESHOLD_`); all others run with the default allocator.
- **OpenEnv** runs its async client and `step_async` on uvloop, with WebSocket deflate off. Images
  are base64, of raw pixels unless the name says otherwise.
- **JSON over HTTP** is a baseline on a kept-alive connection, with msgspec and pybase64.

JPEG is libjpeg-turbo at quality 90; the peers' PNG is OpenCV's. No contender's pixels are read
while the clock runs. The first frames of each scene and the last of each block are compared with
the source (JPEG only roughly), and a wrong one stops the run. CPU is that of both processes, and
bytes are the TCP payload in both directions, each for one step. With fewer than 100 samples, p99 is
the slowest one.
"""

from collections.abc import Iterator

from benchmarks import chart, scenes
from benchmarks.contenders import CONTENDERS
from benchmarks.contenders.race import Results, details, medians, race
from benchmarks.options import Options
from benchmarks.report import PAGE, Table, Target, figure, targets

CHART = PAGE.with_name("performance.png")
# These pay only where the link is slow.
FOR_LINKS = ("dm-zstd", "dm-jpeg", "openenv-zstd")
# Ours, the peer, and by scene how many times faster ours must be.
GOALS = [
    ("lane", "gym", dict.fromkeys(scenes.NAMES, 2)),
    ("lane-in-place", "gym", {"desktop": 10}),
    (
        "grpc",
        "dm",
        {"none": 1, "tiny": 1, "robot": 2, "doom": 2, "web": 2, "desktop": 8, "noise": 1},
    ),
    ("grpc-batch", "dm", {"none": 10}),
]


def ratios(results: Results) -> Iterator[Target]:
    for ours, peer, factors in GOALS:
        for scene, factor in factors.items():
            cells = results.get(scene, {})
            if ours in cells and peer in cells:
                what = f"{CONTENDERS[ours].title}: {scene}"
                ratio = cells[peer].p50 / cells[ours].p50
                yield Target(what, CONTENDERS[peer].title, ratio, at_least=factor)


def against_tuned_peer(results: Results) -> Table:
    found = {
        scene: figure(cells["dm-malloc"].p50 / cells["grpc"].p50) + "×"
        for scene, cells in results.items()
        if "dm-malloc" in cells and "grpc" in cells
    }
    caption = (
        "The targets are set against dm_env_rpc as it comes. With its malloc tuned, over ours:"
    )
    rows = [[CONTENDERS["grpc"].title, *found.values()]] if found else []
    return Table(["Contender", *found], rows, caption)


def run(options: Options):
    names = options.contenders(name for name in CONTENDERS if name not in FOR_LINKS)
    results = race(names, options.scenes(scenes.NAMES), options.seconds(0.25))
    if options.write:
        chart.draw(results, CHART)
        yield f"![Median time of a step, by scene and contender]({CHART.name})"
    yield medians(results, "Median time of a step:")
    yield targets(ratios(results), "The peer's median over ours:")
    yield against_tuned_peer(results)
    yield from details(results, "p99, CPU and bytes")
