from harness_rpc.latency.sampling import Timing, in_rounds, turns
from harness_rpc.latency.units import duration, size, with_spread


def test_every_contender_goes_first_in_turn():
    assert "".join(turns("abc", rounds=4)) == "abcbcacababc"


def test_p99_is_a_measured_time_by_nearest_rank():
    assert Timing([float(time) for time in range(200, 0, -1)]).p99 == 198
    assert Timing([3.0, 1.0, 2.0]).p99 == 3


def test_a_figure_is_the_median_of_the_rounds_with_their_spread():
    rounds = iter([[1, 2, 90], [4, 4, 4], [3, 3, 1]])
    timing = in_rounds({"only": lambda: next(rounds)}, 3)["only"]
    assert (timing.rounds, timing.p99) == ([2, 4, 3], 90)
    assert with_spread(timing) == "3.00 s ±33%"


def test_figures_keep_three_digits_in_the_unit_that_suits_them():
    times = [4.7e-6, 47e-6, 999.7e-6, 0.0123, 2]
    assert list(map(duration, times)) == ["4.70 µs", "47.0 µs", "1.00 ms", "12.3 ms", "2.00 s"]
    assert list(map(size, [126, 21_300, 6_220_800])) == ["126 B", "21.3 kB", "6.22 MB"]
