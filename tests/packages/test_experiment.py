import random
import re
from pathlib import Path

import pytest

from harness_rpc.errors import ConfigError
from harness_rpc.packages import (
    Budget,
    ensure_bench,
    find_experiment,
    install,
    load_experiment,
    parse_seeds,
)
from tests.packages.samples import make_package, write


def load(text):
    return load_experiment(write(Path(), {"e.toml": text}) / "e.toml")


def test_every_key_is_read():
    experiment = load("""
        description = "Laps"
        bench = "racer"
        tasks = ["oval", "eight", "oval"]
        seeds = "0-2,7"
        practice_seeds = [100, "101-102"]
        agent = "agent:play"
        endpoint = "localhost:8765"
        packages = ["racer>=1"]
        [worker]
        laps = 3
        [budget]
        max_wall_seconds = 60
        max_steps = 500
    """)
    assert (experiment.name, experiment.tasks) == ("e", ("oval", "eight"))
    assert (experiment.seeds, experiment.practice_seeds) == ((0, 1, 2, 7), (100, 101, 102))
    assert (experiment.worker, experiment.budget) == ({"laps": 3}, Budget(60, 500))


def test_the_default_is_seed_0():
    assert load('bench = "b"').seeds == (0,)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("seed = 3", "did you mean 'seeds'"),
        ("seeds = []", "seeds: there is no seed"),
        ("seeds = [true]", "seeds[0]"),
        ("seeds = [1.5]", "seeds[0]"),
        ("seeds = [-1]", "'-1' is no seed"),
        ('seeds = "4-0"', "write 0-4"),
        ('seeds = "0..4"', 'as in "0-4,7"'),
        ('seeds = "0-99999999999999"', "more than 1,000,000"),
        ('seeds = "9223372036854775808"', "largest seed"),
        ("practice_seeds = [0]", "has the scored seed 0"),
        ("tasks = []", "leave it out"),
        ("[budget]\nmax_wall_seconds = nan", "budget.max_wall_seconds"),
        ("[budget]\nmax_steps = 0", "budget.max_steps"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(text, says):
    with pytest.raises(ConfigError, match=f"^e.toml: .*{re.escape(says)}"):
        load(f'bench = "b"\n{text}')


def test_ranges_mean_their_members_in_order_and_none_may_come_twice():
    rng = random.Random(0)
    for _ in range(200):
        spans = [sorted(rng.choices(range(30), k=2)) for _ in range(rng.randint(1, 5))]
        members = [seed for first, last in spans for seed in range(first, last + 1)]
        text = " , ".join(f"{first} - {last}" for first, last in spans)
        if len(set(members)) == len(members):
            assert list(parse_seeds(text)) == members
        else:
            with pytest.raises(ConfigError, match=r"is given twice.*--repeats"):
                parse_seeds(text)


def test_an_experiment_given_by_path_finds_its_own_package_s_bench_first(tmp_path):
    make_package(Path.cwd(), "here", bench="racer")
    folder = make_package(tmp_path / "racer")
    write(folder, {"experiments/laps.toml": 'bench = "racer"'})
    assert ensure_bench(find_experiment("../racer/experiments/laps.toml")).folder == folder


def test_an_installed_package_s_experiment_is_found_by_name(tmp_path):
    folder = make_package(tmp_path / "racer")
    install([str(write(folder, {"experiments/laps.toml": 'bench = "racer"'}))])
    assert ensure_bench(find_experiment("laps")).package.name == "racer"


def test_an_option_that_the_bench_does_not_list_gives_the_nearest():
    make_package(Path.cwd(), "racer", bench_extra='[worker]\nlaps = "How many"')
    with pytest.raises(ConfigError, match=r"e.toml: worker.lap .* did you mean 'laps'"):
        ensure_bench(load('bench = "racer"\n[worker]\nlap = 3'))
