"""A worker whose every answer comes from another, over the HTTP API."""

import base64
import io
import os
from collections.abc import Mapping
from typing import Any

from harness_rpc import ConfigError, HarnessError, Unsupported
from harness_workers.http_bridge.remote import Remote, Stuck

_OPTIONAL_CALLS = ("windows", "elements", "page_text", "fk", "ik", "plan")
_DEPTH_URL = "data:image/tiff;base64,"

Table = dict[str, Any]


class HttpWorker:
    def __init__(self, remote: Remote, changes: Mapping[str, Any]) -> None:
        self._remote = remote
        described = remote.ask("describe")
        if not isinstance(described, dict) or described.get("protocol_version") != 1:
            raise ConfigError(f"{remote.url} does not speak version 1 of the HTTP API")
        # Another's worker knows its tasks by name alone, and may refuse a further argument.
        self._takes_parameters = "parameters" in remote.last_headers.get("Harness-Reset-Takes", "")
        self._facts = _facts(described, remote.call("profile")) | dict(changes)
        self._episode_id, self._step, self._claim = "", 0, ""
        self._unread_state: Table | None = None
        self._reasons: list[Table] = []  # against the last command

    def profile(self) -> Table:
        return self._facts

    def reset(self, task: str = "", seed: int = 0, parameters: Table | None = None) -> Table:
        given = {"task": task, "parameters": self._takes_parameters and parameters}
        given = {key: value for key, value in given.items() if value}
        return self._begin(self._remote.ask("reset", seed=seed, **given))

    def check_command(self, command: Any) -> list[Table]:
        """Sends the tick, as the other shield's verdict comes only with it. Ours has passed it."""
        if isinstance(command, dict):
            command = {key: value for key, value in command.items() if value is not None}
        try:
            reply = self._ask("tick", step=self._step, command=command)
        except HarnessError as error:
            if isinstance(error, Stuck) and self._reasons:
                return self._reasons  # our gate then stops the agent, whose fault it is
            # A world that runs in real time may have ended since we last looked.
            if self._facts.get("max_hz") and self._ask("state").get("ended"):
                return [_reason("the episode has ended")]
            raise
        if not reply["executed"]:
            reasons = (reply.get("shield") or {}).get("reasons") or ["it gave no reason"]
            self._reasons = list(map(_reason, reasons))
            return self._reasons
        self._unread_state, self._reasons = reply["state"], []
        self._step = reply["state"].get("step", self._step + 1)
        return []

    def tick(self, command: Any) -> None:
        """`check_command` has sent it."""

    def release_controls(self) -> None:
        """The other worker holds a command for one period. An idle tick would cost it a step."""

    def state(self) -> Table:
        state, self._unread_state = self._unread_state, None
        state = self._ask("state") if state is None else state
        self._step = state.get("step", self._step)
        return state

    def observe(self, cameras: list[str] | None = None) -> Table:
        seen = self._ask("observe", cameras=cameras, image_format="png")
        images = {camera: _image(url) for camera, url in seen["images"].items()}
        return {"images": images, "calibration": seen.get("calibration")}

    def outcome(self) -> Any:
        return self._remote.call("outcome", token=self._claim)

    def call(self, name: str, arguments: Table) -> Any:
        if name not in self._facts.get("calls", _OPTIONAL_CALLS):
            raise Unsupported(f"this worker has no {name}")
        if name == "restore":
            snapshot_id = arguments["snapshot"]["snapshot_id"]
            return self._begin(self._remote.call(name, snapshot_id=snapshot_id))
        # A flag that is off is left out, as another's worker may not know it.
        given = {key: value for key, value in arguments.items() if value is not False}
        return self._ask(name, **given | {"step": None})

    def close(self) -> None:
        self._remote.close()

    def _begin(self, episode: Table) -> Table:
        self._episode_id, self._step = episode["episode_id"], episode.get("step", 0)
        self._unread_state, self._reasons = episode.get("state"), []
        # At once, so that nobody else who can reach the URL gets to read the score.
        self._claim = self._ask("claim_outcome")["token"]
        return {"instruction": episode.get("instruction")}

    def _ask(self, name: str, /, **arguments: Any) -> Any:
        return self._remote.call(name, **arguments | {"episode_id": self._episode_id})


def _facts(described: Table, profile: Table) -> Table:
    facts = {"name": described.get("name"), **profile}
    if listed := [name for name in _OPTIONAL_CALLS if name in described.get("methods", ())]:
        facts.setdefault("calls", listed)
    # The form knows a browser as a desktop.
    if facts.pop("browser", "page_text" in listed) and facts.get("kind") == "desktop":
        facts["kind"] = "browser"
    return facts


def _reason(given: object) -> Table:
    told = given if isinstance(given, dict) else {"message": given}
    reason = {key: told.get(key) for key in ("got", "limit")}
    return {"check": told.get("check", "remote"), "message": told.get("message", told), **reason}


def _image(url: str) -> object:
    if not url.startswith(_DEPTH_URL):
        return url
    from PIL import Image

    return Image.open(io.BytesIO(base64.b64decode(url[len(_DEPTH_URL) :])), formats=["TIFF"])


def create_environment(
    url: str, timeout: float = 600, profile: Table | None = None, token: str | None = None
) -> HttpWorker:
    """`profile` is laid over the other worker's. `token` is HARNESS_HTTP_TOKEN by default."""
    token = (os.environ.get("HARNESS_HTTP_TOKEN", "") if token is None else token).strip()
    # What is guarded there must not stand open here.
    changes = {**(profile or {}), "needs_token": bool(token)}
    return HttpWorker(Remote(url, token, timeout), changes)
