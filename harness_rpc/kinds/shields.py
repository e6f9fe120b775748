"""What every kind's shield does, and what it may ask of the worker."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from harness_rpc.v1 import common_pb2, profile_pb2

PlainCommand: TypeAlias = "Mapping[str, object] | np.typing.NDArray[np.float64]"
"""A command as the worker's `tick` gets it, with its defaults filled in."""

CheckResult: TypeAlias = "tuple[PlainCommand | None, Sequence[common_pb2.Reason]]"
"""The command (None if unreadable) and the reasons to reject it. No reason means a pass."""


class WorkerAccess(Protocol):
    """What a shield may ask of the worker: its state and its read-only calls."""

    def state(self) -> Mapping[str, object]: ...

    def has(self, name: str) -> bool: ...

    def call(self, name: str, /, **arguments: object) -> object: ...


class Shield(Protocol):
    """The checks on one episode's commands.

    `period` is the step where the environment waits for ticks. In real time it counts control
    periods, and a period without a command means that all controls were released.
    """

    def check(self, command: profile_pb2.Command, period: int) -> CheckResult:
        """Judges a command and changes nothing. Raises WorkerError for an unusable state."""

    def commit(self, period: int) -> None:
        """Remembers the command last checked, which passed and is about to run."""

    def save(self) -> object:
        """What the shield remembers of earlier commands, for a snapshot."""

    def load(self, saved: Any) -> None:
        """Restores what `save` returned."""

    @property
    def idle_command(self) -> "PlainCommand | None":
        """The command that releases all controls, or None if none is held."""
