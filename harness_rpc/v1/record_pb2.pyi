from google.protobuf import timestamp_pb2 as _timestamp_pb2
from harness_rpc.v1 import common_pb2 as _common_pb2
from harness_rpc.v1 import desktop_pb2 as _desktop_pb2
from harness_rpc.v1 import profile_pb2 as _profile_pb2
from harness_rpc.v1 import worker_pb2 as _worker_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RecordedStart(_message.Message):
    __slots__ = ("episode_id", "profile", "task", "seed", "instruction", "step_limit", "restored", "first_step", "skip_images", "parameters_json")
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTION_FIELD_NUMBER: _ClassVar[int]
    STEP_LIMIT_FIELD_NUMBER: _ClassVar[int]
    RESTORED_FIELD_NUMBER: _ClassVar[int]
    FIRST_STEP_FIELD_NUMBER: _ClassVar[int]
    SKIP_IMAGES_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_JSON_FIELD_NUMBER: _ClassVar[int]
    episode_id: str
    profile: _profile_pb2.Profile
    task: str
    seed: int
    instruction: str
    step_limit: int
    restored: bool
    first_step: int
    skip_images: bool
    parameters_json: str
    def __init__(self, episode_id: _Optional[str] = ..., profile: _Optional[_Union[_profile_pb2.Profile, _Mapping]] = ..., task: _Optional[str] = ..., seed: _Optional[int] = ..., instruction: _Optional[str] = ..., step_limit: _Optional[int] = ..., restored: bool = ..., first_step: _Optional[int] = ..., skip_images: bool = ..., parameters_json: _Optional[str] = ...) -> None: ...

class RecordedCommand(_message.Message):
    __slots__ = ("step", "command", "verdict", "reasons", "reward", "missed_periods", "tick_microseconds", "idle_microseconds", "error", "omitted_bytes", "omitted_rejections", "target")
    STEP_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    MISSED_PERIODS_FIELD_NUMBER: _ClassVar[int]
    TICK_MICROSECONDS_FIELD_NUMBER: _ClassVar[int]
    IDLE_MICROSECONDS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    OMITTED_BYTES_FIELD_NUMBER: _ClassVar[int]
    OMITTED_REJECTIONS_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    step: int
    command: _profile_pb2.Command
    verdict: _worker_pb2.Verdict
    reasons: _containers.RepeatedCompositeFieldContainer[_common_pb2.Reason]
    reward: float
    missed_periods: int
    tick_microseconds: int
    idle_microseconds: int
    error: str
    omitted_bytes: int
    omitted_rejections: int
    target: _desktop_pb2.Element
    def __init__(self, step: _Optional[int] = ..., command: _Optional[_Union[_profile_pb2.Command, _Mapping]] = ..., verdict: _Optional[_Union[_worker_pb2.Verdict, str]] = ..., reasons: _Optional[_Iterable[_Union[_common_pb2.Reason, _Mapping]]] = ..., reward: _Optional[float] = ..., missed_periods: _Optional[int] = ..., tick_microseconds: _Optional[int] = ..., idle_microseconds: _Optional[int] = ..., error: _Optional[str] = ..., omitted_bytes: _Optional[int] = ..., omitted_rejections: _Optional[int] = ..., target: _Optional[_Union[_desktop_pb2.Element, _Mapping]] = ...) -> None: ...

class RecordedMoment(_message.Message):
    __slots__ = ("header", "state_json", "since_key", "image_error", "state_delta", "key_before_group", "since_drawn")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    STATE_JSON_FIELD_NUMBER: _ClassVar[int]
    SINCE_KEY_FIELD_NUMBER: _ClassVar[int]
    IMAGE_ERROR_FIELD_NUMBER: _ClassVar[int]
    STATE_DELTA_FIELD_NUMBER: _ClassVar[int]
    KEY_BEFORE_GROUP_FIELD_NUMBER: _ClassVar[int]
    SINCE_DRAWN_FIELD_NUMBER: _ClassVar[int]
    header: _common_pb2.Header
    state_json: str
    since_key: int
    image_error: str
    state_delta: StateDelta
    key_before_group: int
    since_drawn: int
    def __init__(self, header: _Optional[_Union[_common_pb2.Header, _Mapping]] = ..., state_json: _Optional[str] = ..., since_key: _Optional[int] = ..., image_error: _Optional[str] = ..., state_delta: _Optional[_Union[StateDelta, _Mapping]] = ..., key_before_group: _Optional[int] = ..., since_drawn: _Optional[int] = ...) -> None: ...

class StateDelta(_message.Message):
    __slots__ = ("moments_back", "spans", "literals")
    MOMENTS_BACK_FIELD_NUMBER: _ClassVar[int]
    SPANS_FIELD_NUMBER: _ClassVar[int]
    LITERALS_FIELD_NUMBER: _ClassVar[int]
    moments_back: int
    spans: _containers.RepeatedScalarFieldContainer[int]
    literals: bytes
    def __init__(self, moments_back: _Optional[int] = ..., spans: _Optional[_Iterable[int]] = ..., literals: _Optional[bytes] = ...) -> None: ...

class RecordedEnd(_message.Message):
    __slots__ = ("header", "outcome", "error", "omitted_rejections")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    OMITTED_REJECTIONS_FIELD_NUMBER: _ClassVar[int]
    header: _common_pb2.Header
    outcome: _worker_pb2.OutcomeResponse
    error: str
    omitted_rejections: int
    def __init__(self, header: _Optional[_Union[_common_pb2.Header, _Mapping]] = ..., outcome: _Optional[_Union[_worker_pb2.OutcomeResponse, _Mapping]] = ..., error: _Optional[str] = ..., omitted_rejections: _Optional[int] = ...) -> None: ...

class RecordedPreview(_message.Message):
    __slots__ = ("timestamp", "data", "format", "frame_id")
    TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    FRAME_ID_FIELD_NUMBER: _ClassVar[int]
    timestamp: _timestamp_pb2.Timestamp
    data: bytes
    format: str
    frame_id: str
    def __init__(self, timestamp: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., data: _Optional[bytes] = ..., format: _Optional[str] = ..., frame_id: _Optional[str] = ...) -> None: ...
