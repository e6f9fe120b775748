"""A running world's context: its log and spans, its secrets and its private paths."""

import contextlib
import itertools
import json
import logging
import os
import threading
import time
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Self

from opentelemetry import trace
from pydantic_core import PydanticSerializationError, to_json

from harness_rpc import __version__
from harness_rpc.worlds.allowance import Allowance
from harness_rpc.worlds.masking import SecretMask

SPANS = "spans.jsonl"
WORLD_LOG = "world.log"
_MAX_ATTRIBUTE_CHARS = 16_384

current_context = ContextVar["WorldContext | None"]("world", default=None)
_parent_span = ContextVar[str | None]("span", default=None)


class WorldContext(logging.Handler):
    """What one run of a world shares with `run_agent`. Within `with`, it is `current_context`.

    It is also the handler of the world's logger: it masks each record, writes it to world.log and
    passes it on to the global logger of the same name.
    """

    def __init__(
        self,
        name: str,
        folder: Path,
        mask: SecretMask,
        private: Iterable[Path],
        allowance: Allowance,
    ) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        self.folder, self.mask, self.allowance = folder, mask, allowance
        self.allowed: dict[str, Any] = {}  # all that its agents were given, as a summary has it
        self.usage = Counter[str]()  # the tokens and cost that their trajectories state
        self.private = [folder, *(Path(path).resolve() for path in private)]  # hidden from agents
        # Not from getLogger, so that two worlds in one process keep their lines apart.
        self.logger = logging.Logger(f"harness_rpc.worlds.{name}", logging.DEBUG)
        self.logger.addHandler(self)
        self._agents = itertools.count(1)
        self._spans_lock = threading.Lock()
        self._log = (folder / WORLD_LOG).open("a", encoding="utf-8", errors="backslashreplace")
        self._spans = (folder / SPANS).open("a", encoding="utf-8")

    def __enter__(self) -> Self:
        self._outer = current_context.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        current_context.reset(self._outer)
        self.logger.disabled = True
        self._log.close()
        self._spans.close()

    def next_agent_folder(self) -> Path:
        return self.folder / f"agent-{next(self._agents)}"

    def note_allowed(self, lists: Mapping[str, Iterable[str]], limits: Mapping[str, float]) -> None:
        for key, items in lists.items():
            self.allowed[key] = list(dict.fromkeys([*self.allowed.get(key, ()), *items]))
        for key, limit in limits.items():
            self.allowed[key] = max(limit, self.allowed.get(key, 0))

    def emit(self, record: logging.LogRecord) -> None:
        try:
            text = record.getMessage()
        except (TypeError, ValueError):  # logging's own report would print them unmasked
            text = f"{record.msg} {record.args}"
        if record.exc_info and record.exc_info[1]:
            text += "\n" + "".join(traceback.format_exception(record.exc_info[1])).rstrip()
        record.msg, record.args, record.exc_info = self.mask.text(text), None, None
        print(self.format(record), file=self._log, flush=True)
        if (shared := logging.getLogger(record.name)).isEnabledFor(record.levelno):
            shared.handle(record)

    @contextlib.contextmanager
    def span(self, name: str, **attributes: Any) -> Iterator[dict[str, Any]]:
        """Records a block as a span. Yields its attributes, to which the block may add."""
        span_id, started, error = os.urandom(8).hex(), time.monotonic(), None
        line = {"name": name, "id": span_id, "parent": _parent_span.get(), "start": time.time()}
        outer = _parent_span.set(span_id)
        # By default, OpenTelemetry would record an error unmasked.
        with trace.get_tracer("harness_rpc.worlds", __version__).start_as_current_span(
            name, record_exception=False, set_status_on_exception=False
        ) as exported:
            try:
                yield attributes
            except BaseException as raised:
                error = self.mask.text(f"{type(raised).__name__}: {raised}".removesuffix(": "))
                exported.set_status(trace.StatusCode.ERROR, error)
                raise
            finally:
                _parent_span.reset(outer)
                kept = {key: self._attribute(value) for key, value in attributes.items()}
                end = {"seconds": time.monotonic() - started, "error": error, "attributes": kept}
                with self._spans_lock:
                    print(json.dumps(line | end), file=self._spans, flush=True)
                for key, value in kept.items():
                    flat = isinstance(value, str | int | float)
                    exported.set_attribute(f"harness.{key}", value if flat else json.dumps(value))

    def _attribute(self, value: object) -> Any:
        masked = self.mask.data(as_json_data(value))
        text = masked if isinstance(masked, str) else json.dumps(masked)
        return masked if len(text) <= _MAX_ATTRIBUTE_CHARS else f"{text[:_MAX_ATTRIBUTE_CHARS]}..."


def span(name: str, **attributes: Any) -> contextlib.AbstractContextManager[dict[str, Any]]:
    """A span of the world that is running, if one is."""
    context = current_context.get()
    return context.span(name, **attributes) if context else contextlib.nullcontext(attributes)


def as_json_data(value: object) -> Any:
    """`value` as dicts, lists and scalars. What JSON can't hold becomes text."""
    try:
        return json.loads(to_json(value, fallback=_json_fallback, inf_nan_mode="strings"))
    except (PydanticSerializationError, ValueError):
        return ascii(value)


def _json_fallback(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)
