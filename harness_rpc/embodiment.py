"""One environment's facts and limits: `embodiment.toml`, or the same keys in a worker's profile.

Every limit has a ceiling and none takes infinity, so no value amounts to having no check.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from harness_rpc.errors import ConfigError
from harness_rpc.suggestions import suggest
from harness_rpc.toml_files import convert, load_toml

MAX_JOINTS = 4096

Name = Annotated[str, Meta(min_length=1, max_length=100)]
Names = Annotated[list[Name], Meta(max_length=512)]
Hertz = Annotated[float, Meta(ge=0.001, le=100_000)]
Side = Annotated[int, Meta(ge=1, le=32_768)]
# The bounds leave out NaN and infinity.
Number = Annotated[float, Meta(ge=-1e30, le=1e30)]
Vector = Annotated[list[Number], Meta(min_length=1, max_length=MAX_JOINTS)]
Point = Annotated[list[Number], Meta(min_length=3, max_length=3)]


class Screen(Struct):
    width: Side
    height: Side


class Camera(Struct):
    width: Side | None = None
    height: Side | None = None
    depth: bool = False

    def __post_init__(self) -> None:
        if (self.width is None) != (self.height is None):
            raise ValueError("give both width and height, or neither")


class Facts(Struct):
    """The keys of every kind. What a worker needs is demanded once both sources are merged."""

    name: Name | None = None
    kind: str | None = None
    control_hz: Hertz | None = None
    step_seconds: Annotated[float, Meta(ge=0.00001, le=1000)] | None = None
    max_hz: Hertz | None = None
    step_limit: Annotated[int, Meta(ge=1, le=2**62)] | None = None
    screen: Screen | None = None
    cameras: dict[Name, Camera] = {}
    worker: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if self.step_seconds and self.max_hz:
            raise ValueError("give step_seconds (the world waits) or max_hz (it runs on), not both")


class Controls(Struct):
    keys: Names = []
    buttons: Names = []


class FairnessCaps(Struct):
    max_keys_down: Annotated[int, Meta(ge=1, le=100)] = 4
    max_turn_px: Annotated[float, Meta(ge=0, le=100_000)] = 400
    max_presses_per_second: Annotated[int, Meta(ge=1, le=10_000)] = 12


class GameLimits(Struct):
    fairness: FairnessCaps = field(default_factory=FairnessCaps)


class GameFacts(Facts):
    controls: Controls | None = None
    channels: dict[Name, Names] = {}
    shield: GameLimits = field(default_factory=GameLimits)


class InputLimits(Struct):
    max_drag_ms: Annotated[int, Meta(ge=100, le=600_000)] = 5000
    max_scroll: Annotated[int, Meta(ge=1, le=10_000)] = 50
    max_text_chars: Annotated[int, Meta(ge=1, le=100_000)] = 2000
    max_keys: Annotated[int, Meta(ge=1, le=16)] = 4
    max_wait_ms: Annotated[int, Meta(ge=1, le=600_000)] = 10_000
    unicode_text: bool = True


class DesktopFacts(Facts):
    apps: Names = []
    shield: InputLimits = field(default_factory=InputLimits)


class BrowserLimits(InputLimits):
    allowed_origins: Annotated[list[str], Meta(max_length=1024)] = []


class BrowserFacts(Facts):
    shield: BrowserLimits = field(default_factory=BrowserLimits)


class Group(Struct):
    name: Name
    joints: Names | Annotated[int, Meta(ge=0, le=512)]
    gripper: bool | Name = False


class Box(Struct):
    low: Point
    high: Point

    def __post_init__(self) -> None:
        if any(low > high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError(f"low {self.low} is above high {self.high}")


class RobotLimits(Struct):
    joint_limit_tolerance_rad: Annotated[float, Meta(ge=0, le=0.1)] = 0.001
    max_joint_jump_rad: Annotated[float, Meta(gt=0, le=10)] = 0.3
    max_cartesian_jump_m: Annotated[float, Meta(gt=0, le=10)] = 0.25
    workspace: dict[Name, Box] = {}


class RobotFacts(Facts):
    groups: Annotated[list[Group], Meta(max_length=64)] = []
    action_low: Vector | None = None
    action_high: Vector | None = None
    shield: RobotLimits = field(default_factory=RobotLimits)


FACTS: dict[str, type[Facts]] = {
    "game": GameFacts,
    "desktop": DesktopFacts,
    "browser": BrowserFacts,
    "robot": RobotFacts,
}


@dataclass(frozen=True)
class Embodiment:
    path: Path
    name: str
    kind: str
    facts: dict[str, Any]
    """The keys that the file gives, checked and in their standard form, without `worker`."""
    worker: dict[str, Any]
    """The free `[worker]` table. It is never part of the profile, so no agent sees it."""


def load_embodiment(path: str | Path) -> Embodiment:
    """Reads and checks an `embodiment.toml`. Raises ConfigError."""
    table = load_toml(path, dict)
    for key in ("name", "kind"):
        if key not in map(str.lower, table):
            raise ConfigError(f"{path}: missing key '{key}'")
    kind = read_kind(next(table[key] for key in table if key.lower() == "kind"), str(path))
    facts = standard_form(table, str(path))
    convert(facts, FACTS[kind], str(path))
    worker = facts.pop("worker", {})
    return Embodiment(Path(path), facts["name"], kind, facts | {"kind": kind}, worker)


def read_kind(kind: object, source: str) -> str:
    if isinstance(kind, str) and kind.lower() in FACTS:
        return kind.lower()
    raise ConfigError(f"{source}: 'kind' can't be {kind!r:.60}; {suggest(kind, FACTS)}")


def standard_form(table: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Gives each fact that has two spellings the one that the structs take."""
    facts = dict(table)
    if "screen" in facts:
        facts["screen"] = _size(facts["screen"])
    cameras = facts.get("cameras")
    if isinstance(cameras, list) and all(isinstance(name, str) for name in cameras):
        facts["cameras"] = {name: {} for name in cameras}
    elif isinstance(cameras, dict):
        facts["cameras"] = {name: _size(size) for name, size in cameras.items()}
    if isinstance(facts.get("pace"), dict):
        for key, value in facts.pop("pace").items():
            if key not in (paces := ("step_seconds", "max_hz")):
                raise ConfigError(f"{source}: unknown key 'pace.{key}'; {suggest(key, paces)}")
            _place(facts, key, value, source)
    for key in ("allowed_origins", "unicode_text"):
        if key in facts and isinstance(facts.setdefault("shield", {}), dict):
            facts["shield"] = dict(facts["shield"])
            _place(facts["shield"], key, facts.pop(key), source)
    return facts


def _size(size: object) -> object:
    if isinstance(size, list) and len(size) == 2:
        return {"width": size[0], "height": size[1]}
    return size


def _place(table: dict[str, Any], key: str, value: object, source: str) -> None:
    if table.setdefault(key, value) is not value and table[key] != value:
        raise ConfigError(f"{source}: '{key}' is given twice, as {table[key]!r} and as {value!r}")
