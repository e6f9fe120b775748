import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import harness_rpc
from harness_rpc import ConfigError, runner
from harness_rpc.addresses import Target
from harness_rpc.runner.progress import ProgressReporter
from tests.protocol.relay import Relay
from tests.protocol.support import eventually
from tests.remote.support import TOKEN, serving

AGENT = """
import os

def play(env):
    print(os.environ["HARNESS_ADDRESS"])
    for _ in range(5):
        env.tick({"keys": ["w"]})
    env.tick({"keys": ["q"]})
"""


class Heard(ProgressReporter):
    def __init__(self):
        self.lines = []

    def message(self, text):
        self.lines.append(text)


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HARNESS_WORKER_TOKEN", TOKEN)
    (tmp_path / "player.py").write_text(AGENT)

    def write(*endpoints):
        text = f'agent = "player:play"\nseeds = "0-7"\nendpoint = {json.dumps(endpoints)}'
        (tmp_path / "trial.toml").write_text(text)
        return "trial.toml"

    return write


def test_several_endpoints_share_a_run_and_their_records_come_back(experiment, tmp_path):
    with serving("--tls") as (_, first), serving() as (_, second):
        assert runner.run(experiment(first, second)).runs[0].total.passed == 8
    episodes = list(tmp_path.glob("runs/trial/*/seed-*"))
    assert len({(each / "agent.log").read_text() for each in episodes}) == 2
    assert [len(harness_rpc.open_record(each).steps) for each in episodes] == [6] * 8


def test_a_lost_endpoint_costs_one_episode_and_the_others_finish_the_run(experiment, tmp_path):
    (tmp_path / "player.py").write_text(
        "import os, time\n"
        "def play(env):\n"
        "    time.sleep(0.2)\n"
        "    doomed = os.environ['HARNESS_ADDRESS'].count('#') and os.path.exists('doom')\n"
        "    env.tick({'keys': ['k' if doomed else 'q']})\n"
    )
    (tmp_path / "doom").touch()
    with serving("--tls") as (_, first), serving() as (_, second):
        name, heard = experiment(first, second), Heard()
        total = runner.run(name, allow_read="doom", progress=heard).runs[0].total
        assert (total.passed, total.errors) == (7, 1)
        assert any(line.startswith("Left out from now on") for line in heard.lines)
        assert runner.run(name, allow_read="doom", rerun_errors=True).runs[0].total.passed == 8


class FailingRelay(Relay):
    down = False

    def _pump(self, *ends):
        return self.cut() if self.down else super()._pump(*ends)


def test_an_outage_is_the_links_fault_but_an_agents_word_for_one_is_not(experiment, tmp_path):
    (tmp_path / "player.py").write_text(
        "import os, time, harness_rpc\n"
        "def play(env):\n"
        "    open(os.environ['HARNESS_OUTPUT'] + '/playing', 'w').close()\n"
        "    time.sleep(2 if os.path.exists('outage') else 0.4)\n"
        "    raise harness_rpc.Unreachable('the link is down')\n"
    )
    with serving() as (_, line), FailingRelay(str(Target.parse(line))) as relay:
        name = experiment(relay.address)
        assert runner.run(name, seeds=[0]).runs[0].total.agent_errors == 1
        (tmp_path / "outage").touch()
        with ThreadPoolExecutor() as pool:
            run = pool.submit(runner.run, name, seeds=[0], output="out")
            eventually(lambda: list(tmp_path.glob("out/.output-0/playing")))
            relay.down = True
            relay.cut()
            eventually(lambda: not (tmp_path / "out/.output-0").exists())
            relay.down = False  # as the agent ends
        [fault] = run.result().runs[0].faults
    assert fault.status == "worker_error" and "the link was down" in fault.error


def test_endpoints_that_serve_different_things_are_refused(experiment, tmp_path):
    (tmp_path / "small.toml").write_text("size = [32, 32]")
    with (
        serving() as (_, first),
        serving("--options", tmp_path / "small.toml") as (_, second),
        pytest.raises(ConfigError, match=r"differs from .* screen"),
    ):
        runner.run(experiment(first, second))


@pytest.mark.parametrize(
    ("endpoints", "cause"),
    [((), "is empty"), (("gpu:1", "GPU:1"), "twice"), (("gpu",), "must look like")],
)
def test_a_wrong_list_of_endpoints_names_its_file(experiment, endpoints, cause):
    with pytest.raises(ConfigError, match=f"trial.toml.*{cause}"):
        runner.run(experiment(*endpoints))


@pytest.mark.filterwarnings("ignore:the episode's record did not come back")
def test_a_remote_worker_that_dies_leaves_what_it_had_recorded(tmp_path):
    file = tmp_path / "episode.mcap"

    def steps():
        return file.stat().st_size > 20_000 and len(harness_rpc.open_record(file).steps)

    with serving() as (process, line), harness_rpc.connect(line, TOKEN, transport="grpc") as worker:
        worker.reset(record=file).ticks([{"keys": ["w"]}] * 30)
        eventually(lambda: steps() == 30)
        process.kill()
    assert steps() == 30 and harness_rpc.open_record(file).outcome is None
    eventually(lambda: all(each.name != "harness-record" for each in threading.enumerate()))
