"""What a trainer gets when the shield rejects an action."""

from collections.abc import Sequence
from typing import Any

from harness_rpc.errors import HarnessError
from harness_rpc.kinds import Reason


class RejectedAction(HarnessError):
    """The shield rejected an action, and its environment did not move.

    Attributes:
        reasons: The shield's, for the first environment whose action it rejected.
        step: What `step` would have returned, as the other environments did move. None from a
            native vector, in which none did.
    """

    def __init__(self, reasons: Sequence[Reason]) -> None:
        super().__init__(reasons)
        self.reasons = list(reasons)
        self.step: Any = None

    @property
    def info(self) -> dict[str, Any]:
        return {"rejected": "; ".join(map(str, self.reasons))}

    def __str__(self) -> str:
        return (
            f"the action was rejected: {self.info['rejected']}. Nothing is clipped for you: keep "
            "actions within bounds with gymnasium.wrappers.ClipAction (for a vector, "
            'wrappers.vector.ClipAction), or pass on_rejection="report"'
        )


class RejectedActionWarning(UserWarning):
    """Given at the first rejected action, with `on_rejection="report"`."""
