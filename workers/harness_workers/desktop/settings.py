"""The options of the benches `desktop` and `xgame`."""

from typing import Annotated

from msgspec import Meta, Struct

from .task import check_paths

Side = Annotated[int, Meta(ge=200, le=8192)]
Gibibytes = Annotated[float, Meta(gt=0, le=1e6)]
CommandLine = Annotated[list[Annotated[str, Meta(pattern=r"^[^\x00]*$")]], Meta(min_length=1)]


class DisplaySettings(Struct, kw_only=True):
    """The options that both benches take."""

    width: Side = 1920
    height: Side = 1080
    layout: Annotated[str, Meta(pattern=r"^[a-z_]+(\([\w-]+\))?$")] = "us"
    display: Annotated[str, Meta(min_length=1)] | None = None
    cursor: bool = False
    network: bool | list[str] = False
    variables: list[Annotated[str, Meta(pattern=r"^\w+$")]] = []
    max_memory_gib: Gibibytes | None = None
    max_processes: Annotated[int, Meta(ge=1)] | None = None
    max_disk_gib: Gibibytes | None = None
    readable: list[str] = []
    files: dict[str, str] = {}

    def __post_init__(self) -> None:
        check_paths(self.files)
        if self.files and self.display:
            raise ValueError("files go into a private desktop's home; leave them or display out")


class DesktopSettings(DisplaySettings, kw_only=True):
    """The options of the bench `desktop`."""

    apps: dict[str, CommandLine] = {}
    quiet_ms: Annotated[float, Meta(ge=10, le=10_000)] = 150
    tree_deadline_ms: Annotated[float, Meta(ge=100, le=600_000)] = 3000


class GameSettings(DisplaySettings, kw_only=True):
    """The options of the bench `xgame`."""

    width: Side = 1280
    height: Side = 720
    command: CommandLine | None = None
    hz: Annotated[float, Meta(ge=1, le=1000)] = 30
    instruction: str = "Play the game."
    grader: str | None = None
