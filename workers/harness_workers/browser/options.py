"""The options of the bench `browser`, which its bench.toml describes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from harness_rpc import ConfigError, convert_table
from harness_rpc.kinds import origin_pattern
from harness_workers.browser.app import App
from harness_workers.browser.login import BasicAuth, LoginForm

_APP_OPTIONS = (
    "folder",
    "variables",
    "ignore",
    "share_network",
    "readable",
    "inherit_variables",
    "overlay",
)


class BrowserOptions(Struct):
    start_url: str = ""
    command: str | Annotated[list[str], Meta(min_length=1)] | None = None
    database: str | None = None
    folder: str = "."
    variables: dict[str, str] = {}
    inherit_variables: list[str] = []
    readable: list[str] = []
    ignore: list[str] = []
    share_network: bool = False
    overlay: bool = True
    chromium: str | None = None
    page_seconds: float = 10
    allowed_origins: list[str] = []
    blocked_origins: list[str] = []
    storage_state: str | None = None
    basic_auth: BasicAuth | None = None
    login: LoginForm | None = None
    trusted_certificates: list[str] = []

    def app(self, needs_sandbox: bool = True) -> App | None:
        if self.command is None:
            return None
        shared = {key: getattr(self, key) for key in _APP_OPTIONS}
        shared["needs_sandbox"] = needs_sandbox
        if self.database:
            return App.on_copy_of(Path(self.folder, self.database), self.command, **shared)
        return App(self.command, **shared)


def read_options(options: Mapping[str, Any]) -> BrowserOptions:
    given = convert_table(dict(options), BrowserOptions, "the browser's options")
    for key in ("allowed_origins", "blocked_origins"):
        try:
            setattr(given, key, [str(origin_pattern(each)) for each in getattr(given, key)])
        except ValueError as error:
            raise ConfigError(f"{key}: {error}") from None
    unused = [key for key in ("database", *_APP_OPTIONS) if key in options]
    if unused and given.command is None:
        raise ConfigError(f"the option {unused[0]} needs command, which starts the app")
    return given
