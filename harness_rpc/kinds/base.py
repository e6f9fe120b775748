"""What every kind provides, and what its shield may ask of the worker."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from google.protobuf.message import Message

from harness_rpc.v1 import common_pb2, profile_pb2

Checked = tuple[object, Sequence[common_pb2.Reason]]


class World(Protocol):
    """The worker, as a shield sees it."""

    def state(self) -> Mapping[str, Any]: ...

    def has(self, name: str) -> bool: ...

    def call(self, name: str, /, **arguments: Any) -> Any: ...


class Shield(Protocol):
    """The checks of one episode.

    `period` is the step in a stepped world. In real time it is the number of the clock's period,
    and a skipped one means that everything was released.
    """

    def check(self, command: profile_pb2.Command, period: int) -> Checked:
        """Gives the plain command and the reasons against it, and changes nothing.

        No reasons means that it passes. A rejected command that can't be read is None. Raises
        WorkerError where the worker gives unusable facts.
        """

    def commit(self, period: int) -> None:
        """Notes that the command last checked has run."""

    def save(self) -> object: ...

    def load(self, saved: Any) -> None: ...

    @property
    def idle_command(self) -> object | None:
        """The plain command that lets go of everything, or None if nothing is held."""


@dataclass(frozen=True)
class Call:
    """One of a kind's calls that read, on its way from the client to the worker and back."""

    request: type[Message]
    reply: type[Message]
    parameters: tuple[str, ...]
    """The client's argument names, in their positional order."""
    pack: Callable[[Mapping[str, Any]], Any]
    """The client's arguments as a request. Raises BadRequest."""
    arguments: Callable[[Any, profile_pb2.Profile], dict[str, Any]]
    """A request as the worker's arguments, with defaults. Raises BadRequest."""
    fill: Callable[[Any, Any], None]
    """Puts the worker's result into a reply. Raises ValueError if it is unusable."""
    result: Callable[[Any], dict[str, Any]]
    """A reply as plain dicts and lists."""


@dataclass(frozen=True)
class Kind:
    name: str
    live: bool
    """The image changes without ticks."""
    pack: Callable[[object, profile_pb2.Command], None]
    """Writes a plain command into a message, or `malformed` if none can hold it. Never raises."""
    unpack: Callable[[profile_pb2.Command], object]
    """The plain command with its defaults, or None for a message that holds none of this kind."""
    shield: Callable[[profile_pb2.Profile, World], Shield]
    calls: Mapping[str, Call] = field(default_factory=dict)
