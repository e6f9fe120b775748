from harness_rpc.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ImageFormat(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    IMAGE_FORMAT_UNSPECIFIED: _ClassVar[ImageFormat]
    IMAGE_FORMAT_PNG: _ClassVar[ImageFormat]
    IMAGE_FORMAT_JPEG: _ClassVar[ImageFormat]
    IMAGE_FORMAT_RAW: _ClassVar[ImageFormat]
    IMAGE_FORMAT_LOSSLESS: _ClassVar[ImageFormat]

class PixelType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PIXEL_TYPE_UNSPECIFIED: _ClassVar[PixelType]
    PIXEL_TYPE_RGB: _ClassVar[PixelType]
    PIXEL_TYPE_GREY: _ClassVar[PixelType]
    PIXEL_TYPE_DEPTH: _ClassVar[PixelType]

class Compression(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    COMPRESSION_UNSPECIFIED: _ClassVar[Compression]
    COMPRESSION_LZ4: _ClassVar[Compression]
    COMPRESSION_ZSTD: _ClassVar[Compression]
IMAGE_FORMAT_UNSPECIFIED: ImageFormat
IMAGE_FORMAT_PNG: ImageFormat
IMAGE_FORMAT_JPEG: ImageFormat
IMAGE_FORMAT_RAW: ImageFormat
IMAGE_FORMAT_LOSSLESS: ImageFormat
PIXEL_TYPE_UNSPECIFIED: PixelType
PIXEL_TYPE_RGB: PixelType
PIXEL_TYPE_GREY: PixelType
PIXEL_TYPE_DEPTH: PixelType
COMPRESSION_UNSPECIFIED: Compression
COMPRESSION_LZ4: Compression
COMPRESSION_ZSTD: Compression

class ImageOptions(_message.Message):
    __slots__ = ("cameras", "format", "quality", "max_side", "crop", "link_megabits")
    CAMERAS_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    QUALITY_FIELD_NUMBER: _ClassVar[int]
    MAX_SIDE_FIELD_NUMBER: _ClassVar[int]
    CROP_FIELD_NUMBER: _ClassVar[int]
    LINK_MEGABITS_FIELD_NUMBER: _ClassVar[int]
    cameras: _containers.RepeatedScalarFieldContainer[str]
    format: ImageFormat
    quality: int
    max_side: int
    crop: _common_pb2.Rect
    link_megabits: int
    def __init__(self, cameras: _Optional[_Iterable[str]] = ..., format: _Optional[_Union[ImageFormat, str]] = ..., quality: _Optional[int] = ..., max_side: _Optional[int] = ..., crop: _Optional[_Union[_common_pb2.Rect, _Mapping]] = ..., link_megabits: _Optional[int] = ...) -> None: ...

class Placement(_message.Message):
    __slots__ = ("origin_x", "origin_y", "scale_x", "scale_y")
    ORIGIN_X_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_Y_FIELD_NUMBER: _ClassVar[int]
    SCALE_X_FIELD_NUMBER: _ClassVar[int]
    SCALE_Y_FIELD_NUMBER: _ClassVar[int]
    origin_x: int
    origin_y: int
    scale_x: float
    scale_y: float
    def __init__(self, origin_x: _Optional[int] = ..., origin_y: _Optional[int] = ..., scale_x: _Optional[float] = ..., scale_y: _Optional[float] = ...) -> None: ...

class Calibration(_message.Message):
    __slots__ = ("intrinsics", "camera_to_world")
    INTRINSICS_FIELD_NUMBER: _ClassVar[int]
    CAMERA_TO_WORLD_FIELD_NUMBER: _ClassVar[int]
    intrinsics: _containers.RepeatedScalarFieldContainer[float]
    camera_to_world: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, intrinsics: _Optional[_Iterable[float]] = ..., camera_to_world: _Optional[_Iterable[float]] = ...) -> None: ...

class RowMove(_message.Message):
    __slots__ = ("dx", "dy")
    DX_FIELD_NUMBER: _ClassVar[int]
    DY_FIELD_NUMBER: _ClassVar[int]
    dx: int
    dy: int
    def __init__(self, dx: _Optional[int] = ..., dy: _Optional[int] = ...) -> None: ...

class Stripe(_message.Message):
    __slots__ = ("layout", "layout_size", "residuals", "residuals_size")
    LAYOUT_FIELD_NUMBER: _ClassVar[int]
    LAYOUT_SIZE_FIELD_NUMBER: _ClassVar[int]
    RESIDUALS_FIELD_NUMBER: _ClassVar[int]
    RESIDUALS_SIZE_FIELD_NUMBER: _ClassVar[int]
    layout: bytes
    layout_size: int
    residuals: bytes
    residuals_size: int
    def __init__(self, layout: _Optional[bytes] = ..., layout_size: _Optional[int] = ..., residuals: _Optional[bytes] = ..., residuals_size: _Optional[int] = ...) -> None: ...

class Tiles(_message.Message):
    __slots__ = ("base", "checksum", "compression", "stripe_height", "moves", "stripes", "first_stripe")
    BASE_FIELD_NUMBER: _ClassVar[int]
    CHECKSUM_FIELD_NUMBER: _ClassVar[int]
    COMPRESSION_FIELD_NUMBER: _ClassVar[int]
    STRIPE_HEIGHT_FIELD_NUMBER: _ClassVar[int]
    MOVES_FIELD_NUMBER: _ClassVar[int]
    STRIPES_FIELD_NUMBER: _ClassVar[int]
    FIRST_STRIPE_FIELD_NUMBER: _ClassVar[int]
    base: int
    checksum: int
    compression: Compression
    stripe_height: int
    moves: _containers.RepeatedCompositeFieldContainer[RowMove]
    stripes: _containers.RepeatedCompositeFieldContainer[Stripe]
    first_stripe: int
    def __init__(self, base: _Optional[int] = ..., checksum: _Optional[int] = ..., compression: _Optional[_Union[Compression, str]] = ..., stripe_height: _Optional[int] = ..., moves: _Optional[_Iterable[_Union[RowMove, _Mapping]]] = ..., stripes: _Optional[_Iterable[_Union[Stripe, _Mapping]]] = ..., first_stripe: _Optional[int] = ...) -> None: ...

class Image(_message.Message):
    __slots__ = ("camera", "width", "height", "pixel_type", "placement", "calibration", "png", "jpeg", "raw", "tiles", "slot")
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    PIXEL_TYPE_FIELD_NUMBER: _ClassVar[int]
    PLACEMENT_FIELD_NUMBER: _ClassVar[int]
    CALIBRATION_FIELD_NUMBER: _ClassVar[int]
    PNG_FIELD_NUMBER: _ClassVar[int]
    JPEG_FIELD_NUMBER: _ClassVar[int]
    RAW_FIELD_NUMBER: _ClassVar[int]
    TILES_FIELD_NUMBER: _ClassVar[int]
    SLOT_FIELD_NUMBER: _ClassVar[int]
    camera: str
    width: int
    height: int
    pixel_type: PixelType
    placement: Placement
    calibration: Calibration
    png: bytes
    jpeg: bytes
    raw: bytes
    tiles: Tiles
    slot: int
    def __init__(self, camera: _Optional[str] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., pixel_type: _Optional[_Union[PixelType, str]] = ..., placement: _Optional[_Union[Placement, _Mapping]] = ..., calibration: _Optional[_Union[Calibration, _Mapping]] = ..., png: _Optional[bytes] = ..., jpeg: _Optional[bytes] = ..., raw: _Optional[bytes] = ..., tiles: _Optional[_Union[Tiles, _Mapping]] = ..., slot: _Optional[int] = ...) -> None: ...
