"""A worker whose every answer comes from another, over the HTTP API."""

import base64
import io
import os
from collections.abc import Mapping
from typing import Any

from harness_rpc import ConfigError, HarnessError, Unsupported
from harness_workers.http_bridge.remote import Remote, RemoteLimitExceeded

_OPTIONAL_CALLS = ("windows", "elements", "page_text", "fk", "ik", "plan")
_DEPTH_URL = "data:image/tiff;base64,"

JsonDict = dict[str, Any]


class HttpWorker:
    """Forwards each call to a remote worker that speaks the HTTP API."""

    def __init__(self, remote: Remote, overrides: Mapping[str, Any]) -> None:
        self._remote = remote
        described = remote.ask("describe")
        if not isinstance(described, dict) or described.get("protocol_version") != 1:
            raise ConfigError(f"{remote.url} does not speak version 1 of the HTTP API")
        # A third-party worker may know tasks by name only, and refuse `parameters`.
        self._takes_parameters = "parameters" in remote.last_headers.get("Harness-Reset-Takes", "")
        self._can_lock = "Harness-Lock" in remote.last_headers and not remote.token
        self._facts = _facts(described, remote.call("profile")) | dict(overrides)
        self._episode_id, self._step, self._outcome_token = "", 0, ""
        self._unread_state: JsonDict | None = None
        self._reasons: list[JsonDict] = []  # why the last command was rejected

    def profile(self) -> JsonDict:
        return self._facts

    def forward_lock(self, secret: str, release: bool) -> bool:
        """Passes on the run's lock, so that the agent can't reach the score at the URL."""
        if not self._can_lock:
            return True
        self._remote.token = ""  # a worker that has restarted would refuse the secret
        try:
            return bool(self._remote.call("lock", secret=secret, release=release)["granted"])
        finally:
            self._remote.token = secret

    def reset(self, task: str = "", seed: int = 0, parameters: JsonDict | None = None) -> JsonDict:
        given = {"task": task, "parameters": parameters if self._takes_parameters else None}
        given = {key: value for key, value in given.items() if value}
        return self._begin(self._remote.ask("reset", seed=seed, **given))

    def check_command(self, command: Any) -> list[JsonDict]:
        """Sends the tick that our shield passed, as only the reply has the remote verdict."""
        if isinstance(command, dict):
            command = {key: value for key, value in command.items() if value is not None}
        try:
            reply = self._ask("tick", step=self._step, command=command)
        except HarnessError as error:
            if isinstance(error, RemoteLimitExceeded) and self._reasons:
                return self._reasons  # our gate then ends the episode as the agent's fault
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
        """Does nothing: the remote worker releases them itself, and a tick would cost a step."""

    def state(self) -> JsonDict:
        state, self._unread_state = self._unread_state, None
        state = self._ask("state") if state is None else state
        self._step = state.get("step", self._step)
        return state

    def observe(self, cameras: list[str] | None = None) -> JsonDict:
        seen = self._ask("observe", cameras=cameras, image_format="png")
        images = {camera: _image(url) for camera, url in seen["images"].items()}
        return {"images": images, "calibration": seen.get("calibration")}

    def outcome(self) -> Any:
        return self._remote.call("outcome", token=self._outcome_token)

    def call(self, name: str, arguments: JsonDict) -> Any:
        if name not in self._facts.get("calls", _OPTIONAL_CALLS):
            raise Unsupported(f"this worker has no {name}")
        if name == "restore":
            snapshot_id = arguments["snapshot"]["snapshot_id"]
            return self._begin(self._remote.call(name, snapshot_id=snapshot_id))
        # A flag that is off is left out, as a third-party worker may not know it.
        given = {key: value for key, value in arguments.items() if value is not False}
        return self._ask(name, **given | {"step": None})

    def close(self) -> None:
        self._remote.close()

    def _begin(self, episode: JsonDict) -> JsonDict:
        self._episode_id, self._step = episode["episode_id"], episode.get("step", 0)
        self._unread_state, self._reasons = episode.get("state"), []
        # At once, so that nobody else who can reach the URL gets to read the score.
        self._outcome_token = self._ask("claim_outcome")["token"]
        return {"instruction": episode.get("instruction")}

    def _ask(self, name: str, /, **arguments: Any) -> Any:
        return self._remote.call(name, **arguments | {"episode_id": self._episode_id})


def _facts(described: JsonDict, profile: JsonDict) -> JsonDict:
    facts = {"name": described.get("name"), **profile}
    if listed := [name for name in _OPTIONAL_CALLS if name in described.get("methods", ())]:
        facts.setdefault("calls", listed)
    # The HTTP API reports a browser as a desktop.
    if facts.pop("browser", "page_text" in listed) and facts.get("kind") == "desktop":
        facts["kind"] = "browser"
    return facts


def _reason(given: object) -> JsonDict:
    details = given if isinstance(given, dict) else {"message": given}
    defaults = {"check": "remote", "message": details, "got": None, "limit": None}
    return {key: details.get(key, default) for key, default in defaults.items()}


def _image(url: str) -> object:
    if not url.startswith(_DEPTH_URL):
        return url
    from PIL import Image

    return Image.open(io.BytesIO(base64.b64decode(url[len(_DEPTH_URL) :])), formats=["TIFF"])


def create_environment(
    url: str, timeout: float = 600, profile: JsonDict | None = None, token: str | None = None
) -> HttpWorker:
    """`profile` is laid over the other worker's. `token` is HARNESS_HTTP_TOKEN by default."""
    token = (os.environ.get("HARNESS_HTTP_TOKEN", "") if token is None else token).strip()
    # If the remote worker needs a token, so does this one.
    overrides = {**(profile or {}), "needs_token": bool(token)}
    return HttpWorker(Remote(url, token, timeout), overrides)
