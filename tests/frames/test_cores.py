import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness_rpc.frames.cores import map_on_cores

# Each part waits for the other, so this ends only if two threads run at once.
MEET_BEFORE_AND_AFTER_A_FORK = f"""
import os, threading
from harness_rpc.frames.cores import map_on_cores

def meet():
    barrier = threading.Barrier({min(2, len(os.sched_getaffinity(0)))}, timeout=30)
    map_on_cores(lambda _: barrier.wait(), range(2))

meet()
child = os.fork()
meet()
if child:
    assert os.waitpid(child, 0)[1] == 0
"""


def test_results_keep_their_order_with_many_callers_at_once():
    def squares(start):
        return map_on_cores(lambda n: time.sleep(0) or n * n, range(start, start + 9))

    with ThreadPoolExecutor(4) as callers:
        for start, result in enumerate(callers.map(squares, range(100))):
            assert result == [n * n for n in range(start, start + 9)]


def test_an_error_is_raised_only_when_no_part_still_runs():
    ended = []

    def work(part):
        if part == 0:
            raise KeyError(part)
        time.sleep(0.01)
        ended.append(part)

    with pytest.raises(KeyError):
        map_on_cores(work, range(4))
    assert sorted(ended) == [1, 2, 3]


def test_helpers_work_before_and_after_a_fork():
    subprocess.run([sys.executable, "-c", MEET_BEFORE_AND_AFTER_A_FORK], check=True, timeout=100)
