"""A run's progress messages. All of it goes to standard error."""

import contextlib
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator

from harness_rpc.episodes.summary import UNJUDGED, Summary
from harness_rpc.runner.reports.formats import printable
from harness_rpc.wire.outcome import verdict_of


class ProgressReporter:
    """Receives a run's progress. This base class ignores it."""

    def message(self, text: str) -> None:
        pass

    @contextlib.contextmanager
    def playing(self, episodes: int) -> Iterator[None]:
        yield

    def finished(self, summary: Summary) -> None:
        """Called from each slot's thread."""


class ConsoleProgress(ProgressReporter):
    """A bar on a terminal. Elsewhere, plain lines: one for each fault, and at most one a second."""

    shows_bar = True

    def __init__(self) -> None:
        self._counts = Counter[str]()
        self._total, self._last_line = 0, 0.0
        self._update_bar: Callable[[str], None] | None = None
        self._lock = threading.Lock()

    def message(self, text: str) -> None:
        # A run must not be lost because the reader of its progress went away.
        with contextlib.suppress(OSError):
            print(printable(text), file=sys.stderr, flush=True)

    @contextlib.contextmanager
    def playing(self, episodes: int) -> Iterator[None]:
        self._total = episodes
        if not (self.shows_bar and sys.stderr.isatty()):
            yield
            return
        from rich import console, progress

        with progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.description}"),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True),
            transient=True,
        ) as bar:
            task = bar.add_task("", total=episodes)
            self._update_bar = lambda text: bar.update(task, advance=1, description=text)
            yield

    def finished(self, summary: Summary) -> None:
        verdict = verdict_of(summary.success)
        with self._lock:
            self._counts["errors" if summary.status in UNJUDGED else verdict] += 1
            done = self._counts.total()
            so_far = ", ".join(f"{name} {count}" for name, count in self._counts.items())
            line = f"[{done}/{self._total}] {summary.episode}: "
            if summary.status != "scored":
                self.message(f"{line}{summary.status}: {summary.cause}")
            elif not self._update_bar and (
                done == self._total or time.monotonic() - self._last_line >= 1
            ):
                self._last_line = time.monotonic()
                self.message(f"{line}{_result(summary)} (so far: {so_far})")
            if self._update_bar:
                self._update_bar(so_far)


def _result(summary: Summary) -> str:
    if summary.success is None and summary.reward is not None:
        return f"reward {summary.reward:g}"
    return summary.verdict
