"""What `harness view` answers: a run, or one record."""

import codecs
import dataclasses
import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
import numpy as np

from harness_rpc.errors import BadRequest, ConfigError, HarnessError
from harness_rpc.frames import encode_jpeg, encode_png
from harness_rpc.records import Record, open_record
from harness_rpc.replay.images import visible
from harness_rpc.runner.results.heartbeat import HEARTBEAT
from harness_rpc.runner.results.layout import MANIFEST, SUMMARY
from harness_rpc.viewer import steps
from harness_rpc.viewer.files import Confined
from harness_rpc.viewer.run import Run, verdict
from harness_rpc.viewer.shelf import Shelf
from harness_rpc.viewer.values import outcome_rows
from harness_rpc.viewer.web import Arguments, Content, Routes
from harness_rpc.wire.outcome import RECORD_FILE

PIECE_BYTES = 256 << 10
_THUMBNAIL_SIDE = 400
_ALONE = "record"  # the place of a record that belongs to no run


class Browsing:
    def __init__(self, path: Path) -> None:
        if not (path := path.expanduser()).exists():
            raise ConfigError(f"there is no {path}; give a run's folder, an episode's or a record")
        path = path.resolve()
        folder = path.parent if path.name == RECORD_FILE else path
        self._run: Run | None = None
        self.start = ""  # where the page opens
        if folder.name.startswith("seed-") and (folder.parent.parent / MANIFEST).is_file():
            self._run = Run(folder.parent.parent)
            self.start = "#/" + quote(f"{folder.parent.name}/{folder.name}")
        elif path.is_file() or (path / RECORD_FILE).is_file():
            with open_record(path) as record:
                self._alone = record.path
        else:
            self._run = Run(path)
        self._files = self._run.files if self._run else Confined(self._alone.parent)
        self._shelf = Shelf(self._files)

    def routes(self) -> Routes:
        record = self._record
        return {
            "GET start": lambda _: (
                {"page": "run"} if self._run else {"page": "record", "at": _ALONE}
            ),
            "GET run": lambda given: self._run and self._run.overview(given.number("version", 0)),
            "GET episode": self._episode,
            "GET step": lambda given: steps.detail(record(given), given.number("step")),
            "GET steps": lambda given: steps.page(record(given), given.number("page")),
            "GET rejection": lambda given: steps.find_rejection(
                record(given), given.number("step"), forward="forward" in given
            ),
            "GET latencies": lambda given: steps.latencies(record(given)),
            "GET frame": self._frame,
            "GET thumbnail": self._thumbnail,
            "GET file": self._file,
            "GET attachment": self._attachment,
        }

    def _record_path(self, given: Arguments) -> str:
        if self._run is None:
            return self._alone.name
        return f"{self._run.checked(given.text('at'))}/{RECORD_FILE}"

    def _record(self, given: Arguments) -> Record:
        return self._shelf.get(self._record_path(given))

    def _episode(self, given: Arguments) -> dict[str, Any]:
        if self._run is None:
            return self._lone_episode(self._record(given))
        episode, summary = self._run.find(place := given.text("at"))
        files = self._files.sizes(place)
        about: dict[str, Any] = {
            "task": episode.task,
            "seed": str(episode.seed),
            "verdict": verdict(summary) if summary else "started" if files else "waiting",
            "files": {
                n: size for n, size in files.items() if n not in (RECORD_FILE, SUMMARY, HEARTBEAT)
            },
            "attachments": [],
        }
        if summary:
            about |= {**_outcome(msgspec.to_builtins(summary)), "error": summary.error}
        if RECORD_FILE in files:
            try:
                about |= _recorded(self._record(given))
            except HarnessError as error:  # the logs may say why
                about["record_error"] = str(error)
        return about

    def _lone_episode(self, record: Record) -> dict[str, Any]:
        outcome = record.outcome
        return {
            "task": record.task,
            "seed": str(record.seed),
            "verdict": record.verdict,
            "files": {},
            "error": record.error,
            **(_outcome(dataclasses.asdict(outcome)) if outcome else {}),
            **_recorded(record),
        }

    def _frame(self, given: Arguments) -> Content:
        images = steps.moment_at(self._record(given), given.number("step")).images
        if (pixels := images.get(given.text("camera", ""))) is None:
            raise BadRequest("this step has no such image")
        if "quick" in given:
            return Content(encode_jpeg(visible(pixels), 85), "image/jpeg")
        return Content(encode_png(visible(pixels)), "image/png")

    def _thumbnail(self, given: Arguments) -> Content:
        """The last image of an episode."""
        with self._shelf.borrow(self._record_path(given)) as record:
            images = record.moments[-1].images if record.moments else {}
        if not images:
            raise BadRequest("this episode has no images")
        pixels = min(images.values(), key=lambda each: each.dtype != np.uint8)
        return Content(encode_jpeg(visible(pixels, _THUMBNAIL_SIDE), 80), "image/jpeg")

    def _file(self, given: Arguments) -> dict[str, Any]:
        """A piece of a file, from `offset`. A negative one counts from the end."""
        if self._run is None:
            raise BadRequest("a record alone has no files")
        place = self._run.checked(given.text("at"))
        with self._files.open(f"{place}/{given.text('name')}") as fd:
            size, offset = os.fstat(fd).st_size, given.number("offset", 0)
            start = min(size, offset if offset >= 0 else max(0, size + offset))
            return _piece(os.pread(fd, PIECE_BYTES, start), start, size)

    def _attachment(self, given: Arguments) -> object:
        content = self._record(given).attachment(given.text("name"))
        if "parsed" in given and not isinstance(content, bytes):
            return content
        if not isinstance(content, bytes):
            text = (
                content
                if isinstance(content, str)
                else json.dumps(content, indent=2, ensure_ascii=False)
            )
            content = text.encode(errors="backslashreplace")
        start = max(0, given.number("offset", 0))
        return _piece(content[start : start + PIECE_BYTES], start, len(content))


def _piece(data: bytes, start: int, size: int) -> dict[str, Any]:
    """A character that the piece would cut in two is left to the next one."""
    text, used = codecs.utf_8_decode(data, "replace", start + len(data) >= size)
    shown = None if b"\0" in data else text
    return {"text": shown, "start": start, "stop": start + used, "size": size}


def _outcome(fields: dict[str, Any]) -> dict[str, Any]:
    return {"outcome": outcome_rows(fields), "reason": fields["reason"]}


def _recorded(record: Record) -> dict[str, Any]:
    described = steps.describe(record) if record.moments else None
    return {"record": described, "attachments": record.attachments}
