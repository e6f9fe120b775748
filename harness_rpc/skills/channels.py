"""Lets several routines drive a game at once, each through its own part of the controls."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from typing import Any

from harness_rpc.client import View
from harness_rpc.kinds.game.profile import channel_control
from harness_rpc.skills.errors import ChannelClash, SkillError
from harness_rpc.suggestions import suggest

Command = Mapping[str, Any]
Routine = Callable[[View], Command | None] | Iterable[Command]


class ChannelMixer:
    """Merges the routines' parts into one command for each period."""

    def __init__(
        self,
        routines: Mapping[str, Routine],
        channels: Mapping[str, Sequence[str]],
        keys: Sequence[str],
    ) -> None:
        self._channels = channels
        self._owners: dict[tuple[str, str], str] = {}
        for channel in routines:
            if channel not in channels:
                raise SkillError(f"there is no channel {channel!r}; {suggest(channel, channels)}")
            for name in channels[channel]:
                owner = self._owners.setdefault(channel_control(name, keys), channel)
                if owner != channel:
                    raise ChannelClash(f"the channels {owner} and {channel} both hold {name}")
        self._running = {channel: _as_function(routine) for channel, routine in routines.items()}

    def command(self, view: View) -> dict[str, Any] | None:
        """None once every routine has finished."""
        merged: dict[str, Any] = {}
        owners = self._owners
        for channel, routine in tuple(self._running.items()):
            if (part := routine(view)) is None:
                del self._running[channel]
                continue
            for field, value in part.items():
                if field in ("keys", "buttons"):
                    for name in value:
                        if owners.get((field, name)) != channel:
                            raise self._clash(channel, name)
                    merged[field] = [*merged.get(field, ()), *value]
                elif owners.get((field, field)) == channel:
                    merged[field] = value
                elif value != 0:
                    raise self._clash(channel, field)
        return merged if self._running else None

    def _clash(self, channel: str, control: str) -> ChannelClash:
        own = ", ".join(self._channels[channel])
        return ChannelClash(f"the routine of {channel} used {control}; its channel holds {own}")


def _as_function(routine: Routine) -> Callable[[View], Command | None]:
    if callable(routine):
        return routine
    commands, started = iter(routine), False

    def advance(view: View) -> Command | None:
        nonlocal started
        try:
            if started:
                return commands.send(view) or {}  # type: ignore[attr-defined]
            started = isinstance(commands, Generator)
            return next(commands) or {}
        except StopIteration:
            return None

    return advance
