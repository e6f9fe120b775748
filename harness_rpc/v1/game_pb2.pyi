from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GameCommand(_message.Message):
    __slots__ = ("keys", "buttons", "dx", "dy")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    BUTTONS_FIELD_NUMBER: _ClassVar[int]
    DX_FIELD_NUMBER: _ClassVar[int]
    DY_FIELD_NUMBER: _ClassVar[int]
    keys: _containers.RepeatedScalarFieldContainer[str]
    buttons: _containers.RepeatedScalarFieldContainer[str]
    dx: float
    dy: float
    def __init__(self, keys: _Optional[_Iterable[str]] = ..., buttons: _Optional[_Iterable[str]] = ..., dx: _Optional[float] = ..., dy: _Optional[float] = ...) -> None: ...

class Channel(_message.Message):
    __slots__ = ("name", "controls")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CONTROLS_FIELD_NUMBER: _ClassVar[int]
    name: str
    controls: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., controls: _Optional[_Iterable[str]] = ...) -> None: ...

class Fairness(_message.Message):
    __slots__ = ("max_keys_down", "max_turn_px", "max_presses_per_second")
    MAX_KEYS_DOWN_FIELD_NUMBER: _ClassVar[int]
    MAX_TURN_PX_FIELD_NUMBER: _ClassVar[int]
    MAX_PRESSES_PER_SECOND_FIELD_NUMBER: _ClassVar[int]
    max_keys_down: int
    max_turn_px: float
    max_presses_per_second: int
    def __init__(self, max_keys_down: _Optional[int] = ..., max_turn_px: _Optional[float] = ..., max_presses_per_second: _Optional[int] = ...) -> None: ...

class GameProfile(_message.Message):
    __slots__ = ("keys", "buttons", "channels", "fairness")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    BUTTONS_FIELD_NUMBER: _ClassVar[int]
    CHANNELS_FIELD_NUMBER: _ClassVar[int]
    FAIRNESS_FIELD_NUMBER: _ClassVar[int]
    keys: _containers.RepeatedScalarFieldContainer[str]
    buttons: _containers.RepeatedScalarFieldContainer[str]
    channels: _containers.RepeatedCompositeFieldContainer[Channel]
    fairness: Fairness
    def __init__(self, keys: _Optional[_Iterable[str]] = ..., buttons: _Optional[_Iterable[str]] = ..., channels: _Optional[_Iterable[_Union[Channel, _Mapping]]] = ..., fairness: _Optional[_Union[Fairness, _Mapping]] = ...) -> None: ...
