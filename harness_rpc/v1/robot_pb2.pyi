from harness_rpc.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RobotCommand(_message.Message):
    __slots__ = ("targets",)
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    targets: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, targets: _Optional[_Iterable[float]] = ...) -> None: ...

class JointGroup(_message.Message):
    __slots__ = ("name", "joints", "gripper")
    NAME_FIELD_NUMBER: _ClassVar[int]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    GRIPPER_FIELD_NUMBER: _ClassVar[int]
    name: str
    joints: _containers.RepeatedScalarFieldContainer[str]
    gripper: str
    def __init__(self, name: _Optional[str] = ..., joints: _Optional[_Iterable[str]] = ..., gripper: _Optional[str] = ...) -> None: ...

class Position(_message.Message):
    __slots__ = ("x", "y", "z")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    Z_FIELD_NUMBER: _ClassVar[int]
    x: float
    y: float
    z: float
    def __init__(self, x: _Optional[float] = ..., y: _Optional[float] = ..., z: _Optional[float] = ...) -> None: ...

class Orientation(_message.Message):
    __slots__ = ("w", "x", "y", "z")
    W_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    Z_FIELD_NUMBER: _ClassVar[int]
    w: float
    x: float
    y: float
    z: float
    def __init__(self, w: _Optional[float] = ..., x: _Optional[float] = ..., y: _Optional[float] = ..., z: _Optional[float] = ...) -> None: ...

class Workspace(_message.Message):
    __slots__ = ("group", "low", "high")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    group: str
    low: Position
    high: Position
    def __init__(self, group: _Optional[str] = ..., low: _Optional[_Union[Position, _Mapping]] = ..., high: _Optional[_Union[Position, _Mapping]] = ...) -> None: ...

class RobotProfile(_message.Message):
    __slots__ = ("groups", "action_low", "action_high", "joint_limit_tolerance_rad", "max_joint_jump_rad", "max_cartesian_jump_m", "workspaces")
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    ACTION_LOW_FIELD_NUMBER: _ClassVar[int]
    ACTION_HIGH_FIELD_NUMBER: _ClassVar[int]
    JOINT_LIMIT_TOLERANCE_RAD_FIELD_NUMBER: _ClassVar[int]
    MAX_JOINT_JUMP_RAD_FIELD_NUMBER: _ClassVar[int]
    MAX_CARTESIAN_JUMP_M_FIELD_NUMBER: _ClassVar[int]
    WORKSPACES_FIELD_NUMBER: _ClassVar[int]
    groups: _containers.RepeatedCompositeFieldContainer[JointGroup]
    action_low: _containers.RepeatedScalarFieldContainer[float]
    action_high: _containers.RepeatedScalarFieldContainer[float]
    joint_limit_tolerance_rad: float
    max_joint_jump_rad: float
    max_cartesian_jump_m: float
    workspaces: _containers.RepeatedCompositeFieldContainer[Workspace]
    def __init__(self, groups: _Optional[_Iterable[_Union[JointGroup, _Mapping]]] = ..., action_low: _Optional[_Iterable[float]] = ..., action_high: _Optional[_Iterable[float]] = ..., joint_limit_tolerance_rad: _Optional[float] = ..., max_joint_jump_rad: _Optional[float] = ..., max_cartesian_jump_m: _Optional[float] = ..., workspaces: _Optional[_Iterable[_Union[Workspace, _Mapping]]] = ...) -> None: ...

class HandPose(_message.Message):
    __slots__ = ("group", "position", "orientation")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    ORIENTATION_FIELD_NUMBER: _ClassVar[int]
    group: str
    position: Position
    orientation: Orientation
    def __init__(self, group: _Optional[str] = ..., position: _Optional[_Union[Position, _Mapping]] = ..., orientation: _Optional[_Union[Orientation, _Mapping]] = ...) -> None: ...

class FkRequest(_message.Message):
    __slots__ = ("episode_id", "joints")
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    episode_id: str
    joints: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, episode_id: _Optional[str] = ..., joints: _Optional[_Iterable[float]] = ...) -> None: ...

class FkResponse(_message.Message):
    __slots__ = ("header", "poses")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    POSES_FIELD_NUMBER: _ClassVar[int]
    header: _common_pb2.Header
    poses: _containers.RepeatedCompositeFieldContainer[HandPose]
    def __init__(self, header: _Optional[_Union[_common_pb2.Header, _Mapping]] = ..., poses: _Optional[_Iterable[_Union[HandPose, _Mapping]]] = ...) -> None: ...

class IkRequest(_message.Message):
    __slots__ = ("episode_id", "poses", "start")
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    POSES_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    episode_id: str
    poses: _containers.RepeatedCompositeFieldContainer[HandPose]
    start: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, episode_id: _Optional[str] = ..., poses: _Optional[_Iterable[_Union[HandPose, _Mapping]]] = ..., start: _Optional[_Iterable[float]] = ...) -> None: ...

class IkResponse(_message.Message):
    __slots__ = ("header", "success", "joints", "position_error_m", "orientation_error_rad", "reason")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    SUCCESS_FIELD_NUMBER: _ClassVar[int]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    POSITION_ERROR_M_FIELD_NUMBER: _ClassVar[int]
    ORIENTATION_ERROR_RAD_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    header: _common_pb2.Header
    success: bool
    joints: _containers.RepeatedScalarFieldContainer[float]
    position_error_m: float
    orientation_error_rad: float
    reason: str
    def __init__(self, header: _Optional[_Union[_common_pb2.Header, _Mapping]] = ..., success: bool = ..., joints: _Optional[_Iterable[float]] = ..., position_error_m: _Optional[float] = ..., orientation_error_rad: _Optional[float] = ..., reason: _Optional[str] = ...) -> None: ...

class PlanRequest(_message.Message):
    __slots__ = ("episode_id", "joints", "poses", "straight", "seconds")
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    POSES_FIELD_NUMBER: _ClassVar[int]
    STRAIGHT_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    episode_id: str
    joints: _containers.RepeatedScalarFieldContainer[float]
    poses: _containers.RepeatedCompositeFieldContainer[HandPose]
    straight: bool
    seconds: float
    def __init__(self, episode_id: _Optional[str] = ..., joints: _Optional[_Iterable[float]] = ..., poses: _Optional[_Iterable[_Union[HandPose, _Mapping]]] = ..., straight: bool = ..., seconds: _Optional[float] = ...) -> None: ...

class Waypoint(_message.Message):
    __slots__ = ("joints",)
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    joints: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, joints: _Optional[_Iterable[float]] = ...) -> None: ...

class Collision(_message.Message):
    __slots__ = ("waypoint", "first", "second")
    WAYPOINT_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    SECOND_FIELD_NUMBER: _ClassVar[int]
    waypoint: int
    first: str
    second: str
    def __init__(self, waypoint: _Optional[int] = ..., first: _Optional[str] = ..., second: _Optional[str] = ...) -> None: ...

class PlanResponse(_message.Message):
    __slots__ = ("header", "success", "waypoints", "collisions", "reason")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    SUCCESS_FIELD_NUMBER: _ClassVar[int]
    WAYPOINTS_FIELD_NUMBER: _ClassVar[int]
    COLLISIONS_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    header: _common_pb2.Header
    success: bool
    waypoints: _containers.RepeatedCompositeFieldContainer[Waypoint]
    collisions: _containers.RepeatedCompositeFieldContainer[Collision]
    reason: str
    def __init__(self, header: _Optional[_Union[_common_pb2.Header, _Mapping]] = ..., success: bool = ..., waypoints: _Optional[_Iterable[_Union[Waypoint, _Mapping]]] = ..., collisions: _Optional[_Iterable[_Union[Collision, _Mapping]]] = ..., reason: _Optional[str] = ...) -> None: ...
