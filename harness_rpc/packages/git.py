"""Checks out one commit of a git repository."""

import os
import subprocess
from pathlib import Path
from urllib.parse import unquote

from harness_rpc.errors import ConfigError, MissingDependency
from harness_rpc.isolation import processes
from harness_rpc.packages.credentials import one_line, redact, split_address, without_login

UNENCRYPTED = ("http", "git")
_TIMEOUT_SECONDS = 1800
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
_CREDENTIAL_HELPER = (
    """!f() { printf 'username=%s\\npassword=%s\\n' "$HARNESS_GIT_USER" "$HARNESS_GIT_KEY"; }; f"""
)


def outer_environment() -> dict[str, str]:
    """The environment for running git: no prompts, and no variable that names a repository."""
    env = {key: value for key, value in os.environ.items() if key not in _REPOSITORY_VARIABLES}
    return env | {"GIT_TERMINAL_PROMPT": "0"}


def login(url: str, user: str, password: str) -> tuple[list[str], dict[str, str]]:
    """Options and variables that give a login to the host of `url` alone.

    It reaches neither a command line, nor .git/config, nor the user's keychain.
    """
    parts = split_address(url)
    scoped = f"credential.{parts.scheme}://{parts.netloc}.helper={_CREDENTIAL_HELPER}"
    variables = {"HARNESS_GIT_USER": user, "HARNESS_GIT_KEY": password}
    return ["-c", "credential.helper=", "-c", scoped], variables


def checkout(url: str, ref: str | None, target: Path) -> str:
    """Put a branch, tag or commit (default: the repository's HEAD) in `target`; give its hash."""
    label = redact(url)
    env = outer_environment()
    options = ["-c", "core.autocrlf=false"]
    for scheme in UNENCRYPTED:  # Neither a redirect nor a submodule may lead there.
        if not url.startswith(f"{scheme}://"):
            options += ["-c", f"protocol.{scheme}.allow=never"]
    if url.lower().startswith(("http://", "https://")):
        parts = split_address(url)
        if parts.username is not None:
            url = without_login(parts).geturl()
            more, secret = login(url, unquote(parts.username), unquote(parts.password or ""))
            options, env = options + more, env | secret
    else:
        url = label

    def git(*arguments: str, check: bool = True) -> str:
        try:
            done = processes.run(
                ["git", *options, *arguments],
                cwd=target,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
            )
        except FileNotFoundError:
            raise MissingDependency(f"{label} needs git: sudo apt-get install git") from None
        except subprocess.TimeoutExpired:
            raise ConfigError(f"can't fetch {label}: git took over {_TIMEOUT_SECONDS} s") from None
        if check and done.returncode:
            raise ConfigError(f"can't fetch {label}: {one_line(done.stderr)}")
        return str(done.stdout).strip()

    target.mkdir()
    git("clone", "--quiet", "--no-checkout", "--filter=blob:none", "--", url, ".")
    for name in [ref, f"origin/{ref}"] if ref else ["HEAD"]:
        verify = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")
        if commit := git(*verify, check=False):
            git("checkout", "--quiet", "--detach", commit)
            if (target / ".gitmodules").exists():
                git("submodule", "--quiet", "update", "--init", "--recursive")
            return commit
    if ref:
        raise ConfigError(f"{label} has no branch, tag or commit {ref!r}")
    raise ConfigError(f"{label} has no default branch; name one, as in {label}@main")
