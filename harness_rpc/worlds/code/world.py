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

from harness_rpc.errors import ConfigError
from harness_rpc.isolation import processes
from harness_rpc.trees import remove_large_tree, remove_tree
from harness_rpc.worlds.agents import run_agent
from harness_rpc.worlds.code import changes
from harness_rpc.worlds.code.commands import never_started
from harness_rpc.worlds.code.config import CodeConfig
from harness_rpc.worlds.code.repository import Repository
from harness_rpc.worlds.code.workspace import KeptWorkspace
from harness_rpc.worlds.errors import AgentFailed, WorldError
from harness_rpc.worlds.isolation import Job
from harness_rpc.worlds.journal import current_journal, span
from harness_rpc.worlds.programs import in_thread
from harness_rpc.worlds.world import BaseWorld, Observation, StepResult

PATCH = "patch.diff"
_GIT_SECRETS = ("git_token", "git_ssh_key")
_MOST_NAMES = 200

T = TypeVar("T")


class CodeWorld(BaseWorld[CodeConfig]):
    name = "code"
    description = "Clone a git repository, run a coder on it, keep its patch and test that"

    workspace: Path

    async def reset(self) -> Observation:
        config, journal = self.config, current_journal.get()
        assert journal, "a world is started by `run`"
        self._journal, self._kept = journal, None
        self._scratch = Path(tempfile.mkdtemp(prefix="harness-code-")).resolve()
        self._copy, self._index = self._scratch / "tested", self._scratch / "index"
        self._repository = Repository(self._scratch / "repository")
        self.workspace = config.workspace_dir or self._scratch / "workspace"
        if self.output_dir.is_relative_to(self.workspace):
            raise ConfigError(f"workspace_dir {self.workspace} would hold the run's results")
        journal.private += [self._repository.folder, self._copy]
        journal.private += [config.hidden_tests] if config.hidden_tests else []
        if (source := unquote(config.repository_url.removeprefix("file://"))).startswith("/"):
            journal.private.append(Path(source).resolve())
        if config.workspace_dir:
            self._kept = KeptWorkspace(config.workspace_dir)
        await self._with_git(self._prepare)
        self.logger.info("cloned %s at %s", config.repository_url, self._repository.base)
        return Observation({"workspace": str(self.workspace), "commit": self._repository.base})

    async def step(self) -> StepResult:
        config, secrets = self.config, self.config.all_secrets
        given = {name: secrets[name] for name in secrets if name.lower() not in _GIT_SECRETS}
        try:
            await run_agent(config.coder, None, given, config.prompt, self.workspace)
        except (AgentFailed, asyncio.CancelledError):  # What it did until then is worth a look.
            with contextlib.suppress(AgentFailed):
                await self._with_git(self._keep_patch)
            raise
        commit, patch, changed = await self._with_git(self._keep_patch)
        info = {"commit": self._repository.base, "patch": PATCH, "changed": _names(changed)}
        if config.test_command:
            info |= await self._with_git(lambda: self._score(commit, changed))
        else:
            info["reason"] = "not scored: there is no test_command"
        self.logger.info("%s", info["reason"])
        return StepResult(Observation({"patch": patch}), done=True, info=info)

    async def close(self) -> None:
        await in_thread(lambda _: self._clean_up())

    async def _with_git(self, work: Callable[[], T]) -> T:
        def stoppable(stop: threading.Event) -> T:
            self._repository.stop = stop
            return work()

        return await in_thread(stoppable)

    def _prepare(self) -> None:
        repository = self._repository
        with span("clone", url=self.config.repository_url, checkout=self.config.checkout):
            repository.clone(self.config)
        with span("checkout", commit=repository.base), ThreadPoolExecutor(1) as aside:
            self.workspace.mkdir(exist_ok=True)
            clone = self.workspace / ".git"
            history = aside.submit(repository.make_clone, clone, self.config.checkout)
            repository.check_out(repository.start, self.workspace, self._index)
            history.result()
            repository.copy_index(self._index, clone)
            self._baseline = changes.Baseline(self.workspace)
        patterns, files = self.config.protected_patterns(), self._baseline.files
        if self.config.protected and not changes.protected_among(repository, files, patterns):
            self.logger.warning("no file of the repository matches protected = %s", patterns)

    def _keep_patch(self) -> tuple[str, str, list[changes.Change]]:
        repository, mask = self._repository, self._journal.mask
        with span("patch") as noted:
            commit = self._baseline.commit(repository, mask)
            changed = changes.list_changes(repository, commit)
            diff = repository.git("diff-tree", "-p", "--binary", repository.start, commit)
            (self.output_dir / PATCH).write_bytes(patch := mask.bytes(diff))
            noted.update(files=len(changed), bytes=len(patch))
        self.logger.info("the patch changes %d file(s)", len(changed))
        return commit, patch.decode(errors="replace"), changed

    def _score(self, commit: str, changed: list[changes.Change]) -> dict[str, Any]:
        config, repository = self.config, self._repository
        with span("tests", command=config.test_command) as noted:
            paths = [change.path for change in changed]
            protected = changes.protected_among(repository, paths, config.protected_patterns())
            if config.protected is None:
                protected.update(changes.changes_to_test_settings(repository, commit, paths))
            restored = [change for change in changed if change.path in protected]
            tested = changes.commit_for_tests(repository, commit, restored, config.hidden_tests)
            try:
                self._make_clean_copy(tested, salvage=not self._kept)
            except WorldError as error:
                raise AgentFailed(f"the patch can't be applied: {error}") from None
            job = self._tests(self.output_dir / "tests")
            status = noted["status"] = job.run(repository.stop)
            if never_started(config.test_command or (), status, job.last_words):
                self._blame_the_command()
        if status is None:
            reason = f"the tests ran past {config.test_timeout_seconds:g} s"
        else:
            reason = f"the tests {processes.describe_exit(status) if status else 'passed'}"
        if restored:
            reason += f", with {len(restored)} protected file(s) restored"
        score = {"success": status == 0, "reward": float(status == 0), "reason": reason}
        return score | {"test_status": status, "restored": _names(restored)}

    def _make_clean_copy(self, commit: str, salvage: bool = False) -> None:
        index = self._scratch / "tested.index"
        index.unlink(missing_ok=True)
        self._copy.mkdir()
        if salvage:
            self._baseline.move_untouched(self._copy)
            shutil.copy(self._index, index)
            # Git would read each file again that is as young as its index.
            os.utime(index, (later := time.time() + 2, later))
        self._repository.check_out(commit, self._copy, index)

    def _tests(self, logs: Path) -> Job:
        config = self.config
        program = config.coder.model_copy(
            update={
                "image": config.test_image or config.coder.image,
                "command": config.test_command,
                "config": {},
                "timeout_seconds": config.test_timeout_seconds,
            }
        )
        return Job(program, self._copy, logs, self._journal.mask, private=self._journal.private)

    def _blame_the_command(self) -> None:
        """A test program that is missing is no failure of the agent's, unless its patch did it."""
        remove_tree(self._copy)
        repository, job = self._repository, self._tests(self._scratch / "unpatched")
        self._make_clean_copy(
            changes.commit_for_tests(repository, repository.start, (), self.config.hidden_tests)
        )
        status = job.run(repository.stop)
        if never_started(self.config.test_command or (), status, job.last_words):
            raise WorldError(f"test_command can't run, with the patch or without: {job.last_words}")

    def _clean_up(self) -> None:
        self._repository.stop = threading.Event()
        try:
            if self._kept:
                self._hand_back(self._kept)
        finally:
            remove_large_tree(self._copy if self._copy.exists() else self._scratch / "workspace")
            remove_tree(self._scratch)

    def _hand_back(self, kept: KeptWorkspace) -> None:
        """Leaves the agent's files, with a `.git` that it never touched."""
        try:
            kept.remove_repositories()
            if self._index.exists():
                self._repository.make_clone(kept.path / ".git", self.config.checkout)
                self._repository.copy_index(self._index, kept.path / ".git")
        finally:
            kept.release()


def _names(changed: list[changes.Change]) -> list[str]:
    return [change.path.decode(errors="replace") for change in changed[:_MOST_NAMES]]
