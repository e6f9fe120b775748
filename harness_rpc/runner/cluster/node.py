"""One slot on a node, as a Ray actor. It plays as a local slot does, into a folder of its own."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import ray

from harness_rpc import __version__, packages
from harness_rpc.errors import ConfigError
from harness_rpc.runner.agents import isolation
from harness_rpc.runner.cluster import pieces
from harness_rpc.runner.cluster.cargo import Cargo, node_folder
from harness_rpc.runner.cluster.pieces import Batch, Piece
from harness_rpc.runner.playing.episode import Slot
from harness_rpc.runner.playing.notes import MAX_BYTES, Notes
from harness_rpc.runner.playing.provenance import describe_start
from harness_rpc.runner.results.folder import open_folder
from harness_rpc.runner.results.layout import AGENT_FILES, AGENT_LOG, NOTES
from harness_rpc.runner.results.manifest import Manifest, StartInfo
from harness_rpc.runner.results.summary import EpisodeId, Summary
from harness_rpc.trees import remove_tree

_NO_TOKEN = "The cluster takes no token, so the agent can run code on it outside its sandbox."


class NodeSlot:
    def prepare(
        self,
        version: str,
        number: int,
        manifest: Manifest,
        cargo: Cargo,
        files: "list[ray.ObjectRef[Batch]]",
        notes: "list[ray.ObjectRef[Batch]]",
    ) -> list[str]:
        """Gives the ways in which this node has to trust the agent."""
        if version != __version__:
            raise ConfigError(f"a node has harness-rpc {__version__}, and this run {version}")
        gpus = tuple(int(each) for each in ray.get_gpu_ids() if str(each).isdecimal())
        plan, needed = cargo.move_in(cargo.unload(lambda: map(_get, files)), gpus)
        assert plan.bench
        packages.prepare_environment(plan.bench)
        self._plan, self._folder = plan, open_folder(manifest, _new_folder(), False)
        for batch in notes:
            pieces.write(_get(batch), self._folder.path)
        rays_own = _withhold_ray()
        if secrets := isolation.secrets(plan, self._folder.path):
            # This node may be the driver's machine, or share its disk.
            theirs = cargo.secrets
            secrets = secrets._replace(
                packages=[*secrets.packages, *needed, *filter(os.path.exists, theirs.packages)],
                hidden=[*secrets.hidden, *filter(os.path.exists, theirs.hidden), *rays_own],
            )
        kept = Notes(self._folder.path / NOTES)
        self._slot = Slot(plan, number, self._folder, kept, secrets, threading.Event())
        self._slot.agent.check()
        is_open = os.environ.get("RAY_AUTH_MODE", "token").lower() != "token"
        return [*isolation.gaps(plan), *[_NO_TOKEN] * is_open]

    def describe(self) -> StartInfo:
        return describe_start(self._plan)

    def play(self, episode: EpisodeId, practice: bool) -> tuple[Summary, Batch, bool]:
        """With the first of the episode's files, and whether `more` has others."""
        summary = self._slot.play(episode, practice)
        self._sending = pieces.batches(_taken_from(self._folder.file(episode, AGENT_LOG).parent))
        return summary, *self.more()

    def notes(self) -> tuple[Batch, bool]:
        self._sending = pieces.batches(notes_in(self._folder.path))
        return self.more()

    def more(self) -> tuple[Batch, bool]:
        return next(self._sending)

    def close(self) -> None:
        self._slot.close()
        remove_tree(self._folder.path)


def notes_in(run: Path) -> Iterator[Piece]:
    return pieces.pieces_under(run / NOTES, 2 * MAX_BYTES, [])


def _withhold_ray() -> list[str]:
    """Takes Ray's token out of the variables, and gives the paths of its token and its sockets.

    An agent keeps its network, so that token is all that keeps it out of the cluster.
    """
    os.environ.pop("RAY_AUTH_TOKEN", None)
    paths = [os.environ.pop("RAY_AUTH_TOKEN_PATH", None), Path.home() / ".ray"]
    here = ray.get_runtime_context().get_node_id()
    sockets = [node["RayletSocketName"] for node in ray.nodes() if node["NodeID"] == here]
    paths += [Path(each).parent for each in sockets]
    return [str(Path(path).absolute()) for path in paths if path]


def _get(batch: "ray.ObjectRef[Batch]") -> Batch:
    return ray.get(batch)


def _taken_from(folder: Path) -> Iterator[Piece]:
    left_out: list[str] = []
    for file in sorted(folder.iterdir()):
        if file.name != AGENT_FILES:
            yield from pieces.pieces_of(file, file.name)
    yield from pieces.pieces_under(folder / AGENT_FILES, MAX_BYTES, left_out)
    if left_out:
        line = (
            f"\n[{len(left_out)} of the agent's files did not come back, first {left_out[0]!a}: "
            f"they may hold {MAX_BYTES >> 30} GiB, 64 folders deep, and must be readable]\n"
        )
        yield Piece(AGENT_LOG, 0o100644, line.encode())
    remove_tree(folder)


def _new_folder() -> Path:
    """Clears away the folders of slots that were killed."""
    (slots := node_folder() / "slots").mkdir(parents=True, exist_ok=True)
    # Machines or containers may share a home, and one can't see another's processes.
    boot = Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
    machine = f"{boot}.{Path('/proc/self/ns/pid').stat().st_ino}"
    for old in slots.glob(f"{machine}-*"):
        if not Path("/proc", old.name.split("-")[1]).exists():
            with contextlib.suppress(OSError):  # another slot is at it
                remove_tree(old)
    return Path(tempfile.mkdtemp(prefix=f"{machine}-{os.getpid()}-", dir=slots))
