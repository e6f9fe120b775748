"""Ticks across a network

The same steps as on one host, through a relay on loopback that hands each byte on when an Ethernet
link of that speed would (94% of the bits are payload). The relay is a third process on the same
cores; its CPU is not counted, and it adds no delay for distance. Gymnasium has no network form.

No peer ships an image codec, so each is lent the common ones, and the fastest for each link and
scene is the one to beat. Ours is lossless, and is held against the best lossless peer and against
the best of all, lossy JPEG included. For Doom at 100 Mbit/s alone, ours may be JPEG too, at the
same quality; the row says so where it is.
"""

from collections.abc import Iterator

from benchmarks import scenes
from benchmarks.contenders import CONTENDERS
from benchmarks.contenders.race import Results, details, medians, race
from benchmarks.options import Options
from benchmarks.report import Target, targets

LINKS = {"1 Gbit/s": 1000, "100 Mbit/s": 100}
OURS = ("grpc", "grpc-jpeg")
PEERS = ("dm", "dm-zstd", "dm-jpeg", "openenv-zstd", "openenv-jpeg", "http-png", "http-jpeg")


def ratios(results: Results, megabits: int) -> Iterator[Target]:
    for scene, cells in results.items():
        peers = sorted((name for name in cells if name in PEERS), key=lambda name: cells[name].p50)
        lossless = [name for name in peers if CONTENDERS[name].lossless]
        against_all = "grpc"
        if (scene, megabits) == ("doom", 100) and cells.keys() >= set(OURS):
            against_all = min(OURS, key=lambda name: cells[name].p50)
        for ours, field, ranked in ("grpc", "lossless", lossless), (against_all, "of all", peers):
            if ours in cells and ranked:
                yield Target(
                    f"{CONTENDERS[ours].title}: {scene}",
                    f"best {field}: {CONTENDERS[ranked[0]].title}",
                    cells[ranked[0]].p50 / cells[ours].p50,
                    at_least=2,
                )


def run(options: Options):
    names = options.contenders(OURS + PEERS)
    for link, megabits in LINKS.items():
        results = race(names, options.scenes(scenes.REAL), options.seconds(0.3), megabits)
        yield f"### {link}"
        yield medians(results, "Median time of a step:")
        yield targets(ratios(results, megabits), "The peer's median over ours:")
        yield from details(results, "p99, CPU and bytes")
