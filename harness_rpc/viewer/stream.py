"""The newest image of whichever episode a worker is in. It only ever reads.

The worker is asked only while a page asks, and pages share what it gave.
"""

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
from harness_rpc.kinds import KINDS
from harness_rpc.replay.images import visible
from harness_rpc.viewer.values import state_rows

DEFAULT_FPS, OWN_FPS = 30, 60
# Unless a rate is given, watching takes at most this share of the worker's time.
_DUTY = 0.018
_LONGEST_PAUSE = 2.0
# A page gets an answer within about this long, with news or without.
_PATIENCE = 0.5
_IDLE_PAUSE = 0.1
_QUALITY = 85


class Stream:
    def __init__(self, worker: Worker, fps: float | None) -> None:
        self._worker, self._fps = worker, fps
        self.profile: dict[str, Any] = worker.profile()
        clock = "max_hz" in self.profile
        self._screen = KINDS[self.profile["kind"]].live and not clock
        self._moves = self._screen or clock
        self._frames: Iterator[View] = iter(())
        self.own_episode = ""  # one that the page began or plays, and so need not be spared
        self._lock = threading.Lock()
        self._env: Env | None = None
        self._view: View | None = None
        self._due = self._looked = 0.0
        self._flat_out = False
        # The least of each is what a call costs when it waits for nothing.
        self._asks, self._looks = deque[float](maxlen=8), deque[float](maxlen=8)
        self._latest: dict[str, Any] = {"serial": 0}

    def newer_than(self, serial: int) -> dict[str, Any] | None:
        give_up = monotonic() + _PATIENCE
        with self._lock:
            while self._latest["serial"] in (serial, 0):
                sleep(max(0, min(self._due, give_up) - monotonic()))
                if monotonic() >= give_up:
                    return None
                self._poll()
            return self._latest

    def _poll(self) -> None:
        self._due = monotonic() + _IDLE_PAUSE
        try:
            self._env = env = self._env or self._worker.join()
            if self._has_news(env):
                self._look(env)
        except WrongEpisode:
            if self._env is None:
                self._say("The worker has no episode yet.")
            self._env = self._view = None
        except HarnessError as error:
            self._env = self._view = None
            self._say(str(error))

    def _has_news(self, env: Env) -> bool:
        began, view = monotonic(), self._view
        env.state()
        self._asks.append(monotonic() - began)
        if not env.ended:
            self._due = began + 0.5 / (self._chosen_fps(env) or DEFAULT_FPS)
        if view is None or (view.step, view.ended) != (env.step, env.ended):
            return True
        return self._moves and not env.ended

    def _look(self, env: Env) -> None:
        began, before = monotonic(), self._view
        # On the lane the worker only copies, and this process encodes.
        options: ImageOptions = {"format": "jpeg", "quality": _QUALITY}
        options = {} if env.transport == "lane" else options
        if before is None:
            # A screen has a cheaper way to show itself to those who stream it.
            self._frames = env.frames(**options) if self._screen else iter(())
        view = next(self._frames, None) or env.observe(**options)
        self._looks.append(monotonic() - began)
        encoding = thread_time()
        self._publish(
            episode=env.episode_id,
            instruction=env.instruction,
            step=view.step,
            ending=view.ending,
            state=state_rows(view.state),
            joints=view.state.get("joints"),
            images={camera: _data_url(image) for camera, image in view.images.items()},
        )
        cost = min(self._looks) - min(self._asks)
        if before:  # else the episode is new, and likely goes as the last one went
            rate = (view.step - before.step) / (began - self._looked)
            self._flat_out = rate > 2 * self.profile["control_hz"]
        if self._flat_out:  # it may want this core too
            cost += thread_time() - encoding
        polite = min(max(1 / DEFAULT_FPS, cost / _DUTY), _LONGEST_PAUSE)
        self._view, self._looked = view, began
        self._due = began + (1 / fps if (fps := self._chosen_fps(env)) else polite)

    def _chosen_fps(self, env: Env) -> float | None:
        return self._fps or (OWN_FPS if env.episode_id == self.own_episode else None)

    def _say(self, trouble: str) -> None:
        if self._latest.get("trouble") != trouble:
            self._publish(trouble=trouble)

    def _publish(self, **news: object) -> None:
        # A time, so that a page which knew an earlier stream can't take this for old news.
        self._latest = {"serial": round(monotonic() * 1e6), **news}


def _data_url(image: Any) -> str:
    if isinstance(image, EncodedImage):
        return image.data_url()
    data = encode_jpeg(visible(image), _QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"
