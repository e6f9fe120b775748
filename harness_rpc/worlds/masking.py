"""Takes secrets out of text, data, errors and streams before any of them is kept."""

import base64
import builtins
import json
import os
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from harness_rpc.worlds.errors import WorldError

MASK = "***"
_SHORTEST = 4  # Masking less would ruin a log, and give the secret away by what is missing.
_SHORTEST_PART = 8  # of a spelling in Base64, which other data must not hold by chance
_LONGEST_LINE = 1 << 16


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        self.secrets = tuple(secrets)
        forms = {form for secret in self.secrets for form in _forms(secret)}
        known = sorted(
            {form for form in forms if len(form) >= _SHORTEST}, key=lambda f: (-len(f), f)
        )
        # One search for each form is many times quicker than a regular expression for all.
        self._texts, self._bytes = known, list(map(os.fsencode, known))
        self.longest = max(map(len, self._bytes), default=0)

    def text(self, text: str) -> str:
        for form in self._texts:
            text = text.replace(form, MASK)
        return text

    def bytes(self, content: bytes) -> bytes:
        for form in self._bytes:
            content = content.replace(form, MASK.encode())
        return content

    def safe_cut(self, content: builtins.bytes) -> int:
        """A place near the end that is within no secret, whatever may follow `content`."""
        cut = max(0, len(content) - self.longest)
        across = (content.find(f, max(0, cut - len(f) + 1), cut + len(f) - 1) for f in self._bytes)
        return min((start for start in across if start >= 0), default=cut)

    def data(self, value: Any) -> Any:
        """Masks each string in what JSON can hold."""
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.data, value))
        return self.text(value) if isinstance(value, str) else value

    def error(self, error: Exception) -> Exception:
        """The same error with its arguments masked or, if that is not enough, a stand-in."""
        if self._shows_in(error):
            error.args = tuple(map(self.data, error.args))
        if self._shows_in(error):
            return WorldError(self.text(f"{type(error).__name__}: {error}"))
        return error

    def _shows_in(self, error: Exception) -> bool:
        shown = "".join([*traceback.format_exception(error), repr(error)])
        return self.text(shown) != shown


class MaskedStream:
    """Passes on whole lines, so that a secret which arrives in two pieces is still found."""

    def __init__(self, mask: Mask, write: Callable[[bytes], object]) -> None:
        self._mask, self._write, self._held = mask, write, b""

    def write(self, chunk: bytes) -> None:
        lines, end, self._held = (self._held + chunk).rpartition(b"\n")
        if end:
            self._write(self._mask.bytes(lines + end))
        if len(self._held) > _LONGEST_LINE:
            cut = self._mask.safe_cut(self._held)
            self._write(self._mask.bytes(self._held[:cut]))
            self._held = self._held[cut:]

    def close(self) -> None:
        if self._held:
            self._write(self._mask.bytes(self._held))


def _forms(secret: str) -> Iterator[str]:
    """The spellings in which programs print a secret by accident."""
    if len(secret) < _SHORTEST:
        return
    raw = os.fsencode(secret)
    yield from (secret, *map(str.strip, secret.splitlines()))
    yield from (json.dumps(secret, ensure_ascii=each)[1:-1] for each in (True, False))
    yield from (repr(secret)[1:-1], repr(raw)[2:-1])
    yield from (quote(raw), quote(raw, safe=""), quote_plus(raw))
    yield base64.b64encode(raw).decode()
    yield from (part for part in _base64_parts(raw) if len(part) >= _SHORTEST_PART)


def _base64_parts(raw: bytes) -> Iterator[str]:
    """The characters that depend on these bytes alone, wherever they stand in what is encoded."""
    for before in range(3):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            text = encode(bytes(before) + raw).decode()
            yield text[(8 * before + 5) // 6 : 8 * (before + len(raw)) // 6]
    text = base64.b64encode(raw).decode()[: 8 * len(raw) // 6]
    yield from (text[start : start + 76] for start in range(0, len(text), 76))  # as `base64` wraps
