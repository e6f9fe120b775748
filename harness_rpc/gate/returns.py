"""Checks what a worker's methods return, so that a slip is an error and never a silent default."""

import math
import reprlib
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from harness_rpc.errors import WorkerError
from harness_rpc.kinds import Reason
from harness_rpc.v1 import common_pb2
from harness_rpc.wire.json_codec import valid_text

FLAG, NUMBER = (bool, np.bool_), (Real,)
_FALSE_WORDS = ("false", "no", "none", "0")


def finite(value: object, what: str) -> float:
    if isinstance(value, float | Real | np.bool_) and math.isfinite(value):
        return float(value)
    raise WorkerError(f"{what} is {value!r}, not a finite number")


def flag(value: object, what: str) -> bool:
    """The truth of `value`. Text that says false is refused, as Python takes it for true."""
    if isinstance(value, str) and value.strip().lower() in _FALSE_WORDS:
        raise WorkerError(f"{what} is the text {value!r}, not True or False")
    return bool(value)


def reward_of(result: object, method: str) -> float:
    """The reward in what `tick` or `coast` returned, other than None."""
    if type(result) is not dict and not isinstance(result, Mapping):
        raise _wrong_type(method, result, '{"reward": NUMBER} or None')
    if "reward" in result:
        return finite(result["reward"], "the reward")
    check_spelling(result, method, "reward", NUMBER, ("r", "rew", "score"))
    return 0.0


def instruction_of(result: object) -> str:
    """The instruction in what `reset` returned."""
    if result is None:
        return ""
    if not isinstance(result, Mapping):
        raise _wrong_type("reset", result, '{"instruction": TEXT} or None')
    check_spelling(result, "reset", "instruction", (str,), ("prompt", "goal"))
    if not isinstance(text := result.get("instruction"), str | None):
        raise WorkerError(f"reset() gave the instruction {reprlib.repr(text)}, which is not text")
    return valid_text(text or "")


def reasons_of(result: Any) -> list[common_pb2.Reason]:
    """The reasons for a rejection that `check_command` returned."""
    try:
        return [Reason(**reason).to_message() for reason in result]
    except TypeError as error:
        expected = "a list of dicts of check, got, limit and message"
        raise _wrong_type("check_command", result, expected) from error


def check_spelling(
    result: Mapping[Any, Any],
    method: str,
    key: str,
    types: tuple[type, ...],
    synonyms: Iterable[str] = (),
) -> None:
    """Raises if `result` lacks `key`, but has a value of `types` under a typo or synonym of it."""
    if key not in result:
        for other, value in result.items():
            if isinstance(value, types) and (other in synonyms or _is_typo(str(other), key)):
                raise WorkerError(f"{method}() returned the key {other!r}; did you mean {key!r}?")


@lru_cache(1024)
def _is_typo(word: str, key: str) -> bool:
    """Whether they differ by about one letter. `mended` and `reward2` are words of their own."""
    word = word.strip().lower()
    if abs(len(word) - len(key)) > 1 or word[0] != key[0] or word[-1].isdigit():
        return False
    return SequenceMatcher(None, word, key).ratio() >= 0.8


def _wrong_type(method: str, result: object, expected: str) -> WorkerError:
    return WorkerError(f"{method}() returned {reprlib.repr(result)}; it must return {expected}")
