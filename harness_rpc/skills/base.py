"""What the skills of every kind share."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar, Unpack

from harness_rpc.client import Env, TickResult
from harness_rpc.client.env import AsyncEnv
from harness_rpc.client.image_options import ImageOptions
from harness_rpc.errors import ConfigError
from harness_rpc.frames.pixels import Pixels
from harness_rpc.kinds.base import ProfileDict
from harness_rpc.skills.errors import Rejected, SkillError
from harness_rpc.wire.rpcs import MAX_BATCH

MAX_SECONDS = 600
CANCELLED = "The call was cancelled. Its earlier commands have run."

# A column and a row of the full-size image. A toolbox converts a model's points to these, as the
# model sees a shrunk image.
X = Annotated[float, "x"]
Y = Annotated[float, "y"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


class ToolOptions(NamedTuple):
    """The arguments of `@tool`."""

    reads: bool = False
    when: Callable[[ProfileDict], object] = bool


def tool(
    *, reads: bool = False, when: Callable[[ProfileDict], object] = bool
) -> Callable[[_Function], _Function]:
    """Marks a skill as a tool for models. Its docstring is the tool's description.

    Args:
        reads: It changes nothing, so its reply needs no image.
        when: Given the profile, says whether to offer the tool.

    Returns:
        A decorator that leaves the function as it is.
    """

    def mark(function: _Function) -> _Function:
        function.tool_options = ToolOptions(reads, when)  # type: ignore[attr-defined]
        return function

    return mark


def has_call(name: str) -> Callable[[ProfileDict], bool]:
    return lambda profile: name in profile["calls"]


class Skills:
    """The base of each kind's skills. If the episode ends during a skill, the skill returns.

    Args:
        env: An agent's blocking handle.

    Raises:
        ConfigError: The handle is an async one, or its worker is of another kind.
    """

    kinds: ClassVar[tuple[str, ...]]

    def __init__(self, env: Env) -> None:
        if isinstance(env, AsyncEnv):
            raise ConfigError("skills take the blocking handle: write the agent without `async`")
        self.env = env
        self.profile = profile = env.profile()
        if profile["kind"] not in self.kinds:
            raise ConfigError(
                f"{type(self).__name__} skills don't fit {profile['name']}, "
                f"which is a {profile['kind']}"
            )
        self.hz: float = profile.get("max_hz") or 1 / profile["step_seconds"]
        # A toolbox sets these, so that a long skill can be stopped between two batches.
        self._batch_size = MAX_BATCH
        self._cancelled: Callable[[], bool] | None = None

    def screenshot(self, camera: str | None = None, **options: Unpack[ImageOptions]) -> Pixels:
        """Takes one camera's image.

        Args:
            camera: Its name; by default the first.
            **options: Those of `Env.observe`.

        Returns:
            The image as an array.

        Raises:
            SkillError: The worker gives no image.
        """
        if camera is not None:
            options["cameras"] = [camera]
        images = self.env.observe(**options).images
        if not images:
            raise SkillError(f"{self.profile['name']} gives no image")
        image: Pixels = images[camera] if camera else next(iter(images.values()))
        return image

    def tick(self, command: Any, observe: bool = False) -> TickResult:
        """As `env.tick`, but a rejection raises Rejected."""
        if self._cancelled and self._cancelled():
            raise SkillError(CANCELLED)
        result = self.env.tick(command, observe)
        if not result.executed:
            raise Rejected(result.reasons)
        return result

    def ticks(self, commands: Sequence[Any]) -> TickResult:
        """As `env.ticks`, but of any length, and a rejection raises Rejected."""
        for start in range(0, len(commands) or 1, self._batch_size):
            if self._cancelled and self._cancelled():
                raise SkillError(CANCELLED)
            result = self.env.ticks(commands[start : start + self._batch_size])
            if not result.executed:
                raise Rejected(result.reasons)
            if result.ended:
                break
        return result

    def _periods(self, seconds: float) -> int:
        if not 0 <= seconds <= MAX_SECONDS:
            raise SkillError(f"seconds is {seconds}; it must be 0 to {MAX_SECONDS}")
        return round(seconds * self.hz) or 1
