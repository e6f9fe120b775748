import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness_rpc.isolation import processes

STUBBORN = """
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
print(os.getpid(), flush=True)
time.sleep(60)
"""
# Starts a program that ignores SIGTERM, has a session of its own and whose parent is gone.
DAEMON = f"""
import subprocess, sys, time
from harness_rpc.isolation import processes
def daemon(**options):
    subprocess.run(["setsid", "--fork", sys.executable, "-c", {STUBBORN!r}], **options)
"""


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def survivors(pids, seconds=5):
    deadline = time.monotonic() + seconds
    while (left := [pid for pid in pids if alive(pid)]) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left


def start(code, popen=processes.spawn):
    process = popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    return process, int(process.stdout.readline())


def test_stop_kills_a_program_that_ignores_the_request():
    process, _ = start(STUBBORN)
    processes.stop(process, grace=0.1)
    assert process.returncode == -signal.SIGKILL


def test_stop_finds_the_daemons_of_a_dead_program_and_spares_those_of_another():
    first, first_daemon = start(DAEMON + "daemon()")
    second, second_daemon = start(DAEMON + "daemon()")
    first.wait()
    processes.stop(first)
    assert (alive(first_daemon), alive(second_daemon)) == (False, True)
    processes.stop(second)
    assert not alive(second_daemon)


def test_an_adopter_finds_even_a_daemon_with_an_empty_environment():
    code = "processes.adopt_orphans(); daemon(env={}); input(); processes.kill_descendants()"
    process, daemon = start(DAEMON + code, subprocess.Popen)
    process.communicate(b"\n")
    assert process.returncode == 0
    assert not alive(daemon)


@pytest.mark.parametrize(
    "code",
    [
        "processes.adopt_orphans(); daemon(); time.sleep(60)",
        f"processes.spawn([sys.executable, '-c', {STUBBORN!r}]); time.sleep(60)",
    ],
    ids=["adopted", "spawned"],
)
def test_nothing_outlives_a_killed_owner(code):
    owner, program = start(DAEMON + code, subprocess.Popen)
    os.kill(owner.pid, signal.SIGKILL)
    owner.wait()
    assert survivors([program]) == []


def test_a_log_tail_is_short_whatever_the_log_holds(tmp_path):
    log = tmp_path / "log"
    assert processes.log_tail(log) == ""
    log.write_bytes(b"\xff" * 1_000_000 + b"\nthe end\n")
    tail = processes.log_tail(log)
    assert tail.endswith("\nthe end")
    assert len(tail) <= 4000


def test_what_a_crashed_program_left_gets_to_clean_up(tmp_path):
    keeper = f"trap 'touch {tmp_path}/cleaned; exit' TERM; echo $$; while :; do sleep 0.1; done"
    process, pid = start(f"import subprocess; subprocess.run(['sh', '-c', {keeper!r}])")
    process.kill()
    process.wait()
    processes.stop(process)
    assert (tmp_path / "cleaned").exists() and not survivors([pid])


def test_a_cleanup_runs_when_its_owner_is_killed(tmp_path):
    code = f"""
import os, time
from harness_rpc.isolation.watchdog import WATCHDOG
with WATCHDOG.cleanup(["rmdir", {str(tmp_path)!r}]):
    print(os.getpid(), flush=True)
    time.sleep(60)
"""
    owner, _ = start(code, subprocess.Popen)
    assert tmp_path.exists()
    owner.kill()
    owner.wait()
    deadline = time.monotonic() + 10
    while tmp_path.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not tmp_path.exists()
