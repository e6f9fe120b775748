from google.protobuf import descriptor_pb2 as _descriptor_pb2
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Access(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ACCESS_UNSPECIFIED: _ClassVar[Access]
    ACCESS_READ: _ClassVar[Access]
    ACCESS_ACT: _ClassVar[Access]
    ACCESS_RUN: _ClassVar[Access]

class Ending(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ENDING_UNSPECIFIED: _ClassVar[Ending]
    ENDING_TERMINATED: _ClassVar[Ending]
    ENDING_STEP_LIMIT: _ClassVar[Ending]
    ENDING_OUTCOME_READ: _ClassVar[Ending]
    ENDING_WORKER_ERROR: _ClassVar[Ending]

class ErrorCode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ERROR_CODE_UNSPECIFIED: _ClassVar[ErrorCode]
    ERROR_CODE_BAD_REQUEST: _ClassVar[ErrorCode]
    ERROR_CODE_UNAUTHENTICATED: _ClassVar[ErrorCode]
    ERROR_CODE_PERMISSION_DENIED: _ClassVar[ErrorCode]
    ERROR_CODE_WRONG_EPISODE: _ClassVar[ErrorCode]
    ERROR_CODE_STALE_STEP: _ClassVar[ErrorCode]
    ERROR_CODE_EPISODE_ENDED: _ClassVar[ErrorCode]
    ERROR_CODE_OUTCOME_CLAIMED: _ClassVar[ErrorCode]
    ERROR_CODE_UNSUPPORTED: _ClassVar[ErrorCode]
    ERROR_CODE_WORKER_ERROR: _ClassVar[ErrorCode]
    ERROR_CODE_LIMIT_EXCEEDED: _ClassVar[ErrorCode]
    ERROR_CODE_RECORD_ERROR: _ClassVar[ErrorCode]
ACCESS_UNSPECIFIED: Access
ACCESS_READ: Access
ACCESS_ACT: Access
ACCESS_RUN: Access
ENDING_UNSPECIFIED: Ending
ENDING_TERMINATED: Ending
ENDING_STEP_LIMIT: Ending
ENDING_OUTCOME_READ: Ending
ENDING_WORKER_ERROR: Ending
ERROR_CODE_UNSPECIFIED: ErrorCode
ERROR_CODE_BAD_REQUEST: ErrorCode
ERROR_CODE_UNAUTHENTICATED: ErrorCode
ERROR_CODE_PERMISSION_DENIED: ErrorCode
ERROR_CODE_WRONG_EPISODE: ErrorCode
ERROR_CODE_STALE_STEP: ErrorCode
ERROR_CODE_EPISODE_ENDED: ErrorCode
ERROR_CODE_OUTCOME_CLAIMED: ErrorCode
ERROR_CODE_UNSUPPORTED: ErrorCode
ERROR_CODE_WORKER_ERROR: ErrorCode
ERROR_CODE_LIMIT_EXCEEDED: ErrorCode
ERROR_CODE_RECORD_ERROR: ErrorCode
ACCESS_FIELD_NUMBER: _ClassVar[int]
access: _descriptor.FieldDescriptor

class Header(_message.Message):
    __slots__ = ("episode_id", "step", "ending", "frame")
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    episode_id: str
    step: int
    ending: Ending
    frame: int
    def __init__(self, episode_id: _Optional[str] = ..., step: _Optional[int] = ..., ending: _Optional[_Union[Ending, str]] = ..., frame: _Optional[int] = ...) -> None: ...

class Reason(_message.Message):
    __slots__ = ("check", "got_json", "limit_json", "message")
    CHECK_FIELD_NUMBER: _ClassVar[int]
    GOT_JSON_FIELD_NUMBER: _ClassVar[int]
    LIMIT_JSON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    check: str
    got_json: str
    limit_json: str
    message: str
    def __init__(self, check: _Optional[str] = ..., got_json: _Optional[str] = ..., limit_json: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("code", "message", "header")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    code: ErrorCode
    message: str
    header: Header
    def __init__(self, code: _Optional[_Union[ErrorCode, str]] = ..., message: _Optional[str] = ..., header: _Optional[_Union[Header, _Mapping]] = ...) -> None: ...

class Size(_message.Message):
    __slots__ = ("width", "height")
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    width: int
    height: int
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ...) -> None: ...

class Rect(_message.Message):
    __slots__ = ("x", "y", "width", "height")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    x: int
    y: int
    width: int
    height: int
    def __init__(self, x: _Optional[int] = ..., y: _Optional[int] = ..., width: _Optional[int] = ..., height: _Optional[int] = ...) -> None: ...
