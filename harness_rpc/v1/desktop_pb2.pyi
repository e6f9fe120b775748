from harness_rpc.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class MouseButton(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MOUSE_BUTTON_UNSPECIFIED: _ClassVar[MouseButton]
    MOUSE_BUTTON_LEFT: _ClassVar[MouseButton]
    MOUSE_BUTTON_RIGHT: _ClassVar[MouseButton]
    MOUSE_BUTTON_MIDDLE: _ClassVar[MouseButton]

class ScrollDirection(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SCROLL_DIRECTION_UNSPECIFIED: _ClassVar[ScrollDirection]
    SCROLL_DIRECTION_UP: _ClassVar[ScrollDirection]
    SCROLL_DIRECTION_DOWN: _ClassVar[ScrollDirection]
    SCROLL_DIRECTION_LEFT: _ClassVar[ScrollDirection]
    SCROLL_DIRECTION_RIGHT: _ClassVar[ScrollDirection]

class ElementAction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ELEMENT_ACTION_UNSPECIFIED: _ClassVar[ElementAction]
    ELEMENT_ACTION_CLICK: _ClassVar[ElementAction]
    ELEMENT_ACTION_INVOKE: _ClassVar[ElementAction]
    ELEMENT_ACTION_TOGGLE: _ClassVar[ElementAction]
    ELEMENT_ACTION_SELECT: _ClassVar[ElementAction]
    ELEMENT_ACTION_EXPAND: _ClassVar[ElementAction]
    ELEMENT_ACTION_COLLAPSE: _ClassVar[ElementAction]
    ELEMENT_ACTION_SET_VALUE: _ClassVar[ElementAction]
    ELEMENT_ACTION_SCROLL_INTO_VIEW: _ClassVar[ElementAction]

class ElementsStatus(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ELEMENTS_STATUS_UNSPECIFIED: _ClassVar[ElementsStatus]
    ELEMENTS_STATUS_COMPLETE: _ClassVar[ElementsStatus]
    ELEMENTS_STATUS_EMPTY: _ClassVar[ElementsStatus]
    ELEMENTS_STATUS_CUT_SHORT: _ClassVar[ElementsStatus]
    ELEMENTS_STATUS_NOT_READY: _ClassVar[ElementsStatus]
    ELEMENTS_STATUS_NO_BUS: _ClassVar[ElementsStatus]
MOUSE_BUTTON_UNSPECIFIED: MouseButton
MOUSE_BUTTON_LEFT: MouseButton
MOUSE_BUTTON_RIGHT: MouseButton
MOUSE_BUTTON_MIDDLE: MouseButton
SCROLL_DIRECTION_UNSPECIFIED: ScrollDirection
SCROLL_DIRECTION_UP: ScrollDirection
SCROLL_DIRECTION_DOWN: ScrollDirection
SCROLL_DIRECTION_LEFT: ScrollDirection
SCROLL_DIRECTION_RIGHT: ScrollDirection
ELEMENT_ACTION_UNSPECIFIED: ElementAction
ELEMENT_ACTION_CLICK: ElementAction
ELEMENT_ACTION_INVOKE: ElementAction
ELEMENT_ACTION_TOGGLE: ElementAction
ELEMENT_ACTION_SELECT: ElementAction
ELEMENT_ACTION_EXPAND: ElementAction
ELEMENT_ACTION_COLLAPSE: ElementAction
ELEMENT_ACTION_SET_VALUE: ElementAction
ELEMENT_ACTION_SCROLL_INTO_VIEW: ElementAction
ELEMENTS_STATUS_UNSPECIFIED: ElementsStatus
ELEMENTS_STATUS_COMPLETE: ElementsStatus
ELEMENTS_STATUS_EMPTY: ElementsStatus
ELEMENTS_STATUS_CUT_SHORT: ElementsStatus
ELEMENTS_STATUS_NOT_READY: ElementsStatus
ELEMENTS_STATUS_NO_BUS: ElementsStatus

class Click(_message.Message):
    __slots__ = ("x", "y", "window", "button", "count", "keys")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    BUTTON_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    x: float
    y: float
    window: str
    button: MouseButton
    count: int
    keys: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, x: _Optional[float] = ..., y: _Optional[float] = ..., window: _Optional[str] = ..., button: _Optional[_Union[MouseButton, str]] = ..., count: _Optional[int] = ..., keys: _Optional[_Iterable[str]] = ...) -> None: ...

class MovePointer(_message.Message):
    __slots__ = ("x", "y", "window")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    x: float
    y: float
    window: str
    def __init__(self, x: _Optional[float] = ..., y: _Optional[float] = ..., window: _Optional[str] = ...) -> None: ...

class ChangeButton(_message.Message):
    __slots__ = ("x", "y", "window", "button")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    BUTTON_FIELD_NUMBER: _ClassVar[int]
    x: float
    y: float
    window: str
    button: MouseButton
    def __init__(self, x: _Optional[float] = ..., y: _Optional[float] = ..., window: _Optional[str] = ..., button: _Optional[_Union[MouseButton, str]] = ...) -> None: ...

class ScreenPoint(_message.Message):
    __slots__ = ("x", "y")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    x: float
    y: float
    def __init__(self, x: _Optional[float] = ..., y: _Optional[float] = ...) -> None: ...

class Drag(_message.Message):
    __slots__ = ("x", "y", "to_x", "to_y", "window", "duration_ms", "path", "button", "keys")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    TO_X_FIELD_NUMBER: _ClassVar[int]
    TO_Y_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    DURATION_MS_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    BUTTON_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    x: float
    y: float
    to_x: float
    to_y: float
    window: str
    duration_ms: float
    path: _containers.RepeatedCompositeFieldContainer[ScreenPoint]
    button: MouseButton
    keys: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, x: _Optional[float] = ..., y: _Optional[float] = ..., to_x: _Optional[float] = ..., to_y: _Optional[float] = ..., window: _Optional[str] = ..., duration_ms: _Optional[float] = ..., path: _Optional[_Iterable[_Union[ScreenPoint, _Mapping]]] = ..., button: _Optional[_Union[MouseButton, str]] = ..., keys: _Optional[_Iterable[str]] = ...) -> None: ...

class Scroll(_message.Message):
    __slots__ = ("direction", "amount", "x", "y", "window", "dx", "dy", "keys")
    DIRECTION_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    DX_FIELD_NUMBER: _ClassVar[int]
    DY_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    direction: ScrollDirection
    amount: int
    x: float
    y: float
    window: str
    dx: float
    dy: float
    keys: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, direction: _Optional[_Union[ScrollDirection, str]] = ..., amount: _Optional[int] = ..., x: _Optional[float] = ..., y: _Optional[float] = ..., window: _Optional[str] = ..., dx: _Optional[float] = ..., dy: _Optional[float] = ..., keys: _Optional[_Iterable[str]] = ...) -> None: ...

class TypeText(_message.Message):
    __slots__ = ("text",)
    TEXT_FIELD_NUMBER: _ClassVar[int]
    text: str
    def __init__(self, text: _Optional[str] = ...) -> None: ...

class PressKeys(_message.Message):
    __slots__ = ("keys", "hold_ms")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    HOLD_MS_FIELD_NUMBER: _ClassVar[int]
    keys: _containers.RepeatedScalarFieldContainer[str]
    hold_ms: float
    def __init__(self, keys: _Optional[_Iterable[str]] = ..., hold_ms: _Optional[float] = ...) -> None: ...

class ChangeKeys(_message.Message):
    __slots__ = ("keys",)
    KEYS_FIELD_NUMBER: _ClassVar[int]
    keys: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, keys: _Optional[_Iterable[str]] = ...) -> None: ...

class Answer(_message.Message):
    __slots__ = ("text",)
    TEXT_FIELD_NUMBER: _ClassVar[int]
    text: str
    def __init__(self, text: _Optional[str] = ...) -> None: ...

class Wait(_message.Message):
    __slots__ = ("ms",)
    MS_FIELD_NUMBER: _ClassVar[int]
    ms: float
    def __init__(self, ms: _Optional[float] = ...) -> None: ...

class Act(_message.Message):
    __slots__ = ("element", "action", "value")
    ELEMENT_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    element: str
    action: ElementAction
    value: str
    def __init__(self, element: _Optional[str] = ..., action: _Optional[_Union[ElementAction, str]] = ..., value: _Optional[str] = ...) -> None: ...

class UseWindow(_message.Message):
    __slots__ = ("window",)
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    window: str
    def __init__(self, window: _Optional[str] = ...) -> None: ...

class Launch(_message.Message):
    __slots__ = ("app", "args")
    APP_FIELD_NUMBER: _ClassVar[int]
    ARGS_FIELD_NUMBER: _ClassVar[int]
    app: str
    args: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, app: _Optional[str] = ..., args: _Optional[_Iterable[str]] = ...) -> None: ...

class Noop(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DesktopCommand(_message.Message):
    __slots__ = ("click", "move", "drag", "scroll", "type", "key", "wait", "act", "use_window", "noop", "launch", "mouse_down", "mouse_up", "key_down", "key_up", "answer", "settle_ms")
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
    LAUNCH_FIELD_NUMBER: _ClassVar[int]
    MOUSE_DOWN_FIELD_NUMBER: _ClassVar[int]
    MOUSE_UP_FIELD_NUMBER: _ClassVar[int]
    KEY_DOWN_FIELD_NUMBER: _ClassVar[int]
    KEY_UP_FIELD_NUMBER: _ClassVar[int]
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    SETTLE_MS_FIELD_NUMBER: _ClassVar[int]
    click: Click
    move: MovePointer
    drag: Drag
    scroll: Scroll
    type: TypeText
    key: PressKeys
    wait: Wait
    act: Act
    use_window: UseWindow
    noop: Noop
    launch: Launch
    mouse_down: ChangeButton
    mouse_up: ChangeButton
    key_down: ChangeKeys
    key_up: ChangeKeys
    answer: Answer
    settle_ms: float
    def __init__(self, click: _Optional[_Union[Click, _Mapping]] = ..., move: _Optional[_Union[MovePointer, _Mapping]] = ..., drag: _Optional[_Union[Drag, _Mapping]] = ..., scroll: _Optional[_Union[Scroll, _Mapping]] = ..., type: _Optional[_Union[TypeText, _Mapping]] = ..., key: _Optional[_Union[PressKeys, _Mapping]] = ..., wait: _Optional[_Union[Wait, _Mapping]] = ..., act: _Optional[_Union[Act, _Mapping]] = ..., use_window: _Optional[_Union[UseWindow, _Mapping]] = ..., noop: _Optional[_Union[Noop, _Mapping]] = ..., launch: _Optional[_Union[Launch, _Mapping]] = ..., mouse_down: _Optional[_Union[ChangeButton, _Mapping]] = ..., mouse_up: _Optional[_Union[ChangeButton, _Mapping]] = ..., key_down: _Optional[_Union[ChangeKeys, _Mapping]] = ..., key_up: _Optional[_Union[ChangeKeys, _Mapping]] = ..., answer: _Optional[_Union[Answer, _Mapping]] = ..., settle_ms: _Optional[float] = ...) -> None: ...

class InputLimits(_message.Message):
    __slots__ = ("max_drag_ms", "max_scroll", "max_text_chars", "max_keys", "max_wait_ms", "unicode_text")
    MAX_DRAG_MS_FIELD_NUMBER: _ClassVar[int]
    MAX_SCROLL_FIELD_NUMBER: _ClassVar[int]
    MAX_TEXT_CHARS_FIELD_NUMBER: _ClassVar[int]
    MAX_KEYS_FIELD_NUMBER: _ClassVar[int]
    MAX_WAIT_MS_FIELD_NUMBER: _ClassVar[int]
    UNICODE_TEXT_FIELD_NUMBER: _ClassVar[int]
    max_drag_ms: int
    max_scroll: int
    max_text_chars: int
    max_keys: int
    max_wait_ms: int
    unicode_text: bool
    def __init__(self, max_drag_ms: _Optional[int] = ..., max_scroll: _Optional[int] = ..., max_text_chars: _Optional[int] = ..., max_keys: _Optional[int] = ..., max_wait_ms: _Optional[int] = ..., unicode_text: bool = ...) -> None: ...

class DesktopProfile(_message.Message):
    __slots__ = ("limits", "apps")
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    APPS_FIELD_NUMBER: _ClassVar[int]
    limits: InputLimits
    apps: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, limits: _Optional[_Union[InputLimits, _Mapping]] = ..., apps: _Optional[_Iterable[str]] = ...) -> None: ...

class WindowsRequest(_message.Message):
    __slots__ = ("episode_id",)
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    episode_id: str
    def __init__(self, episode_id: _Optional[str] = ...) -> None: ...

class Window(_message.Message):
    __slots__ = ("id", "app", "title", "rect", "minimized", "active", "url")
    ID_FIELD_NUMBER: _ClassVar[int]
    APP_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    RECT_FIELD_NUMBER: _ClassVar[int]
    MINIMIZED_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    id: str
    app: str
    title: str
    rect: _common_pb2.Rect
    minimized: bool
    active: bool
    url: str
    def __init__(self, id: _Optional[str] = ..., app: _Optional[str] = ..., title: _Optional[str] = ..., rect: _Optional[_Union[_common_pb2.Rect, _Mapping]] = ..., minimized: bool = ..., active: bool = ..., url: _Optional[str] = ...) -> None: ...

class WindowsResponse(_message.Message):
    __slots__ = ("header", "windows")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    WINDOWS_FIELD_NUMBER: _ClassVar[int]
    header: _common_pb2.Header
    windows: _containers.RepeatedCompositeFieldContainer[Window]
    def __init__(self, header: _Optional[_Union[_common_pb2.Header, _Mapping]] = ..., windows: _Optional[_Iterable[_Union[Window, _Mapping]]] = ...) -> None: ...

class ElementsRequest(_message.Message):
    __slots__ = ("episode_id", "window", "role", "text", "limit", "include_hidden")
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_HIDDEN_FIELD_NUMBER: _ClassVar[int]
    episode_id: str
    window: str
    role: str
    text: str
    limit: int
    include_hidden: bool
    def __init__(self, episode_id: _Optional[str] = ..., window: _Optional[str] = ..., role: _Optional[str] = ..., text: _Optional[str] = ..., limit: _Optional[int] = ..., include_hidden: bool = ...) -> None: ...

class Element(_message.Message):
    __slots__ = ("id", "role", "name", "value", "rect", "actions", "states", "depth")
    ID_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    RECT_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    id: str
    role: str
    name: str
    value: str
    rect: _common_pb2.Rect
    actions: _containers.RepeatedScalarFieldContainer[str]
    states: _containers.RepeatedScalarFieldContainer[str]
    depth: int
    def __init__(self, id: _Optional[str] = ..., role: _Optional[str] = ..., name: _Optional[str] = ..., value: _Optional[str] = ..., rect: _Optional[_Union[_common_pb2.Rect, _Mapping]] = ..., actions: _Optional[_Iterable[str]] = ..., states: _Optional[_Iterable[str]] = ..., depth: _Optional[int] = ...) -> None: ...

class ElementsResponse(_message.Message):
    __slots__ = ("header", "elements", "outline", "status", "detail")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    ELEMENTS_FIELD_NUMBER: _ClassVar[int]
    OUTLINE_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    header: _common_pb2.Header
    elements: _containers.RepeatedCompositeFieldContainer[Element]
    outline: _containers.RepeatedScalarFieldContainer[str]
    status: ElementsStatus
    detail: str
    def __init__(self, header: _Optional[_Union[_common_pb2.Header, _Mapping]] = ..., elements: _Optional[_Iterable[_Union[Element, _Mapping]]] = ..., outline: _Optional[_Iterable[str]] = ..., status: _Optional[_Union[ElementsStatus, str]] = ..., detail: _Optional[str] = ...) -> None: ...
