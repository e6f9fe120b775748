"""The worker to be timed, and what may be done to it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import cycle, repeat
from pathlib import Path

from msgspec.structs import replace

from harness_rpc import packages
from harness_rpc.client import Env, Worker, connect
from harness_rpc.episodes.session import EpisodeSession
from harness_rpc.errors import ConfigError, WorkerError, WrongEpisode
from harness_rpc.kinds import KINDS
from harness_rpc.runner.planning.plan import choose_experiment, make_plan
from harness_rpc.runner.playing.sessions import session_config

# With `move`, the probes start over after this many. Few episodes last so long.
_PROBES = 10_000
_CALL_SECONDS = 300


class Subject:
    """A worker with a handle for each transport that reaches it, and the commands to send.

    Attributes:
        read_only: Whether the episode is someone else's, which gets no command and no reset.
        command_seconds: The least time between two commands.
    """

    def __init__(self, workers: list[Worker], reset: Callable[[], Env] | None, move: bool) -> None:
        self.workers = {worker.transport: worker for worker in workers}
        self.profile = workers[0].profile()
        self.read_only = reset is None
        self._kind, self._reset, self._move = KINDS[self.profile["kind"]], reset, move
        # A real arm would shake if its targets came faster than its control rate.
        paced = move and self._kind.joint_targets
        self.command_seconds = 1 / self.profile["control_hz"] if paced else 0.0
        self.commands: Iterator[object] = repeat(None)
        self.envs: dict[str, Env] = {}
        self.next_episode()

    def next_episode(self) -> None:
        """Starts an episode or, if `read_only`, joins the current one."""
        if self._reset:
            state = self._reset().state()
            if self._move:
                self.commands = cycle(self._kind.probe_commands(self.profile, state, _PROBES))
            else:
                self.commands = repeat(self._kind.idle_command(self.profile, state))
        try:
            self.envs = {name: worker.join() for name, worker in self.workers.items()}
        except WrongEpisode:
            raise ConfigError(
                "this worker has no episode to read; add --reset to let harness bench start one"
            ) from None
        running = not any(env.ended for env in self.envs.values())
        if self.read_only and running and self.profile.get("max_hz"):
            raise ConfigError(
                "an episode is running there in real time, and reading its images could make it "
                "miss periods; wait for its end, or add --reset to discard it"
            )


@contextmanager
def open_subject(source: str, task: str | None, reset: bool, move: bool) -> Iterator[Subject]:
    """Starts a bench's worker as a run would, or connects to the one at an address."""
    with ExitStack() as stack:

        def both_ways(address: str, token: str | None) -> list[Worker]:
            return [
                stack.enter_context(connect(address, token, transport=way, timeout=_CALL_SECONDS))
                for way in ("auto", "grpc")
            ]

        if ":" not in source or Path(source).exists():
            session, task, seed = _session_for(source, task)
            worker = stack.enter_context(closing(session)).workers.get(task)
            parameters = session.config.task_definition(task).parameters
            workers = both_ways(worker.address, worker.token)
            # Not `session.reset`, which may replace the worker for each episode.
            yield Subject(
                workers, lambda: workers[0].reset(task, seed, parameters=parameters), move
            )
        elif source.lower().startswith(("http://", "https://")):
            raise ConfigError("harness bench times gRPC and the lane; serve it without --http")
        elif reset:
            workers = both_ways(source, None)
            yield Subject(workers, lambda: workers[0].reset(task), move)
            with suppress(WorkerError):  # only ends the episode, which stops a real-time clock
                workers[0].outcome()
        elif task is not None or move:
            raise ConfigError("--task and --move need --reset: an address is never reset unasked")
        else:
            yield Subject(both_ways(source, None), None, move)


def _session_for(name: str, task: str | None) -> tuple[EpisodeSession, str, int]:
    """A session for a bench or an experiment, with its first task and seed."""
    experiment = choose_experiment(name, tasks=[task] if task else ())
    if experiment.world or experiment.endpoint or not experiment.bench:
        raise ConfigError(f"{experiment.name} starts no worker; name a bench or a worker's address")
    plan = make_plan(replace(experiment, agent="idle"), packages.ensure_bench(experiment), slots=1)
    return EpisodeSession(session_config(plan)), plan.settings.tasks[0], experiment.seeds[0]
