"""Frames captured once from real programs, for every contender to replay."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

CACHE = Path(__file__).parents[2] / "build" / "scenes"

DESCRIPTIONS = {
    "none": "no picture",
    "tiny": "Doom, shrunk to 84×84",
    "robot": "a Franka arm moving in a MuJoCo kitchen, fixed camera, 640×480",
    "doom": "Doom while the player turns, 1280×720",
    "web": "an article with photos and a fixed header, scrolling in Chromium, 1280×720",
    "desktop": "typing into an editor beside a browser, 1920×1080",
    "noise": "a slow pan over a photo, with new sensor noise in each frame, 1280×720",
    "4k": "the scrolling article at three device pixels to the pixel, 3840×2160",
}
NAMES = tuple(DESCRIPTIONS)
REAL = ("robot", "doom", "web", "desktop")


@cache
def load(name: str) -> list[np.ndarray]:
    """One loop of read-only RGB frames: forth, then back, so that repeating it never jumps.

    The scene `none` has no frames. Processes that load one scene share its memory.
    """
    if name not in NAMES:
        raise ValueError(f"no scene is called {name!r}; there are {', '.join(NAMES)}")
    if name == "none":
        return []
    path = CACHE / f"{name}.npy"
    if not path.exists():
        # In a process of its own, so that no renderer's threads stay to disturb a timing.
        command = [sys.executable, "-m", "benchmarks.scenes.capture", name]
        subprocess.run(command, cwd=CACHE.parents[1], check=True)
    clip = np.asarray(np.load(path, mmap_mode="r"))
    clip.reshape(-1)[::4096].sum()  # Takes the page faults now, not while the clock runs.
    frames = list(clip)
    return frames + frames[-2:0:-1]
