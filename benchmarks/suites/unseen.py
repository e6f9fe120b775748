"""Images that nobody looks at

One whole `harness run` command with the default `record_images`, against the same with none, each
measured once. No agent here asks for an image: Meta-World's expert plays 50 episodes of `push-v3`,
and an agent that does nothing plays 40 of Pendulum and 10 of HalfCheetah. All draw in software.
"""

from collections.abc import Iterator

from benchmarks.options import Options
from benchmarks.report import Comparison, Table, compared
from benchmarks.whole_runs import PENDULUM, play, project

BLIND = ("--agent", "users:blind_agent")


def run(options: Options) -> Iterator[Table]:
    comparisons = []
    with project():
        for what, experiment, seeds, flags in (
            ("Meta-World", 'bench = "metaworld"\ntasks = "push-v3"', 50, ()),
            ("Pendulum", PENDULUM, 40, BLIND),
            ("HalfCheetah", 'bench = "gym"\ntasks = "HalfCheetah-v5"', 10, BLIND),
        ):
            count = options.count(seeds)
            default = play(f"{what}-auto", experiment, count, *flags)
            none = play(f"{what}-none", f"{experiment}\nrecord_images = false", count, *flags)
            comparisons.append(Comparison(what, default, "no images", none, floor=True))
    yield compared(comparisons)
