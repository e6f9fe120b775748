"""How the peers pack a frame. None ships an image codec, so each is lent fast, common ones."""

from collections.abc import Sequence

import cramjam
import numpy as np
import pybase64
import simplejpeg

from benchmarks.contenders import JPEG_QUALITY


def encode(frame: np.ndarray, encoding: str) -> bytes:
    match encoding:
        case "raw":
            return frame.tobytes()
        case "zstd":
            return bytes(cramjam.zstd.compress(frame.reshape(-1), level=1))
        case "jpeg":
            return simplejpeg.encode_jpeg(frame, JPEG_QUALITY, colorsubsampling="420", fastdct=True)
    raise ValueError(encoding)


def decode(data: bytes, shape: Sequence[int], encoding: str) -> np.ndarray:
    match encoding:
        case "raw":
            return np.frombuffer(data, np.uint8).reshape(shape)
        case "zstd":
            frame = np.empty(shape, np.uint8)
            cramjam.zstd.decompress_into(data, frame.reshape(-1))
            return frame
        case "jpeg":
            return simplejpeg.decode_jpeg(data, fastdct=True, fastupsample=True)
    raise ValueError(encoding)


def to_json(frame: np.ndarray | None, encoding: str) -> dict | None:
    if frame is None:
        return None
    data = frame.data if encoding == "raw" else encode(frame, encoding)
    return {"shape": frame.shape, "data": pybase64.b64encode_as_string(data)}


def from_json(image: dict | None, encoding: str) -> np.ndarray | None:
    if image is None:
        return None
    return decode(pybase64.b64decode(image["data"], validate=True), image["shape"], encoding)
