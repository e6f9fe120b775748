"""What a running world leaves in its folder: a log and spans, both without its secrets."""

import contextlib
import itertools
import json
import logging
import os
import threading
import time
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from opentelemetry import trace
from pydantic_core import PydanticSerializationError, to_json

from harness_rpc import __version__
from harness_rpc.worlds.masking import Mask

SPANS = "spans.jsonl"
WORLD_LOG = "world.log"
_LONGEST_ATTRIBUTE = 16_384

current_journal = ContextVar["Journal | None"]("journal", default=None)
_parent = ContextVar[str | None]("span", default=None)


class Journal(logging.Handler):
    """As a handler, it masks each record and then passes it to the logger of the record's name."""

    def __init__(self, folder: Path, mask: Mask) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        self.folder, self.mask = folder, mask
        self.private = [folder]  # what the world's agents must not read
        self._agents = itertools.count(1)
        self._writing = threading.Lock()
        self._log = (folder / WORLD_LOG).open("a", encoding="utf-8", errors="backslashreplace")
        self._spans = (folder / SPANS).open("a", encoding="utf-8")

    def next_agent_folder(self) -> Path:
        return self.folder / f"agent-{next(self._agents)}"

    def emit(self, record: logging.LogRecord) -> None:
        try:
            text = record.getMessage()
        except (TypeError, ValueError):  # logging's own complaint would print the arguments
            text = f"{record.msg} {record.args}"
        if record.exc_info and record.exc_info[1]:
            text += "\n" + "".join(traceback.format_exception(record.exc_info[1])).rstrip()
        record.msg, record.args, record.exc_info = self.mask.text(text), None, None
        print(self.format(record), file=self._log, flush=True)
        if (shared := logging.getLogger(record.name)).isEnabledFor(record.levelno):
            shared.handle(record)

    def close(self) -> None:
        self._log.close()
        self._spans.close()
        super().close()

    @contextlib.contextmanager
    def span(self, name: str, **attributes: Any) -> Iterator[dict[str, Any]]:
        """Times a block, which may add to the attributes."""
        line: dict[str, Any] = {"name": name, "id": os.urandom(8).hex(), "parent": _parent.get()}
        line["start"], started, error = time.time(), time.monotonic(), None
        outer = _parent.set(line["id"])
        # Left to itself, OpenTelemetry would record an error unmasked.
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
                _parent.reset(outer)
                kept = {key: self._attribute(value) for key, value in attributes.items()}
                line |= {"seconds": time.monotonic() - started, "error": error, "attributes": kept}
                with self._writing:
                    print(json.dumps(line), file=self._spans, flush=True)
                for key, value in kept.items():
                    flat = isinstance(value, str | int | float)
                    exported.set_attribute(f"harness.{key}", value if flat else json.dumps(value))

    def _attribute(self, value: object) -> Any:
        masked = self.mask.data(as_json_data(value))
        text = masked if isinstance(masked, str) else json.dumps(masked)
        return masked if len(text) <= _LONGEST_ATTRIBUTE else f"{text[:_LONGEST_ATTRIBUTE]}..."


def span(name: str, **attributes: Any) -> contextlib.AbstractContextManager[dict[str, Any]]:
    """A span of the world that is running, if one is."""
    journal = current_journal.get()
    return journal.span(name, **attributes) if journal else contextlib.nullcontext(attributes)


def as_json_data(value: object) -> Any:
    """What JSON can't hold becomes text."""
    try:
        return json.loads(to_json(value, fallback=_plain, inf_nan_mode="strings"))
    except (PydanticSerializationError, ValueError):
        return ascii(value)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)
