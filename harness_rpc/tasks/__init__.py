"""Tasks that are scored on the run's side, by an episode's final state."""

from harness_rpc.errors import EvaluationError
from harness_rpc.tasks.client import Client, Environment
from harness_rpc.tasks.database import changes_between, check_ignored, copy_database
from harness_rpc.tasks.evaluation import EvaluationResult, FinalState, evaluate, judge
from harness_rpc.tasks.loading import bench_tasks, is_source, load_tasks
from harness_rpc.tasks.task import (
    CustomEvalConfig,
    EnumMatchVariable,
    MutationVariable,
    StateMutationMatch,
    StateMutationMatchEvalConfig,
    Task,
    Unchanged,
)

__all__ = [
    "Client",
    "CustomEvalConfig",
    "EnumMatchVariable",
    "Environment",
    "EvaluationError",
    "EvaluationResult",
    "FinalState",
    "MutationVariable",
    "StateMutationMatch",
    "StateMutationMatchEvalConfig",
    "Task",
    "Unchanged",
    "bench_tasks",
    "changes_between",
    "check_ignored",
    "copy_database",
    "evaluate",
    "is_source",
    "judge",
    "load_tasks",
]
