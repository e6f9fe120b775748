"""A bench on OpenEnv's wire, for trainers of language models. It does not import OpenEnv."""

from harness_rpc.errors import MissingDependency

try:
    from harness_rpc.adapters.openenv.server import OpenEnvServer
except ModuleNotFoundError as error:
    if error.name != "websockets":
        raise
    raise MissingDependency(
        '--openenv needs websockets: run pip install ".[openenv]" in your clone of harness-rpc'
    ) from None

__all__ = ["OpenEnvServer"]
