from harness_rpc.v1 import common_pb2 as _common_pb2
from harness_rpc.v1 import desktop_pb2 as _desktop_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DialogAction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DIALOG_ACTION_UNSPECIFIED: _ClassVar[DialogAction]
    DIALOG_ACTION_ACCEPT: _ClassVar[DialogAction]
    DIALOG_ACTION_DISMISS: _ClassVar[DialogAction]
DIALOG_ACTION_UNSPECIFIED: DialogAction
DIALOG_ACTION_ACCEPT: DialogAction
DIALOG_ACTION_DISMISS: DialogAction

class Navigate(_message.Message):
    __slots__ = ("url",)
    URL_FIELD_NUMBER: _ClassVar[int]
    url: str
    def __init__(self, url: _Optional[str] = ...) -> None: ...

class Back(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Forward(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Dialog(_message.Message):
    __slots__ = ("action", "text")
    ACTION_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    action: DialogAction
    text: str
    def __init__(self, action: _Optional[_Union[DialogAction, str]] = ..., text: _Optional[str] = ...) -> None: ...

class Upload(_message.Message):
    __slots__ = ("element", "files")
    ELEMENT_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    element: str
    files: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, element: _Optional[str] = ..., files: _Optional[_Iterable[str]] = ...) -> None: ...

class BrowserCommand(_message.Message):
    __slots__ = ("click", "move", "drag", "scroll", "type", "key", "wait", "act", "use_window", "noop", "navigate", "back", "forward", "dialog", "mouse_down", "mouse_up", "key_down", "key_up", "answer", "upload", "settle_ms")
    CLICK_FIELD_NUMBER: _ClassVar[int]
    MOVE_FIELD_NUMBER: _ClassVar[int]
    DRAG_FIELD_NUMBER: _ClassVar[int]
    SCROLL_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    ACT_FIELD_NUMBER: _ClassVar[int]
    USE_WINDOW_FIELD_NUMBER: _ClassVar[int]
    NOOP_FIELD_NUMBER: _ClassVar[int]
    NAVIGATE_FIELD_NUMBER: _ClassVar[int]
    BACK_FIELD_NUMBER: _ClassVar[int]
    FORWARD_FIELD_NUMBER: _ClassVar[int]
    DIALOG_FIELD_NUMBER: _ClassVar[int]
    MOUSE_DOWN_FIELD_NUMBER: _ClassVar[int]
    MOUSE_UP_FIELD_NUMBER: _ClassVar[int]
    KEY_DOWN_FIELD_NUMBER: _ClassVar[int]
    KEY_UP_FIELD_NUMBER: _ClassVar[int]
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    UPLOAD_FIELD_NUMBER: _ClassVar[int]
    SETTLE_MS_FIELD_NUMBER: _ClassVar[int]
    click: _desktop_pb2.Click
    move: _desktop_pb2.MovePointer
    drag: _desktop_pb2.Drag
    scroll: _desktop_pb2.Scroll
    type: _desktop_pb2.TypeText
    key: _desktop_pb2.PressKeys
    wait: _desktop_pb2.Wait
    act: _desktop_pb2.Act
    use_window: _desktop_pb2.UseWindow
    noop: _desktop_pb2.Noop
    navigate: Navigate
    back: Back
    forward: Forward
    dialog: Dialog
    mouse_down: _desktop_pb2.ChangeButton
    mouse_up: _desktop_pb2.ChangeButton
    key_down: _desktop_pb2.ChangeKeys
    key_up: _desktop_pb2.ChangeKeys
    answer: _desktop_pb2.Answer
    upload: Upload
    settle_ms: float
    def __init__(self, click: _Optional[_Union[_desktop_pb2.Click, _Mapping]] = ..., move: _Optional[_Union[_desktop_pb2.MovePointer, _Mapping]] = ..., drag: _Optional[_Union[_desktop_pb2.Drag, _Mapping]] = ..., scroll: _Optional[_Union[_desktop_pb2.Scroll, _Mapping]] = ..., type: _Optional[_Union[_desktop_pb2.TypeText, _Mapping]] = ..., key: _Optional[_Union[_desktop_pb2.PressKeys, _Mapping]] = ..., wait: _Optional[_Union[_desktop_pb2.Wait, _Mapping]] = ..., act: _Optional[_Union[_desktop_pb2.Act, _Mapping]] = ..., use_window: _Optional[_Union[_desktop_pb2.UseWindow, _Mapping]] = ..., noop: _Optional[_Union[_desktop_pb2.Noop, _Mapping]] = ..., navigate: _Optional[_Union[Navigate, _Mapping]] = ..., back: _Optional[_Union[Back, _Mapping]] = ..., forward: _Optional[_Union[Forward, _Mapping]] = ..., dialog: _Optional[_Union[Dialog, _Mapping]] = ..., mouse_down: _Optional[_Union[_desktop_pb2.ChangeButton, _Mapping]] = ..., mouse_up: _Optional[_Union[_desktop_pb2.ChangeButton, _Mapping]] = ..., key_down: _Optional[_Union[_desktop_pb2.ChangeKeys, _Mapping]] = ..., key_up: _Optional[_Union[_desktop_pb2.ChangeKeys, _Mapping]] = ..., answer: _Optional[_Union[_desktop_pb2.Answer, _Mapping]] = ..., upload: _Optional[_Union[Upload, _Mapping]] = ..., settle_ms: _Optional[float] = ...) -> None: ...

class BrowserProfile(_message.Message):
    __slots__ = ("limits", "allowed_origins")
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    ALLOWED_ORIGINS_FIELD_NUMBER: _ClassVar[int]
    limits: _desktop_pb2.InputLimits
    allowed_origins: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, limits: _Optional[_Union[_desktop_pb2.InputLimits, _Mapping]] = ..., allowed_origins: _Optional[_Iterable[str]] = ...) -> None: ...

class PageTextRequest(_message.Message):
    __slots__ = ("episode_id", "offset", "limit")
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    episode_id: str
    offset: int
    limit: int
    def __init__(self, episode_id: _Optional[str] = ..., offset: _Optional[int] = ..., limit: _Optional[int] = ...) -> None: ...

class Link(_message.Message):
    __slots__ = ("text", "url")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    text: str
    url: str
    def __init__(self, text: _Optional[str] = ..., url: _Optional[str] = ...) -> None: ...

class PageTextResponse(_message.Message):
    __slots__ = ("header", "url", "title", "text", "links", "total_chars", "truncated")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    LINKS_FIELD_NUMBER: _ClassVar[int]
    TOTAL_CHARS_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    header: _common_pb2.Header
    url: str
    title: str
    text: str
    links: _containers.RepeatedCompositeFieldContainer[Link]
    total_chars: int
    truncated: bool
    def __init__(self, header: _Optional[_Union[_common_pb2.Header, _Mapping]] = ..., url: _Optional[str] = ..., title: _Optional[str] = ..., text: _Optional[str] = ..., links: _Optional[_Iterable[_Union[Link, _Mapping]]] = ..., total_chars: _Optional[int] = ..., truncated: bool = ...) -> None: ...
