"""Free-form values as JSON, which keeps 3 apart from 3.0 and every digit of a large integer."""

import json
import os
from collections.abc import Mapping
from typing import Any


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"a {type(value).__name__} is not a number, string, list or dict")


# `json.dumps` builds this encoder anew at each call, which takes longer than a small state does.
_encode = json.encoder.c_make_encoder(  # type: ignore[attr-defined]
    None, _plain, json.encoder.encode_basestring_ascii, None, ":", ",", False, False, True
)


def dumps(value: object) -> str:
    return "".join(_encode(value, 0))


loads = json.loads


def valid_text(text: str) -> str:
    """A worker's text may hold half a surrogate pair, which UTF-8 can't."""
    return text.encode(errors="backslashreplace").decode()
