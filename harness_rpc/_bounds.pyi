from collections.abc import Sequence
from enum import IntFlag
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Numbers: TypeAlias = Sequence[float] | NDArray[np.float64]

class Fault(IntFlag):
    FINITE = 1
    JOINT_LIMIT = 2
    JOINT_JUMP = 4
    KEYS = 8
    BUTTONS = 16
    KEYS_DOWN = 32
    TURN = 64
    PRESS_RATE = 128

class JointBounds:
    def __init__(
        self, low: _Numbers, high: _Numbers, max_jump: _Numbers, tolerance: float
    ) -> None: ...
    def check(self, target: _Numbers, measured: _Numbers | None) -> int: ...
    def joints_with(self, fault: int) -> list[int]: ...
    def commit(self) -> None: ...
    def save(self) -> tuple[float, ...]: ...
    def load(self, saved: _Numbers) -> None: ...

def hand_distance(a: _Numbers, b: _Numbers) -> float: ...
def box_distance(hand: _Numbers, low: _Numbers, high: _Numbers) -> float: ...

class Fairness:
    @property
    def holding(self) -> bool: ...
    def __init__(
        self,
        keys: Sequence[str],
        buttons: Sequence[str],
        max_keys_down: int,
        max_turn: float,
        max_presses: int,
        window: int,
    ) -> None: ...
    def check(
        self, keys: list[str], buttons: list[str], dx: float, dy: float, period: int
    ) -> int: ...
    def presses_with_pending(self, period: int) -> int: ...
    def commit(self, period: int) -> None: ...
    def save(self) -> object: ...
    def load(self, saved: object) -> None: ...
