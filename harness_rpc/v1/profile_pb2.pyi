from harness_rpc.v1 import browser_pb2 as _browser_pb2
from harness_rpc.v1 import common_pb2 as _common_pb2
from harness_rpc.v1 import desktop_pb2 as _desktop_pb2
from harness_rpc.v1 import game_pb2 as _game_pb2
from harness_rpc.v1 import robot_pb2 as _robot_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Profile(_message.Message):
    __slots__ = ("name", "control_hz", "step_seconds", "max_hz", "step_limit", "calls", "screen", "extra_json", "embodiment", "cameras", "input_features", "game", "desktop", "browser", "robot")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CONTROL_HZ_FIELD_NUMBER: _ClassVar[int]
    STEP_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MAX_HZ_FIELD_NUMBER: _ClassVar[int]
    STEP_LIMIT_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    SCREEN_FIELD_NUMBER: _ClassVar[int]
    EXTRA_JSON_FIELD_NUMBER: _ClassVar[int]
    EMBODIMENT_FIELD_NUMBER: _ClassVar[int]
    CAMERAS_FIELD_NUMBER: _ClassVar[int]
    INPUT_FEATURES_FIELD_NUMBER: _ClassVar[int]
    GAME_FIELD_NUMBER: _ClassVar[int]
    DESKTOP_FIELD_NUMBER: _ClassVar[int]
    BROWSER_FIELD_NUMBER: _ClassVar[int]
    ROBOT_FIELD_NUMBER: _ClassVar[int]
    name: str
    control_hz: float
    step_seconds: float
    max_hz: float
    step_limit: int
    calls: _containers.RepeatedScalarFieldContainer[str]
    screen: _common_pb2.Size
    extra_json: str
    embodiment: str
    cameras: _containers.RepeatedCompositeFieldContainer[Camera]
    input_features: _containers.RepeatedScalarFieldContainer[str]
    game: _game_pb2.GameProfile
    desktop: _desktop_pb2.DesktopProfile
    browser: _browser_pb2.BrowserProfile
    robot: _robot_pb2.RobotProfile
    def __init__(self, name: _Optional[str] = ..., control_hz: _Optional[float] = ..., step_seconds: _Optional[float] = ..., max_hz: _Optional[float] = ..., step_limit: _Optional[int] = ..., calls: _Optional[_Iterable[str]] = ..., screen: _Optional[_Union[_common_pb2.Size, _Mapping]] = ..., extra_json: _Optional[str] = ..., embodiment: _Optional[str] = ..., cameras: _Optional[_Iterable[_Union[Camera, _Mapping]]] = ..., input_features: _Optional[_Iterable[str]] = ..., game: _Optional[_Union[_game_pb2.GameProfile, _Mapping]] = ..., desktop: _Optional[_Union[_desktop_pb2.DesktopProfile, _Mapping]] = ..., browser: _Optional[_Union[_browser_pb2.BrowserProfile, _Mapping]] = ..., robot: _Optional[_Union[_robot_pb2.RobotProfile, _Mapping]] = ...) -> None: ...

class Camera(_message.Message):
    __slots__ = ("name", "size", "depth")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    name: str
    size: _common_pb2.Size
    depth: bool
    def __init__(self, name: _Optional[str] = ..., size: _Optional[_Union[_common_pb2.Size, _Mapping]] = ..., depth: bool = ...) -> None: ...

class Command(_message.Message):
    __slots__ = ("malformed", "game", "desktop", "browser", "robot")
    MALFORMED_FIELD_NUMBER: _ClassVar[int]
    GAME_FIELD_NUMBER: _ClassVar[int]
    DESKTOP_FIELD_NUMBER: _ClassVar[int]
    BROWSER_FIELD_NUMBER: _ClassVar[int]
    ROBOT_FIELD_NUMBER: _ClassVar[int]
    malformed: _common_pb2.Reason
    game: _game_pb2.GameCommand
    desktop: _desktop_pb2.DesktopCommand
    browser: _browser_pb2.BrowserCommand
    robot: _robot_pb2.RobotCommand
    def __init__(self, malformed: _Optional[_Union[_common_pb2.Reason, _Mapping]] = ..., game: _Optional[_Union[_game_pb2.GameCommand, _Mapping]] = ..., desktop: _Optional[_Union[_desktop_pb2.DesktopCommand, _Mapping]] = ..., browser: _Optional[_Union[_browser_pb2.BrowserCommand, _Mapping]] = ..., robot: _Optional[_Union[_robot_pb2.RobotCommand, _Mapping]] = ...) -> None: ...
