"""Runs the soak, and writes its results into docs/performance.md."""

import argparse
import importlib
import json
import random
import subprocess
import sys
import time

from benchmarks import report, soak
from benchmarks.enclosure import run_enclosed
from benchmarks.soak import Finding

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
        rows = [[*each[:3], report.verdict(each.met)] for each in findings]
        table = report.Table(["What", "Measured", "Target", "Result"], rows)
        text = (
            f"### {PARTS[name]}\n\n{table}\n\nMeasured by `make soak ARGS={name}`, seed {seed}, in "
            f"{time.monotonic() - started:.0f} s on {report.hardware()}."
        )
        print(text, end="\n\n", flush=True)
        if not options.short and options.seed is None:
            page = report.PAGE.read_text(encoding="utf-8")
            page = report.with_section(page, "soak", f"## {soak.__doc__.strip()}")
            page = report.with_section(page, f"soak {name}", text)
            report.PAGE.write_text(page, encoding="utf-8")
    sys.exit(not all_met)


if __name__ == "__main__":
    main()
