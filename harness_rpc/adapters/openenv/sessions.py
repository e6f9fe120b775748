"""A client's session, and the environments that sessions take in turn."""

import secrets
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

from harness_rpc.adapters.openenv import messages
from harness_rpc.adapters.rollouts import Rollouts
from harness_rpc.errors import BadRequest, EpisodeEnded, HarnessError, LimitExceeded, WrongEpisode
from harness_rpc.runner.planning.plan import RunPlan
from harness_rpc.skills import Toolbox
from harness_rpc.suggestions import suggest

# After this long, a session that has no WebSocket gives its environment to a new one in need.
IDLE_SECONDS = 600
# A client that has closed one session and opens the next may be faster than our thread.
_HANDOVER_SECONDS = 1.0
INVALID_REQUEST, _UNKNOWN_METHOD, _INVALID_PARAMS, _SERVER_ERROR = -32600, -32601, -32602, -32000


class Session:
    """One client's episodes. Hold `lock` for each call."""

    def __init__(self, rollouts: Rollouts, plan: RunPlan, tools: list[dict[str, Any]]) -> None:
        self.id, self.rollouts, self.tools = secrets.token_urlsafe(16), rollouts, tools
        self.lock, self.state = threading.Lock(), messages.State()
        self.attached, self.closed, self.last_used = False, False, time.monotonic()
        self._first_task, self._rewarded = plan.settings.tasks[0], False

    def reset(self, given: messages.ResetArguments) -> dict[str, Any]:
        seed = secrets.randbits(31) if given.seed is None else given.seed
        first = self.rollouts.reset(
            given.task, seed, tools=given.tools, images=given.images, max_side=given.max_side
        )
        toolbox, episode_id = self.rollouts.toolbox, given.episode_id or secrets.token_hex(8)
        self.state = messages.State(episode_id, 0, given.task or self._first_task, seed)
        self.tools, self._rewarded = _listing(toolbox), False
        content = messages.ToolResult.of(first).content
        return _observed(messages.ResetObservation(toolbox.prompt, content))

    def step(self, action: messages.Action) -> dict[str, Any]:
        """The first step that finds the episode over carries its score, beside the observation."""
        if action.type == "list_tools":
            return _observed({"tools": self.tools})
        if self._rewarded:
            raise EpisodeEnded("the episode is over: reset first")
        if not action.tool_name:
            raise BadRequest('an action is {"tool_name": NAME, "arguments": {...}}')
        result = self.call(action.tool_name, action.arguments)
        answer = _observed(messages.ToolObservation(action.tool_name, result))
        if self.rollouts.toolbox.over:
            outcome, self._rewarded = self.rollouts.outcome(), True
            answer |= {"reward": outcome.reward, "done": True, "metadata": asdict(outcome)}
        return answer

    def call(self, name: str, arguments: Mapping[str, Any]) -> messages.ToolResult:
        if self.closed:
            raise WrongEpisode("the session is closed")
        reply = self.rollouts.call(name, arguments, lambda: self.closed)
        self.state.step_count += 1
        return messages.ToolResult.of(reply)


class SessionPool:
    """`size` environments. The first starts at once; each other starts at its first reset."""

    def __init__(self, plan: RunPlan, size: int) -> None:
        self._plan, self._all = plan, [Rollouts(plan, slot) for slot in range(size)]
        self._free = self._all[::-1]  # a stack, so that a running worker is taken first
        self._sessions: dict[str, Session] = {}
        self._changed = threading.Condition()
        try:
            self._all[0].reset(None, 0)
            self._tools = _listing(self._all[0].toolbox)
        except BaseException:
            self.close()
            raise

    def open(self) -> Session:
        """Raises LimitExceeded if every environment is taken."""
        with self._changed:
            unattached = (
                [] if self._free else [s for s in self._sessions.values() if not s.attached]
            )
        for session in unattached:
            if time.monotonic() - session.last_used > IDLE_SECONDS:
                self.release(session)
        with self._changed:
            if not self._changed.wait_for(lambda: self._free, _HANDOVER_SECONDS):
                raise LimitExceeded(f"all {len(self._all)} environments are taken; raise --envs")
            session = Session(self._free.pop(), self._plan, self._tools)
            session.rollouts.abandon()
            self._sessions[session.id] = session
        return session

    def attach(self, session_id: str | None) -> Session:
        """The session of a WebSocket: the one that it names, or else a new one."""
        session = self._find(session_id) if session_id else self.open()
        with self._changed:
            if session.attached:
                raise BadRequest("the session has a WebSocket already")
            session.attached = True
        return session

    def release(self, session: Session) -> None:
        session.closed = True  # this stops a running tool
        with session.lock, self._changed:
            if self._sessions.pop(session.id, None):
                self._free.append(session.rollouts)
                self._changed.notify()

    def answer_rpc(self, request: messages.RpcRequest, own: Session | None = None) -> Any:
        """MCP is the model's side of the wire: nothing here resets, or shows a reward."""
        method, params = request.method, request.params
        try:
            if method == "openenv/session/create":
                result: Any = {"session_id": (own or self.open()).id}
            elif method == "openenv/session/close":
                self.release(session := self._find(params.get("session_id")))
                result = {"session_id": session.id, "closed": True}
            elif method == "tools/list":
                known = own or (params.get("session_id") and self._find(params["session_id"]))
                result = {"tools": known.tools if known else self._tools}
            elif method == "tools/call":
                result = _call(own or self._find(params.get("session_id")), params)
            else:
                return rpc_error(_UNKNOWN_METHOD, f"there is no method {method!r:.80}", request.id)
        except HarnessError as error:
            code = _INVALID_PARAMS if isinstance(error, BadRequest) else _SERVER_ERROR
            return rpc_error(code, str(error), request.id)
        return {"jsonrpc": "2.0", "id": request.id, "result": result}

    def close(self) -> None:
        with self._changed:
            for session in self._sessions.values():
                session.closed = True
        with ThreadPoolExecutor() as pool:
            list(pool.map(Rollouts.close, self._all))

    def _find(self, session_id: object) -> Session:
        if not isinstance(session_id, str) or not (session := self._sessions.get(session_id)):
            raise BadRequest(f"there is no session {session_id!r:.80}")
        session.last_used = time.monotonic()
        return session


def rpc_error(code: int, message: str, request_id: object = None) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}


def _call(session: Session, params: Mapping[str, Any]) -> messages.ToolResult:
    name, arguments = str(params.get("name")), params.get("arguments") or {}
    if not isinstance(arguments, dict):
        raise BadRequest("arguments must be an object")
    with session.lock:
        if name not in (names := [tool["name"] for tool in session.tools]):
            raise BadRequest(f"there is no tool {name!r:.80}; {suggest(name, names)}")
        return session.call(name, arguments)


def _listing(toolbox: Toolbox) -> list[dict[str, Any]]:
    return [
        {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
        for tool in toolbox.tools.values()
    ]


def _observed(observation: object) -> dict[str, Any]:
    return {"observation": observation, "reward": None, "done": False}
