"""What every kind provides."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from harness_rpc.kinds.calls import KindCall
    from harness_rpc.kinds.facts import Facts
    from harness_rpc.kinds.shields import PlainCommand, Shield, WorkerAccess
    from harness_rpc.v1.profile_pb2 import Command, Profile
    from harness_rpc.wire.spaces import Description

MAX_CAPTION_CHARS = 200

ProfileDict = Mapping[str, Any]
"""A profile as agents read it, from `env.profile()`."""


@dataclass(frozen=True)
class Kind:
    """One kind of environment, whose parts are the modules of `package`.

    Each member below names the module that it comes from. A module is imported on first use, so a
    worker loads no other kind's shield, and a client no shield at all.
    """

    name: str
    """Also the kind's field in the messages Profile and Command, and its module in `skills`."""
    package: str
    live: bool = False
    """The image changes without ticks."""
    pointer: bool = False
    """The agent works a screen with a pointer and keys."""
    joint_targets: bool = False
    """A command is an array of joint targets, which the viewer plots."""
    web: bool = False
    """Tasks are web pages, so a task's name may be a file that defines one."""
    gymnasium: bool = False
    """The kind has the module `actions`, so it can be a Gymnasium environment."""

    @cached_property
    def pack(self) -> Callable[[object, Command], None]:
        """Writes a command into a message, as `malformed` if it does not fit. Never raises."""
        return cast("Callable[[object, Command], None]", self._load("commands").pack)

    @cached_property
    def unpack(self) -> Callable[[Command], PlainCommand | None]:
        """Reads a command with its defaults; None if the message holds none of this kind."""
        return cast("Callable[[Command], PlainCommand | None]", self._load("commands").unpack)

    @cached_property
    def calls(self) -> Mapping[str, KindCall[Message, Message]]:
        """The kind's own read-only calls, by name."""
        return {call.name: call for call in self._load("calls").CALLS}

    @property
    def facts(self) -> type[Facts]:
        """The schema of the kind's embodiment file."""
        return cast("type[Facts]", self._load("facts").FACTS)

    @property
    def template(self) -> Path:
        """The folder of the files that `harness new` copies."""
        return Path(import_module(self.package).__path__[0], "template")

    def shield(self, profile: Profile, worker: WorkerAccess) -> Shield:
        """A new shield, for one episode."""
        return cast("Shield", self._load("shield").SHIELD(profile, worker))

    def describe(self, profile: Profile) -> dict[str, Any]:
        """The kind's own keys of the profile that agents read."""
        return dict(self._load("profile").describe(profile))

    def prompt(self, profile: ProfileDict) -> list[str]:
        """The lines that tell a model the kind's controls and limits."""
        return list(self._load("profile").prompt(profile))

    def idle_command(self, profile: ProfileDict, state: Mapping[str, Any]) -> object:
        """The command that does nothing at an episode's start."""
        return self._load("commands").idle_command(profile, state)

    def probe_commands(
        self, profile: ProfileDict, state: Mapping[str, Any], count: int
    ) -> Sequence[object]:
        """Commands for `harness check`, the same ones for the same profile and first state.

        They are gentle, as the screen or the robot may be a real one.
        """
        return list(self._load("commands").probe_commands(profile, state, count))

    def caption(self, command: object, target: Mapping[str, Any] | None = None) -> str:
        """A recorded command in a few words. `target` is the element that it acted on."""
        if command is None:
            return "a command that was malformed or too large to keep"
        text: str = self._load("commands").caption(command, target)
        return text if len(text) <= MAX_CAPTION_CHARS else f"{text[:MAX_CAPTION_CHARS]}…"

    def actions(self, profile: ProfileDict) -> tuple[Description, Callable[[Any], object]]:
        """Gymnasium's action space, and the function that turns its elements into commands.

        The space is the profile's `action_space`, if it has one.
        """
        space, to_command = self._load("actions").actions(profile, profile.get("action_space"))
        return space, to_command

    def _load(self, module: str) -> Any:
        return import_module(f"{self.package}.{module}")
