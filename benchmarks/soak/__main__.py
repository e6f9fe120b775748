"""Runs the soak, and writes its results into benchmarks/results/soak.md."""

import argparse
import importlib
import json
import random
import subprocess
import sys
import time

from benchmarks import pages, soak
from benchmarks.children import ROOT
from benchmarks.enclosure import run_enclosed
from benchmarks.report import Table
from benchmarks.soak import Finding

RESULTS = ROOT / pages.RESULTS / "soak.md"
PARTS = {
    "cuts": "Cut connections, lost replies and stalls",
    "batches": "A batch through the same",
    "kills": "Kills",
    "crowd": "64 workers",
    "floods": "Floods",
    "marathon": "A million ticks",
    "garbage": "Malformed and oversized messages",
}


def run_part(name: str, seed: int, short: bool) -> list[Finding]:
    flags = ["--inside", f"--seed={seed}", *["--short"] * short]
    try:
        printed = run_enclosed(soak.__name__, name, *flags, seconds=110 if short else 1800)
    except subprocess.SubprocessError as error:
        return [Finding("The part itself", f"broke off ({type(error).__name__})", "ends", False)]
    return [Finding(*each) for each in json.loads(printed)]


def save(name: str, text: str) -> None:
    page = RESULTS.read_text(encoding="utf-8") if RESULTS.exists() else f"# {soak.__doc__}"
    if f"<!-- begin {name} -->" not in page:
        page += f"\n{pages.marked(name, '')}\n"
    RESULTS.write_text(pages.filled(page, {name: text}), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    add("--seed", type=int, help="repeats an earlier soak, and only prints; default: a new one")
    add("--short", action="store_true", help="a few seconds of each, as the tests do; only prints")
    add("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no part is called {unknown.pop()!r}; there are {', '.join(PARTS)}")
    if options.inside:
        part = importlib.import_module(f"{soak.__name__}.{options.parts[0]}")
        print(json.dumps(list(part.run(random.Random(options.seed), options.short))))
        return
    seed = random.randrange(2**32) if options.seed is None else options.seed
    print(f"Seed {seed}; repeat this soak with --seed={seed}", end="\n\n", flush=True)
    all_met = True
    for name in options.parts or PARTS:
        started = time.monotonic()
        findings = run_part(name, seed, options.short)
        all_met &= all(each.met for each in findings)
        rows = [[*each[:3], "yes" if each.met else "**NO**"] for each in findings]
        table = Table(["What", "Measured", "Must be", "Holds"], rows)
        text = (
            f"## {PARTS[name]}\n\n{table}\n\nMeasured by `make soak ARGS={name}`, seed {seed}, in "
            f"{time.monotonic() - started:.0f} s, {pages.measured_on()}."
        )
        print(text, end="\n\n", flush=True)
        if not options.short and options.seed is None:
            save(name, text)
    sys.exit(not all_met)


if __name__ == "__main__":
    main()
