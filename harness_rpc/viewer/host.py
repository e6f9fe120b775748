"""The worker and the agent that `harness watch BENCH` runs, started as a run would start them."""

import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from harness_rpc import packages
from harness_rpc.client import Env, Worker
from harness_rpc.episodes.session import EpisodeSession
from harness_rpc.errors import ConfigError, HarnessError
from harness_rpc.isolation.waiting import Stopped
from harness_rpc.runner.agents import isolation
from harness_rpc.runner.agents.choosing import make_agent
from harness_rpc.runner.agents.host import NOTES_VARIABLE, OUTPUT_VARIABLE
from harness_rpc.runner.planning.plan import make_plan
from harness_rpc.runner.playing.sessions import session_config


class Host:
    """A worker and an agent that the viewer owns, so that its page can start episodes."""

    def __init__(self, experiment: packages.Experiment, task: str | None) -> None:
        name = experiment.name
        if experiment.world:
            raise ConfigError(f"{name} runs a world; follow its run with `harness view`")
        if experiment.endpoint or not experiment.bench:
            raise ConfigError(f"{name} starts no worker of its own; watch the worker's address")
        bench = packages.ensure_bench(experiment)
        self.agent = experiment.agent or bench.reference_agent
        experiment = msgspec.structs.replace(experiment, agent=self.agent or "idle")
        self._plan = plan = make_plan(experiment, bench, slots=1)
        self.tasks = list(plan.settings.tasks)
        self.first_task = self.tasks[0] if task is None else task
        self.first_seed = experiment.seeds[0]
        self._scratch = tempfile.TemporaryDirectory(prefix="harness-watch-")
        self._folder = Path(self._scratch.name)
        self.session = EpisodeSession(session_config(plan, 0, self._folder))
        self._stop = threading.Event()
        self._playing: threading.Thread | None = None
        self._agent = make_agent(plan, 0, self._stop, isolation.confinement(plan, self._folder))

    def check_agent(self) -> None:
        self._agent.check()

    def worker_for(self, task: str) -> Worker:
        """Stops the agent, and returns the worker that will play `task` next."""
        self._plan.defined.check([task], self._plan.bench)
        self.stop_agent()
        return self.session.workers.get(task)

    def let_agent_play(self, env: Env, done: Callable[[str | None], None]) -> None:
        """Runs the agent in a thread. Unless it is stopped, `done` gets its error or None."""
        folders = {
            name: tempfile.mkdtemp(dir=self._folder) for name in (NOTES_VARIABLE, OUTPUT_VARIABLE)
        }

        def play() -> None:
            with suppress(Stopped):
                try:
                    end = self._agent.play(env.attachment() | folders, sys.stderr.buffer, None)
                except HarnessError as error:
                    done(str(error))
                else:
                    done(end.error)

        self._playing = threading.Thread(target=play, daemon=True)
        self._playing.start()

    def stop_agent(self) -> None:
        playing, self._playing = self._playing, None
        if playing:
            self._stop.set()
            playing.join()
            self._stop.clear()

    def close(self) -> None:
        with self._scratch, closing(self.session), closing(self._agent):
            self.stop_agent()
