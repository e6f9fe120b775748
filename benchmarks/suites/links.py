"""Ticks across a network

The same steps as in [ticks](ticks.md), through a relay on loopback that hands each byte on when an
Ethernet link of that speed would (94% of the bits are payload). The relay is a third process on the
same cores; its CPU is not counted, and it adds no delay for distance. There are 5 rounds of 12
steps, so p99 is the slowest step. All contenders get the same frames, and all have malloc tuned.

No peer ships an image codec, so each is lent Zstandard at level 1 or libjpeg-turbo at quality 90.
Ours is lossless, and stands beside the best lossless peer and the best of all, lossy JPEG included.
Raw pixels are left out at 100 Mbit/s, where their bytes alone take several times any other step.
OpenEnv is left out: it would send the same files as JSON over HTTP does, in the same base64.
"""

from collections.abc import Iterator

from benchmarks import scenes
from benchmarks.contenders import CONTENDERS
from benchmarks.contenders.race import Results, all_medians, by_scene, details, race, started
from benchmarks.options import Options
from benchmarks.report import Comparison, Table, compared, ratio, with_spread

CALLS = 12
CODED = ("dm-zstd", "dm-jpeg", "http-jpeg")
LINKS = {"1 Gbit/s": (1000, ("dm-malloc", *CODED)), "100 Mbit/s": (100, CODED)}


def against_best(link: str, results: Results, lossless: bool) -> Iterator[Comparison]:
    for scene, cells in results.items():
        peers = {
            CONTENDERS[name].title: result.timing
            for name, result in cells.items()
            if not CONTENDERS[name].ours and (CONTENDERS[name].lossless or not lossless)
        }
        if peers and "grpc" in cells:
            best = min(peers.items(), key=lambda peer: peer[1].p50)
            what = f"A tick at {link}: {scenes.TITLES[scene]}"
            yield Comparison(what, cells["grpc"].timing, *best)


def overview(by_link: dict[str, Results]) -> Table:
    rows = []
    for link, results in by_link.items():
        exact, any_kind = (list(against_best(link, results, each)) for each in (True, False))
        if exact:
            rows.append([f"{link}: ours, lossless", *(with_spread(c.ours) for c in exact)])
            for title, best in ("the best lossless peer", exact), ("the best of all", any_kind):
                rows.append([f"{title} over ours", *(ratio(c.theirs, c.ours) for c in best)])
    return Table(by_scene(results), rows, section="links")


def run(options: Options):
    by_link, counts = {}, (options.rounds(), options.count(CALLS))
    for link, (megabits, peers) in LINKS.items():
        with started(options.contenders(["grpc", "grpc-jpeg", *peers]), megabits) as drivers:
            picked = options.scenes(scenes.REAL)
            by_link[link] = {scene: race(drivers, drivers, scene, *counts) for scene in picked}
    yield overview(by_link)
    for link, results in by_link.items():
        yield f"## {link}"
        yield compared(against_best(link, results, lossless=False), "Beside the best of all:")
        yield all_medians(results, "Every contender:")
        yield details(results, "p99, CPU and bytes:")
