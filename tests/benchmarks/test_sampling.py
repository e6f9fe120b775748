from itertools import groupby

from benchmarks.options import Options
from benchmarks.sampling import Timing, interleave, turns


def test_every_contender_goes_first_in_turn():
    assert "".join(turns("abc", rounds=4)) == "abcbcacababc"


def test_percentiles_are_measured_times_by_nearest_rank():
    timing = Timing([float(time) for time in range(200, 0, -1)])
    assert (timing.p50, timing.p99) == (100, 198)
    assert Timing([3.0, 1.0, 2.0]).p99 == 3


def test_contenders_alternate_and_their_warm_up_is_not_sampled():
    calls = []
    contenders = {name: lambda name=name: calls.append(name) for name in "abc"}
    timings = interleave(contenders, seconds=0, rounds=2)
    assert "".join(name for name, _ in groupby(calls)) == "abc" + "abcbca"
    assert [len(timing.samples) for timing in timings.values()] == [2, 2, 2]


def test_a_pattern_picks_whole_names_in_the_order_of_the_suite():
    options = Options(contender_patterns=("gym", "lane*"))
    offered = ["lane", "lane-aio", "grpc", "gym", "gym-no-copy"]
    assert options.contenders(offered) == ["lane", "lane-aio", "gym"]
