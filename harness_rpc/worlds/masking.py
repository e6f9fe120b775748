"""Replaces secrets by *** in text, data, errors and streams, before any of them is stored."""

import base64
import builtins
import json
import os
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from harness_rpc.episodes.summary import map_strings
from harness_rpc.worlds.errors import WorldError

MASK = "***"
_MIN_SECRET_CHARS = 4  # Masking a shorter one would garble the log, and so reveal it.
_MIN_BASE64_CHARS = 8  # A shorter piece of Base64 could occur in other data by chance.
_MAX_LINE_BYTES = 1 << 16


class SecretMask:
    """Replaces a set of secrets, in each of their common encodings, by ***."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self.secrets = tuple(secrets)
        forms = {form for secret in self.secrets for form in _encodings(secret)}
        long_enough = (form for form in forms if len(form) >= _MIN_SECRET_CHARS)
        # One search for each form is many times quicker than a regular expression for all.
        self._texts = sorted(long_enough, key=lambda form: (-len(form), form))
        self._bytes = list(map(os.fsencode, self._texts))

    def text(self, text: str) -> str:
        for form in self._texts:
            text = text.replace(form, MASK)
        return text

    def bytes(self, content: bytes) -> bytes:
        for form in self._bytes:
            content = content.replace(form, MASK.encode())
        return content

    def safe_cut(self, content: builtins.bytes) -> int:
        """An index near the end of `content` that splits no secret, whatever bytes follow."""
        cut = max(0, len(content) - max(map(len, self._bytes), default=0))
        across = (content.find(f, max(0, cut - len(f) + 1), cut + len(f) - 1) for f in self._bytes)
        return min((start for start in across if start >= 0), default=cut)

    def data(self, value: Any) -> Any:
        """Masks each string in JSON data, keys included."""
        return map_strings(self.text, value)

    def error(self, error: Exception) -> Exception:
        """`error` with its arguments masked, or a new WorldError if it would still leak."""
        if self._leaks(error):
            error.args = tuple(map(self.data, error.args))
        if self._leaks(error):
            return WorldError(self.text(f"{type(error).__name__}: {error}"))
        return error

    def _leaks(self, error: Exception) -> bool:
        shown = "".join([*traceback.format_exception(error), repr(error)])
        return self.text(shown) != shown


class MaskedStream:
    """A stream that masks whole lines, so that a secret split over two writes is still found."""

    def __init__(self, mask: SecretMask, write: Callable[[bytes], object]) -> None:
        self._mask, self._write, self._buffer = mask, write, b""

    def write(self, chunk: bytes) -> None:
        lines, end, self._buffer = (self._buffer + chunk).rpartition(b"\n")
        if end:
            self._write(self._mask.bytes(lines + end))
        if len(self._buffer) > _MAX_LINE_BYTES:
            cut = self._mask.safe_cut(self._buffer)
            self._write(self._mask.bytes(self._buffer[:cut]))
            self._buffer = self._buffer[cut:]

    def close(self) -> None:
        if self._buffer:
            self._write(self._mask.bytes(self._buffer))


def _encodings(secret: str) -> Iterator[str]:
    """The encodings in which programs print a secret by accident."""
    if len(secret) < _MIN_SECRET_CHARS:
        return
    raw = os.fsencode(secret)
    yield from (secret, *map(str.strip, secret.splitlines()))
    yield from (json.dumps(secret, ensure_ascii=each)[1:-1] for each in (True, False))
    yield from (repr(secret)[1:-1], repr(raw)[2:-1])
    yield from (quote(raw), quote(raw, safe=""), quote_plus(raw))
    yield base64.b64encode(raw).decode()
    yield from (part for part in _base64_parts(raw) if len(part) >= _MIN_BASE64_CHARS)


def _base64_parts(raw: bytes) -> Iterator[str]:
    """The Base64 characters that depend on `raw` alone, at each offset in a longer input."""
    for before in range(3):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            text = encode(bytes(before) + raw).decode()
            yield text[(8 * before + 5) // 6 : 8 * (before + len(raw)) // 6]
    text = base64.b64encode(raw).decode()[: 8 * len(raw) // 6]
    yield from (text[start : start + 76] for start in range(0, len(text), 76))  # as `base64` wraps
