"""Skills for a game. They keep within the fairness caps by taking longer, never by doing less."""

import math
import time
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from harness_rpc.client import Env, TickResult, View
from harness_rpc.kinds.base import ProfileDict
from harness_rpc.kinds.game.profile import channel_control, control_names, periods_in_a_second
from harness_rpc.skills.base import MAX_SECONDS, Skills, tool
from harness_rpc.skills.channels import ChannelMixer, Routine
from harness_rpc.skills.errors import Rejected, SkillError
from harness_rpc.skills.presses import Held, PressCounter, held_by
from harness_rpc.suggestions import suggest

MAX_TAPS = 1000

_NOTHING: Held = frozenset()


def _has_mouse(profile: ProfileDict) -> bool:
    return bool(profile["shield"]["fairness"]["max_turn_px"])


class Game(Skills):
    """Skills for a game. Name a button `button:left` if a key has the same name.

    Args:
        env: An agent's blocking handle.
        channels: Channels for `drive`, added to the profile's: the controls of each, by name.
    """

    kinds = ("game",)

    def __init__(self, env: Env, channels: Mapping[str, Sequence[str]] | None = None) -> None:
        super().__init__(env)
        self.channels = {**self.profile["channels"], **(channels or {})}
        caps, window = self.profile["shield"]["fairness"], periods_in_a_second(self.hz)
        self._max_turn: float = caps["max_turn_px"]
        self._presses = PressCounter(caps["max_presses_per_second"], window)
        self._chords: dict[tuple[str, ...], tuple[dict[str, Any], Held]] = {}
        # The presses of plain ticks are counted later, on demand, to keep `tick` fast.
        self._uncounted: deque[tuple[int, Any]] = deque(maxlen=window + 1)
        self._real_time = "max_hz" in self.profile
        self._idle_periods, self._idle_since = 0, time.monotonic()

    def tick(self, command: Any, observe: bool = False) -> TickResult:
        result = Skills.tick(self, command, observe)
        self._uncounted.append((result.step - 1, command))
        if self._real_time:
            self._idle_since = time.monotonic()
        return result

    def ticks(self, commands: Sequence[Any]) -> TickResult:
        first = self.env.step
        try:
            return super().ticks(commands)
        finally:
            self._uncounted.extend(zip(range(first, self.env.step), commands, strict=False))
            self._idle_since = time.monotonic()

    @tool()
    def tap(self, controls: str | list[str], times: int = 1) -> TickResult:
        """Press a key or button, or several at once, for one period, and let go."""
        if not 1 <= times <= MAX_TAPS:
            raise SkillError(f"times is {times}; it must be 1 to {MAX_TAPS}")
        (command, held), presses, now = self._chord(controls), self._presses, self._next_period()
        commands: list[dict[str, Any]] = []
        if held & presses.held:  # a control that is down must come up before it can be tapped
            commands.append({})
        for _ in range(times):
            presses.held = _NOTHING
            commands += [{}] * presses.delay(held, now + len(commands))
            presses.record(held, now + len(commands))
            commands += (command, {})
        presses.held = _NOTHING
        return self._play(commands)

    @tool()
    def hold(
        self, controls: str | list[str], seconds: float, dx: float = 0, dy: float = 0
    ) -> TickResult:
        """Hold keys and buttons for a time, while the mouse moves by dx, dy pixels in all."""
        (command, held), periods = self._chord(controls), self._periods(seconds)
        if dx or dy:
            commands = [{**command, "dx": x, "dy": y} for x, y in self._split_move(dx, dy, periods)]
        else:
            commands = [command] * periods
        presses, now = self._presses, self._next_period()
        if held != presses.held:
            if delay := presses.delay(held, now):
                commands[:0] = [self._chord(sorted(held & presses.held))[0]] * delay
            presses.record(held, now + delay)
        return self._play(commands)

    @tool(when=_has_mouse)
    def turn(self, dx: float, dy: float = 0) -> TickResult:
        """Move the mouse by dx pixels to the right and dy down, as fast as the game allows."""
        return self.hold([], 0, dx, dy)

    @tool()
    def wait(self, seconds: float) -> TickResult:
        """Let the game run on with nothing held."""
        return self.hold([], seconds)

    def drive(self, seconds: float | None = None, /, **routines: Routine) -> View:
        """Runs a routine on each named channel, until all finish, the time is up or the game ends.

        Args:
            seconds: The time limit, in game time; None for none.
            **routines: By channel, what gives its part of each command: a function of the view,
                which finishes by returning None; a generator, which is sent the view; or a list.

        Returns:
            The last view.

        Raises:
            ChannelClash: Two channels share a control, or a routine used one outside its own.
            Rejected: The shield rejected a merged command.
        """
        mixer = ChannelMixer(routines, self.channels, self.profile["controls"]["keys"])
        last = math.inf if seconds is None else self.env.step + self._periods(seconds)
        view = self.env.observe()
        while view.ending is None and view.step < last:
            if (command := mixer.command(view)) is None:
                break
            view = self.tick(command, True)
        return view

    def _chord(self, controls: str | list[str]) -> tuple[dict[str, Any], Held]:
        names = (controls,) if isinstance(controls, str) else tuple(controls)
        if (chord := self._chords.get(names)) is None:
            known, command = self.profile["controls"], dict[str, Any]()
            for name in names:
                field, control = channel_control(name, known["keys"])
                if control not in known.get(field, ()):
                    remedy = suggest(name, control_names(self.profile))
                    raise SkillError(f"{name!r} is not a control; {remedy}")
                command.setdefault(field, []).append(control)
            chord = self._chords[names] = command, held_by(command)
        return chord

    def _split_move(self, dx: float, dy: float, periods: int) -> list[tuple[float, float]]:
        """Even moves that add up to dx, dy; in whole pixels if those are, as a mouse moves."""
        length, cap = math.hypot(dx, dy), self._max_turn
        if not length <= cap * self.hz * MAX_SECONDS:
            raise SkillError(
                f"the mouse can't move {length:g} px in {MAX_SECONDS} s "
                f"at {cap:g} px a period (max_turn_px)"
            )
        whole = dx % 1 == dy % 1 == 0 and cap >= 2
        periods = max(periods, math.ceil(length / cap))
        while True:
            if whole:
                positions = [(dx * n // periods, dy * n // periods) for n in range(periods + 1)]
                moves = [(x - u, y - v) for (u, v), (x, y) in pairwise(positions)]
                longest = math.hypot(-(-abs(dx) // periods), -(-abs(dy) // periods))
            else:
                moves = [(dx / periods, dy / periods)] * periods
                longest = math.hypot(*moves[0])
            if longest <= cap:
                return moves
            periods += 1 + periods // 50

    def _next_period(self) -> int:
        """The next command's period, with all earlier presses counted."""
        while self._uncounted:
            step, command = self._uncounted.popleft()
            self._presses.record(held_by(command), step + self._idle_periods)
        if self._real_time and (idle := int((time.monotonic() - self._idle_since) * self.hz)):
            self._presses.held = _NOTHING  # a period without a command lets go of everything
            self._idle_periods += idle - 1
        return self.env.step + self._idle_periods

    def _play(self, commands: list[dict[str, Any]]) -> TickResult:
        first = self.env.step
        try:
            return Skills.ticks(self, commands)
        except SkillError as error:
            reasons = error.reasons if isinstance(error, Rejected) else []
            # In real time a missed period releases the controls, so the shield counted an extra
            # press. Pause, then send the rest.
            if self._real_time and {reason.check for reason in reasons} == {"press_rate"}:
                rest = commands[self.env.step - first :]
                if len(held_by(rest[0])) <= reasons[0].limit:
                    return self._play([{}] * math.ceil(self.hz / 10) + rest)
            self._presses.forget_from(self.env.step + self._idle_periods)
            raise
        finally:
            self._idle_since = time.monotonic()
