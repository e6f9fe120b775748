"""Frames captured once from real programs, for every contender to replay.

The suite `ticks` says what each scene shows.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.scenes import takes

CACHE = Path(__file__).parents[2] / "build" / "scenes"

TITLES = {
    "none": "no image",
    "tiny": "84×84",
    "robot": "480p robot",
    "doom": "720p Doom",
    "web": "720p web",
    "desktop": "1080p desktop",
    "noise": "720p noise",
}
NAMES = tuple(TITLES)
REAL = ("robot", "doom", "web", "desktop")


def file_of(name: str) -> Path:
    return CACHE / f"{takes.current().prefix}{name}.npy"


def load(name: str) -> list[np.ndarray]:
    """One loop of read-only RGB frames: forth, then back, so that repeating it never jumps.

    The scene `none` has no frames. Processes that load one scene share its memory.
    """
    if name not in NAMES:
        raise ValueError(f"no scene is called {name!r}; there are {', '.join(NAMES)}")
    if name == "none":
        return []
    path = file_of(name)
    if not path.exists():
        # In a process of its own, so that no renderer's threads stay to disturb a timing.
        command = [sys.executable, "-m", "benchmarks.scenes.capture", name]
        subprocess.run(command, cwd=CACHE.parents[1], check=True)
    clip = np.asarray(np.load(path, mmap_mode="r"))
    clip.reshape(-1)[::4096].sum()  # Takes the page faults now, not while the clock runs.
    frames = list(clip)
    return frames + frames[-2:0:-1]
