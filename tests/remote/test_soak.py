import pytest

from benchmarks.soak.__main__ import PARTS, run_part


@pytest.mark.parametrize("part", PARTS)
def test_the_short_soak_finds_nothing(part):
    findings = run_part(part, seed=1, short=True)
    assert findings and [each for each in findings if not each.met] == []
