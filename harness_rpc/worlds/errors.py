"""The ways in which a world ends early. The class tells whether the world or the agent failed."""

from harness_rpc.errors import HarnessError, LimitExceeded


class WorldError(HarnessError):
    """The world could not do its own work. This is never a score of 0."""


class AgentFailed(HarnessError):
    """An agent exited with a status other than 0, or left something that can't be judged."""


class AgentTimeout(AgentFailed, TimeoutError):
    """An agent ran past its `timeout_seconds`."""


class WorldTimeout(LimitExceeded, TimeoutError):
    """A world ran past its `max_seconds`."""


class StepLimit(LimitExceeded):
    """A world was not done after its `max_steps`."""
