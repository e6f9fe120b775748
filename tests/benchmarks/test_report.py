import pytest

from benchmarks.report import Table, Target, duration, size, targets, with_section


def test_a_suite_replaces_its_own_section_and_no_other():
    page = with_section(with_section("# Title\n", "ticks", "old"), "ticks2", "other")
    assert with_section(page, "ticks", r"new \1") == page.replace("old", r"new \1")
    assert page.index("# Title") < page.index("old") < page.index("other")


@pytest.mark.parametrize(
    ("target", "met"),
    [
        (Target("a", "b", 2, at_least=2), True),
        (Target("a", "b", 1.999, at_least=2), False),
        (Target("a", "b", 1.4, at_most=1.4), True),
        (Target("a", "b", 1.5, at_most=1.4), False),
        (Target("a", "b", float("nan"), at_least=2), False),
    ],
)
def test_a_target_is_judged_before_rounding(target, met):
    assert ("missed" not in str(targets([target]))) == met


def test_a_bar_in_a_cell_starts_no_column():
    assert str(Table(["Key"], [["a|b"]])) == "| Key  |\n| ---- |\n| a\\|b |"


def test_figures_keep_three_digits_in_the_unit_that_suits_them():
    times = [4.7e-6, 47e-6, 999.7e-6, 0.0123, 2]
    assert list(map(duration, times)) == ["4.70 µs", "47.0 µs", "1.00 ms", "12.3 ms", "2.00 s"]
    assert list(map(size, [126, 21_300, 6_220_800])) == ["126 B", "21.3 kB", "6.22 MB"]
