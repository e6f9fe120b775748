"""Typing into an editor on a virtual 1080p desktop, one character to a frame."""

import contextlib
import os
import subprocess
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import ImageGrab

from benchmarks.scenes import article, takes


@contextlib.contextmanager
def _running(*command: str, **options: object) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def typing() -> Iterator[np.ndarray]:
    take = takes.current()
    with contextlib.ExitStack() as stack:
        xvfb = "Xvfb", "-displayfd", "1", "-screen", "0", "1920x1080x24", "-nolisten", "tcp"
        server = stack.enter_context(_running(*xvfb, stdout=subprocess.PIPE))
        display = ":" + server.stdout.readline().strip()
        env = {"PATH": os.environ["PATH"], "HOME": str(Path.cwd()), "DISPLAY": display}

        def xdotool(*arguments: str) -> None:
            subprocess.run(["xdotool", *arguments], env=env, check=True, timeout=60)

        def place(program: str, *, x: int, y: int, width: int, height: int) -> None:
            steps = f"windowsize {width} {height} windowmove {x} {y} windowactivate --sync"
            xdotool("search", "--sync", "--onlyvisible", "--class", program, *steps.split())

        stack.enter_context(_running("openbox", env=env))
        launch = {"headless": False, "env": env}
        page = stack.enter_context(article.opened(launch, no_viewport=True))
        page.evaluate("top => scrollTo(0, top)", take.article_start)
        place("chromium", x=0, y=0, width=1060, height=1080)
        stack.enter_context(_running("xterm", "-e", "ls -l /usr/share; exec cat", env=env))
        place("xterm", x=1060, y=740, width=858, height=315)
        notes = Path("notes.txt")
        notes.write_text(
            textwrap.fill(" ".join(article.paragraphs(take.notes_topic)[:7]), 90), encoding="utf-8"
        )
        stack.enter_context(_running("mousepad", str(notes), env=env))
        place("mousepad", x=1060, y=0, width=858, height=715)
        xdotool("sleep", "1", "key", "ctrl+End", "Return", "sleep", "2")
        for character in take.sentence:
            xdotool("type", character)
            time.sleep(0.15)
            yield np.asarray(ImageGrab.grab(xdisplay=display).convert("RGB"))
