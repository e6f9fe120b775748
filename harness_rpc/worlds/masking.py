"""Takes secrets out of text, data, errors and streams before any of them is kept."""

import base64
import json
import os
import re
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import quote

from harness_rpc.worlds.errors import WorldError

MASK = "***"
_SHORTEST = 4  # Masking less would ruin a log, and give the secret away by what is missing.
_LONGEST_LINE = 1 << 16


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        self.secrets = tuple(secrets)
        forms = {form for secret in self.secrets for form in _forms(secret)}
        known = sorted((form for form in forms if len(form) >= _SHORTEST), key=len, reverse=True)
        pattern = "|".join(map(re.escape, known)) or r"\A(?!)"
        self._text, self._bytes = re.compile(pattern), re.compile(os.fsencode(pattern))
        self.longest = max((len(os.fsencode(form)) for form in known), default=0)

    def text(self, text: str) -> str:
        return self._text.sub(MASK, text) if self.longest else text

    def bytes(self, content: bytes) -> bytes:
        return self._bytes.sub(MASK.encode(), content) if self.longest else content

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
        return bool(self._text.search("".join([*traceback.format_exception(error), repr(error)])))


class MaskedStream:
    """Passes on whole lines, so that a secret which arrives in two pieces is still found."""

    def __init__(self, mask: Mask, write: Callable[[bytes], object]) -> None:
        self._mask, self._write, self._held = mask, write, b""

    def write(self, chunk: bytes) -> None:
        masked = self._mask.bytes(self._held + chunk)
        cut = masked.rfind(b"\n") + 1
        if len(masked) - cut > _LONGEST_LINE + self._mask.longest:
            cut = len(masked) - self._mask.longest
        self._held = masked[cut:]
        if cut:
            self._write(masked[:cut])

    def close(self) -> None:
        if self._held:
            self._write(self._held)


def _forms(secret: str) -> Iterator[str]:
    """The spellings in which programs print a secret by accident."""
    if len(secret) >= _SHORTEST:
        yield from (secret, *map(str.strip, secret.splitlines()))
        yield from (json.dumps(secret)[1:-1], repr(secret)[1:-1])
        yield quote(os.fsencode(secret), safe="")
        yield base64.b64encode(os.fsencode(secret)).decode()
