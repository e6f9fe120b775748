"""A world's life cycle: reset, step until done, and always close."""

import asyncio
import contextlib
import logging
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, cast, get_args

from pydantic import BaseModel, ConfigDict

from harness_rpc.errors import ConfigError
from harness_rpc.runner.results.heartbeat import Heartbeat
from harness_rpc.worlds.config import Agent, RunConfig, Secret
from harness_rpc.worlds.config_files import read_table, validate
from harness_rpc.worlds.errors import StepLimit, WorldError, WorldTimeout
from harness_rpc.worlds.journal import SPANS, Journal, current_journal
from harness_rpc.worlds.masking import Mask

MAX_STEPS, MAX_SECONDS, CLOSE_SECONDS = 100_000, 86_400, 120

Config = TypeVar("Config", bound=RunConfig)


class Observation(BaseModel):
    """What a world has to show after a reset or a step."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    data: Any = {}

    def __init__(self, data: Any = None, **more: Any) -> None:
        super().__init__(data={} if data is None else data, **more)


class StepResult(BaseModel):
    """The last one's `info` is the outcome: `success`, `reward`, `process_score` and `reason`."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    observation: Observation
    done: bool = False
    info: dict[str, Any] = {}

    def __init__(
        self, observation: Observation, done: bool = False, info: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(observation=observation, done=done, info=info or {})


class BaseWorld(ABC, Generic[Config]):
    """Subclass it as `BaseWorld[YourConfig]`, with `reset` and `step`."""

    name: ClassVar[str] = "world"
    description: ClassVar[str] = ""
    config_class: ClassVar[type[RunConfig]] = RunConfig

    # `run` sets these, so a subclass's own __init__ need not call this one's.
    config: Config
    logger: logging.Logger
    output_dir: Path  # this run's folder; what the world writes there is kept
    seed: int
    steps_taken: int = 0
    last_result: StepResult | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for base in cls.__dict__.get("__orig_bases__", ()):
            for argument in get_args(base):
                if isinstance(argument, type) and issubclass(argument, RunConfig):
                    cls.config_class = argument

    @abstractmethod
    async def reset(self) -> Observation:
        """Sets the world up."""

    @abstractmethod
    async def step(self) -> StepResult:
        """Does the next piece of work."""

    async def close(self) -> None:
        """Cleans up. It also runs after an error, a limit and Ctrl-C, even in `reset`."""

    @classmethod
    def get_schema(cls) -> dict[str, Any]:
        """The config's JSON Schema, with its `agents` and `secrets` listed."""
        schema = cls.config_class.model_json_schema()
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
        properties, variable = schema["properties"], _FROM_A_VARIABLE
        for key, kind in (("agents", Agent), ("secrets", Secret)):
            schema[key] = []
            for name, marker in cls.config_class.marked(kind).items():
                field = cls.config_class.model_fields[name]
                shown, about = field.alias or name, {"description": marker.description}
                schema[key].append({"name": shown, **about, "required": field.is_required()})
                if kind is Secret:
                    properties[shown].pop("default", None)
                    properties[shown] = {"anyOf": [properties[shown], variable], "writeOnly": True}
                properties[shown] |= about
        properties["all_secrets"]["additionalProperties"] = {
            "anyOf": [{"type": "string"}, variable]
        }
        return schema

    async def run(
        self,
        config: Config | Mapping[str, Any] | str | Path,
        *,
        output: str | Path | None = None,
        seed: int = 0,
        max_steps: int = MAX_STEPS,
        max_seconds: float = MAX_SECONDS,
        private: Iterable[Path] = (),
    ) -> StepResult:
        """Plays the world once and gives its last step's result.

        `config` may also be a table or a file's path. `output` is by default a new temporary
        folder, which stays. No agent of this run can read the paths in `private`.
        """
        if isinstance(config, str | Path):
            file = Path(config).resolve()
            private = [*private, file]
            valid = validate(self.config_class, read_table(file), str(config), file.parent)
        else:
            valid = validate(self.config_class, config, f"the config of {self.name}")
        self.config, self.output_dir, self.seed = cast(Config, valid), _fresh(output), seed
        self.steps_taken, self.last_result = 0, None
        mask = Mask(valid.gather_secrets().values())
        try:
            with self.__journal(mask) as journal, Heartbeat(self.output_dir) as heart:
                journal.private += [Path(path).resolve() for path in private]
                with journal.span("world", world=self.name, seed=seed, config=valid):
                    return await self.__live(journal, heart, max_steps, max_seconds)
        except Exception as error:
            if (masked := mask.error(error)) is error:
                raise
        raise masked  # out here, it has no link to the error that holds the secret

    @contextlib.contextmanager
    def __journal(self, mask: Mask) -> Iterator[Journal]:
        # A logger of its own, so that worlds side by side keep their lines apart.
        self.logger = logging.Logger(f"harness_rpc.worlds.{self.name}", logging.DEBUG)
        with contextlib.closing(Journal(self.output_dir, mask)) as journal:
            self.logger.addHandler(journal)
            outer = current_journal.set(journal)
            try:
                yield journal
            finally:
                current_journal.reset(outer)
                self.logger.disabled = True

    async def __live(
        self, journal: Journal, heart: Heartbeat, steps: int, seconds: float
    ) -> StepResult:
        try:
            try:
                async with asyncio.timeout(seconds) as limit:
                    result = await self.__play(journal, heart, steps)
            except TimeoutError:
                if limit.expired():
                    raise WorldTimeout(
                        f"{self.name} ran past {seconds:g} s, in {heart.doing}"
                    ) from None
                raise
        except BaseException:
            self.logger.debug("%s ended early", heart.doing, exc_info=True)
            try:
                await self.__close(journal)
            except Exception:
                self.logger.exception("close failed too")
            raise
        await self.__close(journal)
        return result

    async def __play(self, journal: Journal, heart: Heartbeat, max_steps: int) -> StepResult:
        heart.doing = "reset"
        with journal.span("reset") as noted:
            noted["observation"] = _returned(await self.reset(), Observation, "reset").data
        while self.steps_taken < max_steps:
            # A world that never waits must still meet its time limit and Ctrl-C.
            await asyncio.sleep(0)
            heart.doing = f"step {self.steps_taken + 1}"
            with journal.span("step", step=self.steps_taken + 1) as noted:
                result = self.last_result = _returned(await self.step(), StepResult, "step")
                noted.update(
                    observation=result.observation.data, done=result.done, info=result.info
                )
            self.steps_taken += 1
            if result.done:
                return result
        raise StepLimit(f"{self.name} was not done after {max_steps} steps (max_steps)")

    async def __close(self, journal: Journal) -> None:
        with journal.span("close"):
            async with asyncio.timeout(CLOSE_SECONDS):
                await self.close()


_FROM_A_VARIABLE = {
    "type": "object",
    "properties": {"env": {"type": "string"}},
    "required": ["env"],
    "additionalProperties": False,
}
_Returned = TypeVar("_Returned")


def _returned(value: object, kind: type[_Returned], method: str) -> _Returned:
    if not isinstance(value, kind):
        raise WorldError(f"{method} must return {kind.__name__}, not {type(value).__name__}")
    return value


def _fresh(output: str | Path | None) -> Path:
    if output is None:
        return Path(tempfile.mkdtemp(prefix="harness-world-")).resolve()
    folder = Path(output).resolve()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"can't write to {folder}: {error.strerror}") from None
    if (folder / SPANS).exists():
        raise ConfigError(f"{folder} holds a world's run; choose another output")
    return folder
