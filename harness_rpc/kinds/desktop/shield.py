"""A desktop's shield, which also checks `launch`."""

from harness_rpc.kinds.desktop.commands import COMMANDS
from harness_rpc.kinds.reasons import Rejection, not_among
from harness_rpc.kinds.screen.shield import Plain, ScreenShield, check_range

MAX_ARGS = 64


class DesktopShield(ScreenShield):
    commands = COMMANDS

    def _check_values(self, plain: Plain) -> None:
        if plain["type"] == "launch":
            self._check_launch(plain["app"], plain["args"])
        else:
            super()._check_values(plain)

    def _check_launch(self, app: str, args: list[str]) -> None:
        if app not in (apps := self._profile.desktop.apps[:]):
            raise not_among("app", "among this desktop's apps", app, apps)
        check_range("args", "the number of args", len(args), 0, MAX_ARGS, "")
        text, most = "".join(args), self._limits.max_text_chars
        check_range("args", "the length of all args", len(text), 0, most, " (max_text_chars)")
        if "\0" in text:
            raise Rejection("args", args, "no NUL", "no program can take an argument with NUL")


SHIELD = DesktopShield
