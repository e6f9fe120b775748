"""Any X program as a worker of the kind `game`: held keys and a relative mouse, in real time."""

from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from harness_rpc import BadRequest, ConfigError
from harness_rpc.isolation import processes

from .devices import DisplayWorker, check_installed
from .session import START_SECONDS
from .settings import GameSettings

Grader = Callable[[Path, int | None], Mapping[str, Any]]
"""Takes the home folder and the exit status, None while it runs. Gives the outcome."""


class XGame(DisplayWorker):
    """A worker that starts one X program for each episode, which ends when the program does."""

    def __init__(self, settings: GameSettings) -> None:
        if not (settings.command or settings.display):
            raise ConfigError('xgame needs the option command, such as ["chocolate-doom"]')
        self._settings = settings
        super().__init__(settings)
        if settings.command:
            check_installed(settings.command, settings)
        self._grader = _load(settings.grader) if settings.grader else None

    def profile(self) -> dict[str, Any]:
        return {"kind": "game", "name": "xgame", "max_hz": self._settings.hz, **self._facts}

    def reset(self, task: str = "play", seed: int = 0) -> dict[str, str]:
        if task != "play":
            raise BadRequest(f"xgame has no task {task!r}; it has play")
        self.close()
        self._open_devices(self._settings, {})
        self._program = None
        if command := self._settings.command:
            argv = [word.replace("{seed}", str(seed)) for word in command]
            self._program, opened = self.devices.launch(argv, START_SECONDS)
            if not opened:
                output = self.devices.session.output_tail()
                raise RuntimeError(f"{argv[0]} opened no window{output}")
        return {"instruction": self._settings.instruction}

    def check_command(self, command: dict[str, Any]) -> list[dict[str, str]]:
        key = self.devices.keyboard.missing_key(command["keys"], borrow=False)
        message = f"this keyboard's layout has no key {key!r}"
        return [{"check": "keys", "got": key, "message": message}] if key else []

    def tick(self, command: dict[str, Any]) -> None:
        self.devices.pointer.move_by(command["dx"], command["dy"])
        self.devices.keyboard.hold(command["keys"])
        self.devices.pointer.hold(command["buttons"])

    def state(self) -> dict[str, bool]:
        self.devices.display.sync_events()  # a dead X server must raise, not end the game
        return {"ended": self._status() is not None}

    def outcome(self) -> dict[str, Any]:
        session, status = self.devices.session, self._status()
        if self._grader:
            return {**self._grader(session.home, status), "sandboxed": session.sandboxed}
        ending = "is running" if status is None else processes.describe_exit(status)
        reason = f"the game {ending}, and has no grader"
        return {"success": False, "reason": reason, "sandboxed": session.sandboxed}

    def _status(self) -> int | None:
        return self._program.poll() if self._program else None


def _load(name: str) -> Grader:
    try:
        grader: Grader = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"the grader {name!r} can't be loaded: {error}") from None
    return grader
