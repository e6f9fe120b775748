"""The images and states that `harness watch` shows."""

import base64
import threading
from collections import deque
from collections.abc import Iterator
from time import monotonic, sleep, thread_time
from typing import Any

from harness_rpc.client import Env, View, Worker
from harness_rpc.client.image_options import ImageOptions
from harness_rpc.errors import HarnessError, WrongEpisode
from harness_rpc.frames import EncodedImage, encode_jpeg
from harness_rpc.frames.display import visible
from harness_rpc.kinds import KINDS
from harness_rpc.viewer.values import state_rows

DEFAULT_FPS, OWN_FPS = 30, 60  # the second is for an episode that the page started or plays
# Unless a rate is given, watching takes at most this share of the worker's time.
_MAX_WORKER_SHARE = 0.018
_MAX_PAUSE_SECONDS = 2.0
# A page's request is answered within about this long, with an update or without.
_LONG_POLL_SECONDS = 0.5
_IDLE_PAUSE_SECONDS = 0.1
_QUALITY = 85


class LiveFeed:
    """The newest image of a worker's current episode. It never acts.

    The worker is polled only while a page waits, and all pages share each update.
    """

    def __init__(self, worker: Worker, fps: float | None) -> None:
        self._worker, self._fps = worker, fps
        self.profile: dict[str, Any] = worker.profile()
        real_time = "max_hz" in self.profile
        self._live_screen = KINDS[self.profile["kind"]].live and not real_time
        self._changes_by_itself = self._live_screen or real_time
        self._frames: Iterator[View] = iter(())
        self.own_episode = ""  # the id of the one shown at OWN_FPS, whatever that costs
        self._lock = threading.Lock()
        self._env: Env | None = None
        self._view: View | None = None
        self._poll_at = self._view_time = 0.0
        self._faster_than_real_time = False  # the agent ticks at over twice the control rate
        # Recent durations of `state` and `observe`. The least is the cost without any waiting.
        self._state_seconds, self._observe_seconds = deque[float](maxlen=8), deque[float](maxlen=8)
        self._latest: dict[str, Any] = {"serial": 0}

    def newer_than(self, serial: int) -> dict[str, Any] | None:
        deadline = monotonic() + _LONG_POLL_SECONDS
        with self._lock:
            while self._latest["serial"] in (serial, 0):
                sleep(max(0, min(self._poll_at, deadline) - monotonic()))
                if monotonic() >= deadline:
                    return None
                self._poll()
            return self._latest

    def _poll(self) -> None:
        self._poll_at = monotonic() + _IDLE_PAUSE_SECONDS
        try:
            self._env = env = self._env or self._worker.join()
            if self._has_changed(env):
                self._publish_view(env)
        except WrongEpisode:
            if self._env is None:
                self._publish_error("The worker has no episode yet.")
            self._env = self._view = None
        except HarnessError as error:
            self._env = self._view = None
            self._publish_error(str(error))

    def _has_changed(self, env: Env) -> bool:
        began, view = monotonic(), self._view
        env.state()
        self._state_seconds.append(monotonic() - began)
        if not env.ended:
            self._poll_at = began + 0.5 / (self._chosen_fps(env) or DEFAULT_FPS)
        if view is None or (view.step, view.ended) != (env.step, env.ended):
            return True
        return self._changes_by_itself and not env.ended

    def _publish_view(self, env: Env) -> None:
        began, before = monotonic(), self._view
        # On the lane the worker only copies, and this process encodes.
        options: ImageOptions = {"format": "jpeg", "quality": _QUALITY}
        options = {} if env.transport == "lane" else options
        if before is None:
            # A screen's frames are cheaper as a stream than by `observe`.
            self._frames = env.frames(**options) if self._live_screen else iter(())
        view = next(self._frames, None) or env.observe(**options)
        self._observe_seconds.append(monotonic() - began)
        encoding_start = thread_time()
        self._publish(
            episode=env.episode_id,
            instruction=env.instruction,
            step=view.step,
            ending=view.ending,
            state=state_rows(view.state),
            joints=view.state.get("joints"),
            images={camera: _data_url(image) for camera, image in view.images.items()},
        )
        cost = min(self._observe_seconds) - min(self._state_seconds)
        if before:  # else the episode is new, and likely goes as the last one went
            rate = (view.step - before.step) / (began - self._view_time)
            self._faster_than_real_time = rate > 2 * self.profile["control_hz"]
        if self._faster_than_real_time:  # then our encoding competes with it for the CPU
            cost += thread_time() - encoding_start
        pause = min(max(1 / DEFAULT_FPS, cost / _MAX_WORKER_SHARE), _MAX_PAUSE_SECONDS)
        self._view, self._view_time = view, began
        self._poll_at = began + (1 / fps if (fps := self._chosen_fps(env)) else pause)

    def _chosen_fps(self, env: Env) -> float | None:
        return self._fps or (OWN_FPS if env.episode_id == self.own_episode else None)

    def _publish_error(self, error: str) -> None:
        if self._latest.get("error") != error:
            self._publish(error=error)

    def _publish(self, **update: object) -> None:
        # The serial is a time, so that it differs from any that an earlier feed gave the page.
        self._latest = {"serial": round(monotonic() * 1e6), **update}


def _data_url(image: Any) -> str:
    if isinstance(image, EncodedImage):
        return image.data_url()
    data = encode_jpeg(visible(image), _QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"
