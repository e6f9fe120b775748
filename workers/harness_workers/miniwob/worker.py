"""The browser worker on MiniWoB's pages, which keep their own score."""

import threading
from collections.abc import Mapping
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harness_rpc import BadRequest, ConfigError, suggest
from harness_workers.browser.worker import ChromiumWorker
from harness_workers.miniwob.catalog import html_folder, pages

_LONGEST_TIMER_MS = 2**31 - 1

# The score display would give the reward away, and the START cover would begin a new problem.
_BEGIN = """(() => {{
  const style = document.head.appendChild(document.createElement("style"));
  style.textContent =
    "#reward-display, #click-canvas, #sync-task-cover {{ display: none !important }}";
  core.updateDisplay = core.countdownTimer = () => {{}};
  core.EPISODE_MAX_TIME = {milliseconds};
  Math.seedrandom({seed});
  core.startEpisodeReal();
  core.startEpisodeReal = () => {{}};
  window.harnessEpisode = true;
  const utterance = core.getUtterance();
  return utterance.utterance ?? utterance;
}})()"""
_RESULT = """({
  same: window.harnessEpisode === true,
  done: window.WOB_DONE_GLOBAL,
  reward: window.WOB_RAW_REWARD_GLOBAL,
  reason: window.WOB_REWARD_REASON,
})"""


class _FileHandler(SimpleHTTPRequestHandler):
    """Serves MiniWoB's files, and logs nothing."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _FileServer(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Prints nothing: each reset cuts the last episode's connections, which is no fault."""


class MiniWoB(ChromiumWorker):
    """A browser worker that seeds a MiniWoB page and reads its reward."""

    name = "miniwob"
    default_screen = (332, 214)
    preloads_start_page = True

    def __init__(self, time_limit: float | None, **options: Any) -> None:
        if time_limit is not None and not (type(time_limit) in (int, float) and time_limit > 0):
            raise ConfigError(f"time_limit is {time_limit!r}; give a number of seconds above 0")
        self._milliseconds = min(1000 * (time_limit or _LONGEST_TIMER_MS), _LONGEST_TIMER_MS)
        server = _FileServer(("127.0.0.1", 0), partial(_FileHandler, directory=str(html_folder())))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        super().__init__(start_url=f"http://127.0.0.1:{server.server_port}/miniwob/", **options)
        self._result: dict[str, Any] | None = None

    def reset(
        self, task: str = "", seed: int = 0, parameters: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        task = task or "click-button"
        if task not in pages():
            raise BadRequest(f"MiniWoB has no task {task!r}; {suggest(task, pages())}")
        super().reset(task, seed, {"start_url": f"{task}.html"})
        self._result = None
        # MiniWoB seeds with a number. One too large for JavaScript is passed as text.
        literal = seed if abs(seed) < 2**53 else f'"{seed}"'
        instruction = self.evaluate(_BEGIN.format(seed=literal, milliseconds=self._milliseconds))
        if not isinstance(instruction, str):
            raise RuntimeError(f"the page of {task} did not start")
        return {"instruction": instruction}

    def state(self) -> dict[str, Any]:
        state = super().state()
        if self._result is None and (page := self.evaluate(_RESULT)):
            if not page["same"]:
                self._result = {"reward": -1, "reason": "the agent left the task's page"}
            elif page["done"]:
                # Some pages compute NaN from an odd answer, and that arrives as None.
                reward = page["reward"] if isinstance(page.get("reward"), int | float) else -1
                reason = page.get("reason") or f"the page gave the reward {reward:g}"
                self._result = {"reward": reward, "reason": str(reason)}
        return state | {"ended": self._result is not None}

    def outcome(self, answer: str | None = None) -> dict[str, Any]:
        result = self._result or {"reward": 0, "reason": "the task was not finished"}
        timed_out = result["reason"] == "timed out"  # MiniWoB has no other sign of it
        return result | {"success": result["reward"] > 0, "truncated": timed_out}


def create_environment(
    embodiment: Path | None = None,
    time_limit: float | None = None,
    chromium: str | None = None,
    page_seconds: float = 10,
) -> MiniWoB:
    return MiniWoB(time_limit, embodiment=embodiment, chromium=chromium, page_seconds=page_seconds)
