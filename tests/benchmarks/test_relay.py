import contextlib
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks import children
from benchmarks.relay import PAYLOAD_SHARE

MEGABITS = 40


@pytest.fixture
def ends():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        children.server("benchmarks.relay", listener.getsockname()[1], MEGABITS) as port,
        socket.create_connection(("127.0.0.1", port)) as near,
        contextlib.closing(listener.accept()[0]) as far,
    ):
        yield near, far


def test_bytes_arrive_whole_and_never_sooner_than_the_link_allows_even_after_a_pause(ends):
    data = random.Random(0).randbytes(300_000)
    for sender, receiver in ends, ends[::-1], ends:
        time.sleep(0.05)
        start = time.perf_counter()
        with ThreadPoolExecutor() as pool:
            pool.submit(sender.sendall, data)
            assert receiver.recv(len(data), socket.MSG_WAITALL) == data
        assert time.perf_counter() - start >= 0.99 * len(data) * 8 / PAYLOAD_SHARE / MEGABITS / 1e6


def test_one_end_learns_that_the_other_has_closed(ends):
    near, far = ends
    near.close()
    assert far.recv(1) == b""
