from harness_rpc.v1 import common_pb2 as _common_pb2
from harness_rpc.v1 import value_pb2 as _value_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Autoreset(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    AUTORESET_UNSPECIFIED: _ClassVar[Autoreset]
    AUTORESET_NEXT_STEP: _ClassVar[Autoreset]
    AUTORESET_SAME_STEP: _ClassVar[Autoreset]
    AUTORESET_DISABLED: _ClassVar[Autoreset]
AUTORESET_UNSPECIFIED: Autoreset
AUTORESET_NEXT_STEP: Autoreset
AUTORESET_SAME_STEP: Autoreset
AUTORESET_DISABLED: Autoreset

class OpenBatchRequest(_message.Message):
    __slots__ = ("batch_id", "count", "autoreset", "task", "step_limit", "count_rejections", "info_by_row", "cameras", "state", "max_side")
    BATCH_ID_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    AUTORESET_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    STEP_LIMIT_FIELD_NUMBER: _ClassVar[int]
    COUNT_REJECTIONS_FIELD_NUMBER: _ClassVar[int]
    INFO_BY_ROW_FIELD_NUMBER: _ClassVar[int]
    CAMERAS_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    MAX_SIDE_FIELD_NUMBER: _ClassVar[int]
    batch_id: str
    count: int
    autoreset: Autoreset
    task: str
    step_limit: int
    count_rejections: bool
    info_by_row: bool
    cameras: Names
    state: Names
    max_side: int
    def __init__(self, batch_id: _Optional[str] = ..., count: _Optional[int] = ..., autoreset: _Optional[_Union[Autoreset, str]] = ..., task: _Optional[str] = ..., step_limit: _Optional[int] = ..., count_rejections: bool = ..., info_by_row: bool = ..., cameras: _Optional[_Union[Names, _Mapping]] = ..., state: _Optional[_Union[Names, _Mapping]] = ..., max_side: _Optional[int] = ...) -> None: ...

class Names(_message.Message):
    __slots__ = ("names",)
    NAMES_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, names: _Optional[_Iterable[str]] = ...) -> None: ...

class OpenBatchResponse(_message.Message):
    __slots__ = ("count", "autoreset", "action_space_json", "observation_space_json", "spec", "metadata", "wrappers", "native", "shortcut")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    AUTORESET_FIELD_NUMBER: _ClassVar[int]
    ACTION_SPACE_JSON_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_SPACE_JSON_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    WRAPPERS_FIELD_NUMBER: _ClassVar[int]
    NATIVE_FIELD_NUMBER: _ClassVar[int]
    SHORTCUT_FIELD_NUMBER: _ClassVar[int]
    count: int
    autoreset: Autoreset
    action_space_json: str
    observation_space_json: str
    spec: _value_pb2.Value
    metadata: _value_pb2.Value
    wrappers: _containers.RepeatedScalarFieldContainer[str]
    native: bool
    shortcut: Shortcut
    def __init__(self, count: _Optional[int] = ..., autoreset: _Optional[_Union[Autoreset, str]] = ..., action_space_json: _Optional[str] = ..., observation_space_json: _Optional[str] = ..., spec: _Optional[_Union[_value_pb2.Value, _Mapping]] = ..., metadata: _Optional[_Union[_value_pb2.Value, _Mapping]] = ..., wrappers: _Optional[_Iterable[str]] = ..., native: bool = ..., shortcut: _Optional[_Union[Shortcut, _Mapping]] = ...) -> None: ...

class Shortcut(_message.Message):
    __slots__ = ("key", "processes")
    KEY_FIELD_NUMBER: _ClassVar[int]
    PROCESSES_FIELD_NUMBER: _ClassVar[int]
    key: bytes
    processes: _containers.RepeatedCompositeFieldContainer[RowProcess]
    def __init__(self, key: _Optional[bytes] = ..., processes: _Optional[_Iterable[_Union[RowProcess, _Mapping]]] = ...) -> None: ...

class RowProcess(_message.Message):
    __slots__ = ("socket", "pinned", "core")
    SOCKET_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    CORE_FIELD_NUMBER: _ClassVar[int]
    socket: str
    pinned: bool
    core: int
    def __init__(self, socket: _Optional[str] = ..., pinned: bool = ..., core: _Optional[int] = ...) -> None: ...

class StepBatchRequest(_message.Message):
    __slots__ = ("batch_id", "step", "actions", "reset", "attribute")
    BATCH_ID_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    RESET_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTE_FIELD_NUMBER: _ClassVar[int]
    batch_id: str
    step: int
    actions: _value_pb2.Value
    reset: BatchReset
    attribute: BatchAttribute
    def __init__(self, batch_id: _Optional[str] = ..., step: _Optional[int] = ..., actions: _Optional[_Union[_value_pb2.Value, _Mapping]] = ..., reset: _Optional[_Union[BatchReset, _Mapping]] = ..., attribute: _Optional[_Union[BatchAttribute, _Mapping]] = ...) -> None: ...

class BatchReset(_message.Message):
    __slots__ = ("seed", "options")
    SEED_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    seed: _value_pb2.Value
    options: _value_pb2.Value
    def __init__(self, seed: _Optional[_Union[_value_pb2.Value, _Mapping]] = ..., options: _Optional[_Union[_value_pb2.Value, _Mapping]] = ...) -> None: ...

class BatchAttribute(_message.Message):
    __slots__ = ("name", "rows", "arguments", "keywords", "values")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    KEYWORDS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    name: str
    rows: _containers.RepeatedScalarFieldContainer[int]
    arguments: _value_pb2.Value
    keywords: _value_pb2.Value
    values: _value_pb2.Values
    def __init__(self, name: _Optional[str] = ..., rows: _Optional[_Iterable[int]] = ..., arguments: _Optional[_Union[_value_pb2.Value, _Mapping]] = ..., keywords: _Optional[_Union[_value_pb2.Value, _Mapping]] = ..., values: _Optional[_Union[_value_pb2.Values, _Mapping]] = ...) -> None: ...

class StepBatchResponse(_message.Message):
    __slots__ = ("transitions", "results", "infos", "rejections", "failures")
    TRANSITIONS_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    INFOS_FIELD_NUMBER: _ClassVar[int]
    REJECTIONS_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    transitions: Transitions
    results: _containers.RepeatedCompositeFieldContainer[_value_pb2.Value]
    infos: _containers.RepeatedCompositeFieldContainer[Infos]
    rejections: _containers.RepeatedCompositeFieldContainer[RowRejection]
    failures: _containers.RepeatedCompositeFieldContainer[RowFailure]
    def __init__(self, transitions: _Optional[_Union[Transitions, _Mapping]] = ..., results: _Optional[_Iterable[_Union[_value_pb2.Value, _Mapping]]] = ..., infos: _Optional[_Iterable[_Union[Infos, _Mapping]]] = ..., rejections: _Optional[_Iterable[_Union[RowRejection, _Mapping]]] = ..., failures: _Optional[_Iterable[_Union[RowFailure, _Mapping]]] = ...) -> None: ...

class Transitions(_message.Message):
    __slots__ = ("observations", "rewards", "terminated", "truncated")
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    TERMINATED_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    observations: _value_pb2.Value
    rewards: _value_pb2.Array
    terminated: _value_pb2.Array
    truncated: _value_pb2.Array
    def __init__(self, observations: _Optional[_Union[_value_pb2.Value, _Mapping]] = ..., rewards: _Optional[_Union[_value_pb2.Array, _Mapping]] = ..., terminated: _Optional[_Union[_value_pb2.Array, _Mapping]] = ..., truncated: _Optional[_Union[_value_pb2.Array, _Mapping]] = ...) -> None: ...

class Infos(_message.Message):
    __slots__ = ("rows", "layout", "records", "info")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    LAYOUT_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    INFO_FIELD_NUMBER: _ClassVar[int]
    rows: _containers.RepeatedScalarFieldContainer[int]
    layout: InfoLayout
    records: bytes
    info: _value_pb2.Value
    def __init__(self, rows: _Optional[_Iterable[int]] = ..., layout: _Optional[_Union[InfoLayout, _Mapping]] = ..., records: _Optional[bytes] = ..., info: _Optional[_Union[_value_pb2.Value, _Mapping]] = ...) -> None: ...

class InfoLayout(_message.Message):
    __slots__ = ("keys", "types")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    TYPES_FIELD_NUMBER: _ClassVar[int]
    keys: _containers.RepeatedScalarFieldContainer[str]
    types: _containers.RepeatedCompositeFieldContainer[_value_pb2.Array]
    def __init__(self, keys: _Optional[_Iterable[str]] = ..., types: _Optional[_Iterable[_Union[_value_pb2.Array, _Mapping]]] = ...) -> None: ...

class RowRejection(_message.Message):
    __slots__ = ("row", "reasons")
    ROW_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    row: int
    reasons: _containers.RepeatedCompositeFieldContainer[_common_pb2.Reason]
    def __init__(self, row: _Optional[int] = ..., reasons: _Optional[_Iterable[_Union[_common_pb2.Reason, _Mapping]]] = ...) -> None: ...

class RowFailure(_message.Message):
    __slots__ = ("row", "error", "process_died")
    ROW_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    PROCESS_DIED_FIELD_NUMBER: _ClassVar[int]
    row: int
    error: _common_pb2.Error
    process_died: bool
    def __init__(self, row: _Optional[int] = ..., error: _Optional[_Union[_common_pb2.Error, _Mapping]] = ..., process_died: bool = ...) -> None: ...

class CloseBatchRequest(_message.Message):
    __slots__ = ("batch_id",)
    BATCH_ID_FIELD_NUMBER: _ClassVar[int]
    batch_id: str
    def __init__(self, batch_id: _Optional[str] = ...) -> None: ...

class CloseBatchResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
