"""Every error of the product. Those with a `code` cross the wire and arrive as the same class."""

from typing import ClassVar


class HarnessError(Exception):
    """The base of all harness-rpc errors. Its text is one line that names the cause.

    Attributes:
        code: The name of its `ErrorCode` in the protocol.
        status: The name of its gRPC status.
    """

    code: ClassVar[str] = "UNSPECIFIED"
    status: ClassVar[str] = "INTERNAL"


class ConfigError(HarnessError):
    """A file, option, name or flag that the user gave is wrong."""


class MissingDependency(ConfigError):
    """An extra or a system package is missing. The text gives the command that installs it."""


class LaunchError(HarnessError):
    """A worker's process exited or timed out before it was ready."""


class EvaluationError(HarnessError):
    """A task could not be scored, such as when its `score_fn` raised. The agent is not to blame."""


class EnvironmentFault(EvaluationError):
    """A task failed where the environment lacked something, such as a page's blocked script."""


class Unreachable(HarnessError):
    """The worker can't be reached, even after retries."""


class WrongCertificate(Unreachable):
    """The server's certificate does not match the address's fingerprint. It was sent nothing."""


class DeadlineExceeded(HarnessError, TimeoutError):
    """No reply came in time. The call may still run: `state()` tells whether a tick did."""


class CorruptFrame(HarnessError):
    """An image's bytes contradict its header or the images before it."""


class BadRequest(HarnessError):
    """A malformed request or an argument that can't be met.

    A worker may raise it from `reset` or from a call that reads; the caller gets its text.
    """

    code, status = "BAD_REQUEST", "INVALID_ARGUMENT"


class Unauthenticated(HarnessError):
    """No token, a wrong one, or that of an earlier episode."""

    code, status = "UNAUTHENTICATED", "UNAUTHENTICATED"


class PermissionDenied(HarnessError):
    """An agent made a call that only the run may make, such as `reset` or `outcome`."""

    code, status = "PERMISSION_DENIED", "PERMISSION_DENIED"


class WrongEpisode(HarnessError):
    """There was no reset yet, or the named episode is not the current one."""

    code, status = "WRONG_EPISODE", "FAILED_PRECONDITION"


class StaleStep(HarnessError):
    """The tick is neither the next one nor a repeat of the last. It did not run."""

    code, status = "STALE_STEP", "ABORTED"


class EpisodeEnded(HarnessError):
    """The episode takes no more commands."""

    code, status = "EPISODE_ENDED", "FAILED_PRECONDITION"


class OutcomeClaimed(HarnessError):
    """The outcome of this episode was claimed before."""

    code, status = "OUTCOME_CLAIMED", "FAILED_PRECONDITION"


class Unsupported(HarnessError):
    """This worker lacks the call."""

    code, status = "UNSUPPORTED", "UNIMPLEMENTED"


class WorkerError(HarnessError):
    """The worker raised, or returned something unusable. This is never a score of 0."""

    code, status = "WORKER_ERROR", "INTERNAL"


class LimitExceeded(HarnessError):
    """A stated limit of size or count was exceeded."""

    code, status = "LIMIT_EXCEEDED", "RESOURCE_EXHAUSTED"


class RecordError(HarnessError):
    """An episode's record can't be written, as on a full disk, or can't be read."""

    code, status = "RECORD_ERROR", "DATA_LOSS"
