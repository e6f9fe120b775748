"""The code world's steps."""

import asyncio
import contextlib
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

from harness_rpc.episodes.threads import in_thread
from harness_rpc.errors import ConfigError
from harness_rpc.isolation import processes
from harness_rpc.trees import remove_large_tree, remove_tree
from harness_rpc.worlds.agents import run_agent
from harness_rpc.worlds.code import changes
from harness_rpc.worlds.code.commands import failed_to_start
from harness_rpc.worlds.code.config import CodeConfig
from harness_rpc.worlds.code.repository import Repository
from harness_rpc.worlds.code.workspace import KeptWorkspace
from harness_rpc.worlds.context import current_context, span
from harness_rpc.worlds.errors import AgentFailed, WorldError
from harness_rpc.worlds.job import Job
from harness_rpc.worlds.world import BaseWorld, Observation, StepResult

PATCH = "patch.diff"
_GIT_SECRETS = ("git_token", "git_ssh_key")
_MAX_LISTED_FILES = 200

T = TypeVar("T")


class CodeWorld(BaseWorld[CodeConfig]):
    """The built-in world `code`. `reset` clones; its one step runs the coder and the tests."""

    name = "code"
    description = "Clone a git repository, run a coder on it, keep its patch and test that"

    workspace: Path

    async def reset(self) -> Observation:
        config, context = self.config, current_context.get()
        assert context, "a world is started by `run`"
        self._context, self._kept = context, None
        self._scratch = Path(tempfile.mkdtemp(prefix="harness-code-")).resolve()
        self._test_dir, self._index = self._scratch / "tested", self._scratch / "index"
        self._repository = Repository(self._scratch / "repository")
        self.workspace = config.workspace_dir or self._scratch / "workspace"
        if self.output_dir.is_relative_to(self.workspace):
            raise ConfigError(f"workspace_dir {self.workspace} would hold the run's results")
        context.private += [self._repository.folder, self._test_dir]
        context.private += [config.hidden_tests] if config.hidden_tests else []
        if (source := unquote(config.repository_url.removeprefix("file://"))).startswith("/"):
            context.private.append(Path(source).resolve())
        if config.workspace_dir:
            self._kept = KeptWorkspace(config.workspace_dir)
        await self._in_thread(self._prepare)
        self.logger.info("cloned %s at %s", config.repository_url, self._repository.base)
        return Observation({"workspace": str(self.workspace), "commit": self._repository.base})

    async def step(self) -> StepResult:
        config, secrets = self.config, self.config.all_secrets
        given = {name: secrets[name] for name in secrets if name.lower() not in _GIT_SECRETS}
        try:
            await run_agent(config.coder, None, given, config.prompt, self.workspace)
        except (AgentFailed, asyncio.CancelledError):  # Save the partial patch too.
            with contextlib.suppress(AgentFailed):
                await self._in_thread(self._save_patch)
            raise
        commit, patch, changed = await self._in_thread(self._save_patch)
        info = {"commit": self._repository.base, "patch": PATCH, "changed": _names(changed)}
        if config.test_command:
            info |= await self._in_thread(lambda: self._score(commit, changed))
        else:
            info["reason"] = "not scored: there is no test_command"
        self.logger.info("%s", info["reason"])
        return StepResult(Observation({"patch": patch}), done=True, info=info)

    async def close(self) -> None:
        await in_thread(lambda _: self._clean_up())

    async def _in_thread(self, work: Callable[[], T]) -> T:
        """Runs blocking work, whose git commands are killed if the world is cancelled."""

        return await in_thread(lambda _: work(), self._repository.stop)

    def _prepare(self) -> None:
        repository = self._repository
        with span("clone", url=self.config.repository_url, checkout=self.config.checkout):
            repository.clone(self.config)
        with span("checkout", commit=repository.base), ThreadPoolExecutor(1) as pool:
            self.workspace.mkdir(exist_ok=True)
            clone = self.workspace / ".git"
            history = pool.submit(repository.make_clone, clone, self.config.checkout)
            repository.check_out(repository.start, self.workspace, self._index)
            history.result()
            repository.copy_index(self._index, clone)
            self._snapshot = changes.WorkspaceSnapshot(self.workspace)
        patterns, files = self.config.protected_patterns(), self._snapshot.files
        if self.config.protected and not changes.protected_among(repository, files, patterns):
            self.logger.warning("no file of the repository matches protected = %s", patterns)

    def _save_patch(self) -> tuple[str, str, list[changes.FileChange]]:
        repository, mask = self._repository, self._context.mask
        with span("patch") as attributes:
            commit = self._snapshot.commit(repository, mask)
            changed = changes.list_changes(repository, commit)
            diff = repository.git("diff-tree", "-p", "--binary", repository.start, commit)
            (self.output_dir / PATCH).write_bytes(patch := mask.bytes(diff))
            attributes.update(files=len(changed), bytes=len(patch))
        self.logger.info("the patch changes %d file(s)", len(changed))
        return commit, patch.decode(errors="replace"), changed

    def _score(self, commit: str, changed: list[changes.FileChange]) -> dict[str, Any]:
        config, repository = self.config, self._repository
        with span("tests", command=config.test_command) as attributes:
            paths = [change.path for change in changed]
            protected = changes.protected_among(repository, paths, config.protected_patterns())
            if config.protected is None:
                protected.update(changes.changes_to_test_settings(repository, commit, paths))
            restored = [change for change in changed if change.path in protected]
            tested = changes.commit_for_tests(repository, commit, restored, config.hidden_tests)
            try:
                self._check_out_for_tests(tested, reuse_untouched=not self._kept)
            except WorldError as error:
                raise AgentFailed(f"the patch can't be applied: {error}") from None
            job = self._test_job(self.output_dir / "tests")
            status = attributes["status"] = job.run(repository.stop)
            if failed_to_start(config.test_command or (), status, job.last_line):
                self._check_test_command()
        if status is None:
            reason = f"the tests ran past {config.test_timeout_seconds:g} s"
        else:
            reason = f"the tests {processes.describe_exit(status) if status else 'passed'}"
        if restored:
            reason += f", with {len(restored)} protected file(s) restored"
        score = {"success": status == 0, "reward": float(status == 0), "reason": reason}
        return score | {"test_status": status, "restored": _names(restored)}

    def _check_out_for_tests(self, commit: str, reuse_untouched: bool = False) -> None:
        index = self._scratch / "tested.index"
        index.unlink(missing_ok=True)
        self._test_dir.mkdir()
        if reuse_untouched:
            self._snapshot.move_untouched(self._test_dir)
            shutil.copy(self._index, index)
            # Git rereads each file that is not older than the index, so date the index ahead.
            os.utime(index, (later := time.time() + 2, later))
        self._repository.check_out(commit, self._test_dir, index)

    def _test_job(self, logs: Path) -> Job:
        config = self.config
        program = config.coder.model_copy(
            update={
                "image": config.test_image or config.coder.image,
                "command": config.test_command,
                "config": {},
                "timeout_seconds": config.test_timeout_seconds,
            }
        )
        return Job(program, self._test_dir, logs, self._context.mask, private=self._context.private)

    def _check_test_command(self) -> None:
        """Raises WorldError if the tests can't start without the patch either."""
        remove_tree(self._test_dir)
        repository, job = self._repository, self._test_job(self._scratch / "unpatched")
        self._check_out_for_tests(
            changes.commit_for_tests(repository, repository.start, (), self.config.hidden_tests)
        )
        status = job.run(repository.stop)
        if failed_to_start(self.config.test_command or (), status, job.last_line):
            raise WorldError(f"test_command can't run, with the patch or without: {job.last_line}")

    def _clean_up(self) -> None:
        self._repository.stop = threading.Event()
        with contextlib.ExitStack() as afterwards:
            afterwards.callback(remove_tree, self._scratch)
            largest = self._test_dir if self._test_dir.exists() else self._scratch / "workspace"
            afterwards.callback(remove_large_tree, largest)
            if kept := self._kept:  # The agent's files stay, with a `.git` that it never touched.
                afterwards.callback(kept.release)
                kept.remove_repositories()
                if self._index.exists():
                    self._repository.make_clone(kept.path / ".git", self.config.checkout)
                    self._repository.copy_index(self._index, kept.path / ".git")


def _names(changed: list[changes.FileChange]) -> list[str]:
    return [change.path.decode(errors="replace") for change in changed[:_MAX_LISTED_FILES]]
