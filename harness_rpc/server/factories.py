"""Makes a worker by calling its factory, and closes it."""

import inspect
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness_rpc.errors import ConfigError, HarnessError, LaunchError
from harness_rpc.gate import WorkerAdapter
from harness_rpc.packages.importing import describe_exception, import_object
from harness_rpc.server.settings import ServerSettings

_GYMNASIUM_WORKER = "harness_workers.gym.worker:worker_for"


def create_worker(settings: ServerSettings, num_envs: int = 1) -> object:
    """A Gymnasium environment or vector that the factory returns is wrapped in a worker."""
    made = _call_factory(settings, num_envs)
    gymnasium = sys.modules.get("gymnasium")
    if gymnasium and isinstance(made, gymnasium.Env | gymnasium.vector.VectorEnv):
        return import_object(_GYMNASIUM_WORKER, Path(settings.folder))(made)
    return made


def _call_factory(settings: ServerSettings, num_envs: int) -> object:
    factory = import_object(settings.factory, Path(settings.folder))
    options: dict[str, Any] = dict(settings.options)
    signature = inspect.signature(factory)
    if settings.embodiment and "embodiment" in signature.parameters:
        options.setdefault("embodiment", settings.embodiment_file)
    if "num_envs" in signature.parameters:
        options.setdefault("num_envs", num_envs)
    try:
        signature.bind(**options)
    except TypeError as error:
        takes = ", ".join(signature.parameters) or "none"
        raise ConfigError(f"{settings.factory}: {error}; its options are: {takes}") from None
    try:
        return factory(**options)
    except HarnessError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, TypeError) and _raised_forwarding(error, options):
            raise ConfigError(f"{settings.factory}: {error}") from None
        raise LaunchError(f"{settings.factory} raised {describe_exception(error)}") from error


def _raised_forwarding(error: TypeError, options: dict[str, Any]) -> bool:
    """Whether the error arose in a function that got some of `options` through `**kwargs`.

    That is where Python raises it when the function passes on an option that its callee lacks.
    """
    *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
    arguments = inspect.getargvalues(frame)
    return any(name in options for name in arguments.locals.get(arguments.keywords or "", ()))


def close_worker(worker: object) -> None:
    with suppress(HarnessError):  # already logged, or the worker has no `close`
        WorkerAdapter(worker).call("close", {})
