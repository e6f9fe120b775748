"""A local page that shows runs, records and live workers."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from harness_rpc.errors import ConfigError
from harness_rpc.viewer.web import Site

__all__ = ["view", "watch"]

MAX_FPS = 120


@contextmanager
def view(path: str | os.PathLike[str], *, port: int = 0) -> Iterator[str]:
    """Serves a run's folder, an episode's or a record while it is entered. Gives the address."""
    from harness_rpc.viewer.browsing import Browsing

    browsing = Browsing(Path(path))
    with Site(browsing.routes(), port) as site:
        yield site.url + browsing.start


@contextmanager
def watch(
    source: str,
    *,
    agent: str | None = None,
    task: str | None = None,
    seed: int | None = None,
    play: bool = False,
    fps: float | None = None,
    isolate: bool = True,
    port: int = 0,
) -> Iterator[str]:
    """Serves a live view of a bench, an experiment or the worker at `HOST:PORT`.

    A worker at an address is only read, unless `play` is set.
    """
    from harness_rpc.client import connect
    from harness_rpc.viewer.host import Host
    from harness_rpc.viewer.watching import Watching

    if fps is not None and not 0 < fps <= MAX_FPS:
        raise ConfigError(f"--fps is {fps:g}; give more than 0 and at most {MAX_FPS}")
    with ExitStack() as stack:
        if ":" in source and not Path(source).exists():
            if (agent, task, seed) != (None, None, None):
                raise ConfigError(
                    "--agent, --task and --seed need a bench: an address is never reset unasked"
                )
            watching = Watching(stack.enter_context(connect(source)), play, fps)
        else:
            host = stack.enter_context(closing(Host(source, agent, task, isolate)))
            if by_agent := bool(host.agent) and not play:
                host.check_agent()
            watching = Watching(host, True, fps)
            watching.begin(host.first_task, host.first_seed if seed is None else seed, by_agent)
        yield stack.enter_context(Site(watching.routes(), port)).url
