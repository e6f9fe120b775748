import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

from harness_rpc.worlds import registry
from tests.worlds import rig

# No network is set up on the host, and the limits suit a small virtual machine.
CONTAINERS_CONF = """
[containers]
netns = "none"
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
lock_type = "file"
events_logger = "none"
tmp_dir = "{0}/state"
"""
STORAGE_CONF = """
[storage]
driver = "vfs"
graphroot = "{0}/images"
rootless_storage_path = "{0}/images"
runroot = "{0}/run"
"""


@pytest.fixture(autouse=True)
def own_machine(tmp_path, monkeypatch):
    """Each test has its own folders and git settings, and no Docker engine."""
    for name in ("work", "scratch"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(registry, "_registered", {})
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("DOCKER_CONTEXT", "CONTAINER_HOST", "HARNESS_CONTAINER_ENGINE", "SSH_AUTH_SOCK"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def repository(tmp_path):
    rig.git(tmp_path, "init", "--initial-branch=main", "origin")
    rig.commit(tmp_path / "origin", rig.FILES)
    return tmp_path / "origin"


@pytest.fixture(scope="session")
def image_store():
    folder = Path(tempfile.mkdtemp(prefix="podman-", dir="/tmp"))  # Podman wants short paths.
    files = {"containers.conf": CONTAINERS_CONF, "storage.conf": STORAGE_CONF}
    rig.write(folder, {name: text.format(folder) for name, text in files.items()})
    env = {
        "CONTAINERS_CONF": str(folder / "containers.conf"),
        "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
    }
    # As its entry point, the image runs its instruction.
    root = rig.write(
        folder / "root", {"bin/agent": '#!/bin/sh -e\ntest "$1" = --instruction\neval "$2"'}
    )
    (root / "bin/agent").chmod(0o755)
    shutil.copy("/bin/busybox", root / "bin")
    for name in ("sh", "cat", "sleep", "setsid", "ln", "env", "ls", "chmod"):
        (root / "bin" / name).symlink_to("busybox")
    with tarfile.open(folder / "root.tar", "w") as archive:
        archive.add(root, ".")
    change = ["--change", 'ENTRYPOINT ["/bin/agent"]', "--change", "ENV PATH=/bin"]
    command = ["podman", "import", *change, folder / "root.tar", "localhost/agent"]
    subprocess.run(command, env=os.environ | env, check=True)
    yield env
    subprocess.run(["podman", "rm", "--all", "--force"], env=os.environ | env)
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def image(image_store, monkeypatch):
    for name, value in image_store.items():
        monkeypatch.setenv(name, value)
    yield "localhost/agent"
    rig.until(lambda: not subprocess.check_output(["podman", "ps", "--all", "--quiet"]))
