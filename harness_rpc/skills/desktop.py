"""Skills for a desktop."""

from collections.abc import Sequence

from harness_rpc.client import TickResult
from harness_rpc.skills.base import tool
from harness_rpc.skills.screens import Screen


class Desktop(Screen):
    """The skills of a `Screen`, and launching programs."""

    kinds = ("desktop",)

    @tool(when=lambda profile: profile["apps"])
    def launch(self, app: str, args: Sequence[str] = ()) -> TickResult:
        """Start one of the listed programs."""
        return self.send("launch", app=app, args=list(args))
