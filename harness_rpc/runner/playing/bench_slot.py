"""Plays a bench's episodes into a run's folder, with the agent in a process of its own."""

import errno
from contextlib import nullcontext, suppress
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from harness_rpc.episodes.session import EpisodeSession
from harness_rpc.episodes.summary import EpisodeId, Summary
from harness_rpc.errors import ConfigError, HarnessError, LimitExceeded, RecordError
from harness_rpc.isolation.processes import log_tail
from harness_rpc.runner.agents.host import NOTES_VARIABLE, OUTPUT_VARIABLE, PRACTICE_VARIABLE
from harness_rpc.runner.agents.models import TRANSCRIPT, Transcript
from harness_rpc.runner.agents.mounts import Confinement
from harness_rpc.runner.agents.starting import AgentEnd, AgentProcess
from harness_rpc.runner.planning.agent_forms import model_of
from harness_rpc.runner.planning.plan import RunPlan
from harness_rpc.runner.playing.endpoints import ConnectionMonitor
from harness_rpc.runner.playing.notes import NotesFolder
from harness_rpc.runner.playing.sessions import session_config
from harness_rpc.runner.results.folder import RunFolder, raise_if_disk_full
from harness_rpc.runner.results.layout import AGENT_FILES, AGENT_LOG, NOTES, WORKER_LOG
from harness_rpc.trees import remove_tree


class BenchSlot:
    """One of a run's slots: a worker and an agent that play episodes one after another."""

    def __init__(
        self,
        plan: RunPlan,
        number: int,
        folder: RunFolder,
        confinement: Confinement | None,
        stop: Event,
    ) -> None:
        self._plan, self._folder, self._notes = plan, folder, NotesFolder(folder.path / NOTES)
        self._max_seconds = plan.experiment.budget.max_wall_seconds
        # The agent's folders lie outside the episode's, whose name would give away the seed.
        self._notes_copy = folder.path.resolve() / f".notes-{number}"
        self._output = folder.path.resolve() / f".output-{number}"
        self._allowed = confinement.allowed() if confinement else None
        self._session = EpisodeSession(session_config(plan, number, folder.path), stop)
        self.agent = AgentProcess(plan, number, stop, confinement)

    def play(self, episode: EpisodeId, practice: bool = False) -> Summary:
        """A failure of the worker or the agent is in the summary. An exception ends the run."""
        try:
            return self._play(episode, practice)
        finally:
            remove_tree(self._output)
            remove_tree(self._notes_copy)

    def close(self) -> None:
        try:
            self.agent.close()
        finally:
            self._session.close()

    def _play(self, episode: EpisodeId, practice: bool) -> Summary:
        session, folder, transcript = self._session, self._folder.begin(episode), Transcript([])
        self._notes.copy_to(self._notes_copy)
        self.agent.start()  # it loads while the worker starts
        try:
            images = self._plan.experiment.record_images
            attachment = session.reset(*episode, folder=folder, record_images=images).attachment()
            monitor = ConnectionMonitor()
            with monitor.watching(attachment) if self._plan.endpoints else nullcontext():
                end = self._run_agent(attachment, episode, practice)
            if model_of(self._plan.settings.agent):
                transcript = Transcript.read(folder / AGENT_FILES)
            if end.status != "scored":
                monitor.check()
            if outage := transcript.outage(self._max_seconds if end.status == "timeout" else None):
                end = AgentEnd("provider_error", outage)
            summary = session.finish(end.status, end.error)
        except ConfigError:
            raise  # a mistake in a file, which every further episode would meet
        except RecordError as error:
            raise OSError(errno.EIO, str(error)) from error
        except HarnessError as error:
            summary = session.fail(error)
        self._folder.episode_folder(episode)  # an agent that is not isolated may have removed it
        with suppress(RecordError):  # the episode's folder has the same information
            attachments = {TRANSCRIPT: transcript.entries, "usage.json": transcript.usage}
            session.settle(summary, attachments)
        self._folder.clear_path(episode, WORKER_LOG).write_bytes(session.workers.take_log())
        if summary.status != "scored":
            raise_if_disk_full(folder)
        return replace(
            summary,
            isolation="bubblewrap" if self._allowed else "none",
            allowed=self._allowed,
            usage=transcript.usage,
            error=_error_with_log(summary, folder),
        )

    def _run_agent(
        self, attachment: dict[str, str], episode: EpisodeId, practice: bool
    ) -> AgentEnd:
        remove_tree(output := self._output)
        output.mkdir()
        variables = {
            NOTES_VARIABLE: str(self._notes_copy),
            OUTPUT_VARIABLE: str(output),
            PRACTICE_VARIABLE: "1" if practice else "",
        }
        with (self._folder.episode_folder(episode) / AGENT_LOG).open("xb") as log:
            end = self.agent.play(attachment | variables, log, self._max_seconds)
        with suppress(OSError):
            output.rmdir()  # if it is empty
        with suppress(FileNotFoundError):
            output.chmod(0o755)
            output.rename(self._folder.clear_path(episode, AGENT_FILES))
        if practice:
            try:
                self._notes.replace_with(self._notes_copy)
            except LimitExceeded as error:
                return AgentEnd("agent_error", str(error))
        return end


def _error_with_log(summary: Summary, folder: Path) -> str | None:
    """The summary's error, followed by the end of the log of the side that failed."""
    if summary.error is None:
        return None
    log = folder / (WORKER_LOG if summary.status == "worker_error" else AGENT_LOG)
    tail = log_tail(log) if log.is_file() else ""
    return summary.error if tail in summary.error else f"{summary.error}\n{tail}"
