"""A browser's shield, which also checks `navigate`, `dialog` and `upload`."""

import re
from typing import Any

from harness_rpc.kinds.browser.commands import COMMANDS
from harness_rpc.kinds.browser.origins import origin_allowed, origin_of
from harness_rpc.kinds.reasons import Rejection, show
from harness_rpc.kinds.screen.shield import Plain, ScreenShield, check_element, check_range
from harness_rpc.kinds.shields import CheckResult, WorkerAccess
from harness_rpc.v1 import profile_pb2

MAX_URL_CHARS = 8192
MAX_FILES, MAX_FILE_NAME_CHARS = 64, 1024
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_CREDENTIALS = re.compile(r"[^/]*//[^/?#]*@")


class BrowserShield(ScreenShield):
    commands = COMMANDS

    def __init__(self, profile: profile_pb2.Profile, worker: WorkerAccess) -> None:
        super().__init__(profile, worker)
        self._origins: list[str] | None = None

    def check(self, command: profile_pb2.Command, period: int) -> CheckResult:
        # Fix the allowed origins before the first command, so that no later page can add to them.
        self._allowed_origins()
        return super().check(command, period)

    def save(self) -> object:
        return super().save(), self._allowed_origins()

    def load(self, saved: Any) -> None:
        held, self._origins = saved
        super().load(held)

    def _allowed_origins(self) -> list[str]:
        if self._origins is None:
            state = self._worker.state()
            start = origin_of(str(state.get("start_url") or state.get("url")))
            self._origins = ([start] if start else []) + self._profile.browser.allowed_origins[:]
        return self._origins

    def _check_values(self, plain: Plain) -> None:
        if plain["type"] == "navigate":
            self._check_url(plain["url"])
        elif plain["type"] == "upload":
            _check_upload(plain)
        elif plain["type"] == "dialog" and "text" in plain:
            if plain["action"] != "accept":
                raise Rejection("fields", plain["text"], None, "dismiss takes no text")
            self._check_text("text", plain["text"], least=0)
        else:
            super()._check_values(plain)

    def _check_url(self, url: str) -> None:
        check_range("url", "the length of url", len(url), 1, MAX_URL_CHARS, "")
        if _CREDENTIALS.match(url):
            raise Rejection("url", "credentials", "none", "the address holds a user or password")
        if not url[:8].lower().startswith(("http://", "https://")):
            message = f"{show(url)} does not start with http:// or https://"
            raise Rejection("url", url, ["http", "https"], message)
        origin = origin_of(url)
        if origin is None or _CONTROL.search(url):
            limit = "a plain ASCII host, a port up to 65535 and no control character"
            raise Rejection("url", url, limit, f"{show(url)} must have {limit}")
        if not origin_allowed(url, allowed := self._allowed_origins()):
            listed = ", ".join(allowed) or "(none)"
            message = f"{origin} is not allowed; these are: {listed} (allowed_origins)"
            raise Rejection("origin", origin, allowed, message)


def _check_upload(plain: Plain) -> None:
    """Only the worker knows which files the task provides. No name may lead out of their folder."""
    if "element" in plain:
        check_element(plain["element"])
    check_range("files", "the number of files", len(plain["files"]), 1, MAX_FILES, "")
    for name in plain["files"]:
        check_range("files", "the length of a file's name", len(name), 1, MAX_FILE_NAME_CHARS, "")
        if _CONTROL.search(name) or {"", ".", ".."}.intersection(name.split("/")):
            message = f"{show(name)} is not the name of one of the task's files, such as 'cv.pdf'"
            raise Rejection("files", name, "a relative name", message)


SHIELD = BrowserShield
