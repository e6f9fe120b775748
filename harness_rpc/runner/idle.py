"""The agent of `--agent idle`."""


def agent(env: object) -> None:
    """Does nothing, so a task that it passes is broken."""
