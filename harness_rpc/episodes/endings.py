"""The ways in which an episode ends: a summary's `ended_by`, and the words for each."""

_BUDGETS = (
    "max_steps",
    "max_calls",
    "max_total_tokens",
    "max_cost_usd",
    "max_wall_seconds",
    "max_worker_seconds",
    "max_memory_gib",
    "max_processes",
    "max_disk_gib",
)
ENDINGS = {
    "environment": "the environment ended it",
    "environment_limit": "the environment's own limit ran out",
    "answered": "the agent gave its answer",
    "agent": "the agent returned",
    "client": "the MCP client left",
    "finished": "the model called finish",
    "no_tool_call": "the model called no tool",
    "refused": "the model refused",
    "out_of_tokens": "the model ran out of tokens",
    "context_full": "the model's context was full",
    **{name: f"{name} ran out" for name in _BUDGETS},
    "agent_error": "the agent failed",
    "timeout": "the agent ran out of time",
    "worker_error": "the worker failed",
    "provider_error": "the model's provider failed",
}


def ending_of_failure(status: str, cause: str) -> str:
    """The budget that `cause` names in brackets, as each such error does, or else the status."""
    return next((name for name in _BUDGETS if f"({name})" in cause), status)


def describe_ending(ended_by: str | None, first_step: int | None, last_step: int | None) -> str:
    """The words for one or more episodes that ended in the same way, between these steps."""
    text = ENDINGS.get(ended_by or "", "the summary does not say why it ended")
    if first_step is None:
        return text
    steps = f"step {last_step}" if first_step == last_step else f"steps {first_step} to {last_step}"
    return f"{text} at {steps}"
