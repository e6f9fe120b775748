"""The browser worker, and the factory of the bench `browser`."""

import time
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urljoin

import numpy as np

from harness_rpc import BadRequest, ConfigError, LimitExceeded
from harness_rpc.embodiment import load_embodiment
from harness_rpc.kinds import INPUT_FEATURES, origin_allowed, origin_of
from harness_workers.browser import require

# Not in __init__.py, since a dry run imports this package's hooks.
require("playwright")

# ruff: noqa: E402
from harness_workers.browser import commands, inputs, queries
from harness_workers.browser.acts import CommandRejected
from harness_workers.browser.app import App
from harness_workers.browser.blame import Blame
from harness_workers.browser.driver import ChromiumDriver
from harness_workers.browser.login import Login
from harness_workers.browser.options import read_options
from harness_workers.browser.overlays import Element
from harness_workers.browser.tab import Interrupted, wait_until

T = TypeVar("T")

FINAL_CHARS = 1_000_000
FINAL_ELEMENTS = 5000
_FEATURES = (*INPUT_FEATURES, "answer", "upload")
_ELEMENT_DEFAULTS: Element = {"name": "", "value": None, "rect": None, "states": [], "actions": []}
# Within this time after a command, `state` does not read the page again.
_FRESH_SECONDS = 0.02
# Before the database is read, pending requests get this long to finish: one may be a long poll.
# Before that, a request that writes gets _PAGES_PER_WRITE times `page_seconds`.
_QUIET_SECONDS, _PENDING_SECONDS = 0.05, 3.0
_PAGES_PER_WRITE = 3


class ChromiumWorker:
    """A worker of the kind `browser`: Chromium, with a new profile for each episode.

    Subclasses may override `reset`, `state`, `custom` and `outcome`, and call `evaluate`.
    """

    name = "browser"
    default_screen = (1280, 720)
    # Whether the next episode's start page may be loaded during this one. Only for a page that
    # changes nothing and waits to be started.
    preloads_start_page = False

    def __init__(
        self,
        embodiment: str | Path | None = None,
        start_url: str = "",
        app: App | None = None,
        chromium: str | None = None,
        page_seconds: float = 10,
        allowed_origins: Sequence[str] = (),
        blocked_origins: Sequence[str] = (),
        login: Login | None = None,
        trusted_certificates: Sequence[Path] = (),
    ) -> None:
        if type(page_seconds) not in (int, float) or not 0.1 <= page_seconds <= 600:
            raise ConfigError(f"page_seconds is {page_seconds!r}; it must be 0.1 to 600")
        facts = load_embodiment(embodiment).facts if embodiment else {}
        screen = facts.get("screen")
        self._size = (screen["width"], screen["height"]) if screen else self.default_screen
        # If both the options and the embodiment give origins, the gate checks that they agree.
        self._origins = list(allowed_origins or facts.get("shield", {}).get("allowed_origins", []))
        self._default_url, self._app, self._blocked_origins = start_url, app, blocked_origins
        self._driver = ChromiumDriver(chromium, self._size, page_seconds, trusted_certificates)
        self._login = login or Login()
        self._write_seconds = _PAGES_PER_WRITE * page_seconds
        self._start_url = ""
        self._settled: dict[str, bool] = {}
        self._refreshed_at = 0.0

    def profile(self) -> dict[str, Any]:
        origins = {"allowed_origins": self._origins} if self._origins else {}
        facts = {"screen": list(self._size), "input_features": _FEATURES, **origins}
        return {"kind": "browser", "name": self.name, **facts}

    def reset(
        self, task: str = "", seed: int = 0, parameters: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """`parameters` hold the task's `prompt`, `files` and `start_url`, which may be relative."""
        if task and not parameters:
            raise BadRequest(
                f"this worker knows no task {task!r}; name the file or module that holds it"
            )
        parameters = parameters or {}
        self._driver.run(self._driver.end_session())
        home = urljoin(self._app.start(seed) if self._app else "", self._default_url)
        url = urljoin(home, parameters.get("start_url", ""))
        origin = origin_of(url) if url.lower().startswith("http") else None
        if origin is None:
            raise BadRequest(
                f"start_url is {url!r}; give an http or https address in the task or the options"
            )
        likely_next = self.preloads_start_page and not self._app and self._start_url in ("", url)
        self._start_url, self._settled = url, {}
        allowed, network = [origin, *self._origins], self._app.network if self._app else None
        options = self._login.context_options(origin, own_app=bool(self._app))
        self._session = self._driver.run(self._driver.next_session(url, allowed, network, options))
        self._session.files.provide(parameters)
        self._blame = Blame(self._session.traffic, self._app, url, self._blocked_origins)
        if self._app:
            self._app.wait()
        first = self._session.tab
        self._run(self._open_start_page(url))
        self._refreshed_at = time.monotonic()
        # True for a blank tab, or for the proxy's error page after a blocked redirect.
        off_origin = not (origin_allowed(first.page.url, allowed) or self._session.dialogs)
        if off_origin or self._session.proxy.never_reached:
            raise BadRequest(f"start_url did not load: {'; '.join(self._session.notices)}")
        if self._app:
            self._wait_for_requests()
            self._app.save_baseline()
        self._driver.run(self._driver.prepare_next(url if likely_next else ""))
        return {"instruction": parameters.get("prompt", "")}

    def check_command(self, command: dict[str, Any]) -> list[dict[str, Any]]:
        try:
            self._run(commands.check(self._session, command))
        except CommandRejected as rejection:
            return [rejection.reason()]
        return []

    def tick(self, command: dict[str, Any]) -> None:
        self._blame.note(command)
        self._run(commands.perform(self._session, command))
        self._refreshed_at, self._settled = time.monotonic(), {}
        if "settle_ms" in command:
            settled = self._run(self._session.settle(command["settle_ms"] / 1000))
            self._settled = {"settled": settled}

    def release_controls(self) -> None:
        if self._session.input.keys or self._session.input.buttons:
            self._run(inputs.release_all(self._session))

    def state(self) -> dict[str, Any]:
        async def read() -> dict[str, Any]:
            if time.monotonic() - self._refreshed_at > _FRESH_SECONDS:
                await self._session.refresh()
            return self._session.state()

        return {**self._run(read()), "start_url": self._start_url, **self._settled}

    def observe(self, streaming: bool = False) -> dict[str, Any]:
        return {"images": {"screen": np.asarray(self._run(self._session.image(streaming)))}}

    def windows(self) -> list[dict[str, Any]]:
        return self._run(queries.windows(self._session))

    def elements(
        self,
        window: str | None,
        role: str | None,
        text: str | None,
        limit: int,
        include_hidden: bool,
    ) -> dict[str, Any]:
        filters = {"hidden": include_hidden, "role": role, "text": text}
        return self._run(queries.elements(self._session, window, limit, **filters))

    def page_text(self, offset: int, limit: int) -> dict[str, Any]:
        return self._run(queries.page_text(self._session, offset, limit))

    def evaluate(self, script: str) -> Any:
        """The value of a script in the active page, or None while that can't answer."""

        async def ask() -> Any:
            with suppress(Interrupted):
                return None if self._session.dialogs else await self._session.tab.evaluate(script)

        return self._run(ask())

    def custom(self) -> dict[str, Any]:
        """What a subclass adds to the final state."""
        return {}

    def outcome(self, answer: str | None = None) -> dict[str, Any]:
        """Gives the final state and no verdict. The runner judges it; the agent never sees it."""
        self._wait_for_requests()
        self._run(wait_until(lambda: not self._session.files.pending, self._write_seconds))
        if self._app:
            self._app.check_alive(may_crash=self._blame.agent_has_acted)
        page = self.page_text(0, FINAL_CHARS)
        listed = self.elements(None, None, None, FINAL_ELEMENTS, include_hidden=True)["elements"]
        shown = (each for each in listed if "hidden" not in each.get("states", ()))
        final: dict[str, Any] = {
            "url": page["url"],
            "title": page["title"],
            "content": page["text"],
            "elements": [_ELEMENT_DEFAULTS | each for each in shown],
            "mutations": None,
            "custom": self.custom(),
            "agent_problem": self._why_unreadable() if self._blame.agent_has_acted else None,
            **self._session.files.final_state(),
            **({} if answer is None else {"answer": answer}),
        }
        try:
            final |= self._app.final_state() if self._app else {}
        except LimitExceeded as error:
            if not self._blame.agent_has_acted:
                raise
            final["failure"] = str(error)
        final["environment_problem"] = self._blame.problem(final["mutations"])
        return {"success": False, "reason": "no task judged this episode", "final_state": final}

    def close(self) -> None:
        if self._app:
            self._app.close()
        self._driver.close()

    async def _open_start_page(self, url: str) -> None:
        session = self._session
        await self._login.submit_form(session, url)
        if session.tab.page.url != url or session.notices:
            await commands.perform(session, {"type": "navigate", "url": url})
        await self._login.forget_form(session)

    def _why_unreadable(self) -> str | None:
        """Why the final page is none of those that a `score_fn` is written for."""
        session, url = self._session, self._session.tab.page.url
        if session.dialogs:
            return "the agent left a dialog open"
        if session.tab.dead:
            return "the agent's tab crashed or was closed"
        if not origin_allowed(url, session.proxy.allowed):
            return f"the agent left the site for {url[:200]}"
        status = self.evaluate('performance.getEntriesByType("navigation")[0]?.responseStatus')
        if isinstance(status, int) and status >= 400:
            return f"the agent ended on an error page ({status})"
        return None

    def _wait_for_requests(self) -> None:
        traffic = self._session.traffic
        self._run(wait_until(lambda: not traffic.is_writing(), self._write_seconds))
        self._run(wait_until(lambda: traffic.quiet_for() > _QUIET_SECONDS, _PENDING_SECONDS))

    def _run(self, call: Coroutine[Any, Any, T]) -> T:
        result = self._driver.run(call)
        self._driver.check_alive()
        return result


def create_environment(embodiment: str | Path | None = None, **options: Any) -> ChromiumWorker:
    given = read_options(options)
    state = Path(given.storage_state) if given.storage_state else None
    return ChromiumWorker(
        embodiment,
        given.start_url,
        given.app(),
        given.chromium,
        given.page_seconds,
        given.allowed_origins,
        given.blocked_origins,
        Login(state, given.basic_auth, given.login),
        [Path(each) for each in given.trusted_certificates],
    )
