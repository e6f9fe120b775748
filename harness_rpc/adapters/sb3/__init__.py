"""A worker's environments as a Stable-Baselines3 `VecEnv`."""

from harness_rpc.errors import MissingDependency

try:
    import stable_baselines3  # noqa: F401
except ImportError as error:
    raise MissingDependency(
        "this needs Stable-Baselines3: pip install stable-baselines3"
    ) from error

from harness_rpc.adapters.sb3.vec_env import WorkerVecEnv

__all__ = ["WorkerVecEnv"]
