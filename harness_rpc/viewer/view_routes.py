"""The HTTP routes of `harness view`."""

import codecs
import dataclasses
import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
import numpy as np

from harness_rpc.episodes.heartbeat import HEARTBEAT
from harness_rpc.errors import BadRequest, ConfigError, HarnessError
from harness_rpc.frames import encode_jpeg, encode_png
from harness_rpc.frames.display import visible
from harness_rpc.records import Record, open_record
from harness_rpc.runner.results.layout import MANIFEST, SUMMARY
from harness_rpc.server.http_port import HttpResponse
from harness_rpc.viewer import steps
from harness_rpc.viewer.cache import RecordCache
from harness_rpc.viewer.files import ConfinedFolder
from harness_rpc.viewer.missing_images import MissingImages
from harness_rpc.viewer.run import RunGrid
from harness_rpc.viewer.values import outcome_rows
from harness_rpc.viewer.web import RequestArguments, Routes, response
from harness_rpc.wire.outcome import RECORD_FILE

CHUNK_BYTES = 256 << 10
_THUMBNAIL_SIDE = 400
_SINGLE_RECORD = "record"  # what the page uses for an episode's folder when a record has no run


class ViewRoutes:
    """Serves a run, or a single record. A request's `at` is an episode's folder in the run."""

    def __init__(self, path: Path, draw: bool = False) -> None:
        if not (path := path.expanduser()).exists():
            raise ConfigError(f"there is no {path}; give a run's folder, an episode's or a record")
        path = path.resolve()
        folder = path.parent if path.name == RECORD_FILE else path
        self._run: RunGrid | None = None
        self.fragment = ""  # the URL fragment at which the page opens
        if folder.name.startswith("seed-") and (folder.parent.parent / MANIFEST).is_file():
            self._run = RunGrid(folder.parent.parent)
            self.fragment = "#/" + quote(f"{folder.parent.name}/{folder.name}")
        elif path.is_file() or (path / RECORD_FILE).is_file():
            with open_record(path) as record:
                self._single_record = record.path
        else:
            self._run = RunGrid(path)
        self._files = self._run.files if self._run else ConfinedFolder(self._single_record.parent)
        self._cache = RecordCache(self._files)
        self._missing = MissingImages(self._files.root, draw)

    def close(self) -> None:
        self._missing.close()

    def routes(self) -> Routes:
        record = self._record
        return {
            "GET start": lambda _: (
                {"page": "run"} if self._run else {"page": "record", "at": _SINGLE_RECORD}
            ),
            "GET run": lambda query: self._run and self._run.overview(query.number("version", 0)),
            "GET episode": self._episode,
            "GET step": lambda query: steps.detail(
                record(query), query.number("step"), self._missing
            ),
            "GET steps": lambda query: steps.page(record(query), query.number("page")),
            "GET rejection": lambda query: steps.find_rejection(
                record(query), query.number("step"), forward="forward" in query
            ),
            "GET latencies": lambda query: steps.latencies(record(query)),
            "GET frame": self._frame,
            "GET thumbnail": self._thumbnail,
            "GET file": self._file,
            "GET attachment": self._attachment,
        }

    def _record_path(self, query: RequestArguments) -> str:
        if self._run is None:
            return self._single_record.name
        return f"{self._run.check_folder(query.text('at'))}/{RECORD_FILE}"

    def _record(self, query: RequestArguments) -> Record:
        return self._cache.get(self._record_path(query))

    def _episode(self, query: RequestArguments) -> dict[str, Any]:
        if self._run is None:
            return self._single_episode(self._record(query))
        episode, summary = self._run.find(episode_folder := query.text("at"))
        files = self._files.sizes(episode_folder)
        details: dict[str, Any] = {
            "task": episode.task,
            "seed": episode.label,
            "verdict": summary.verdict if summary else "started" if files else "waiting",
            "files": {
                n: size for n, size in files.items() if n not in (RECORD_FILE, SUMMARY, HEARTBEAT)
            },
            "attachments": [],
        }
        if summary:
            details |= {**_outcome(msgspec.to_builtins(summary)), "error": summary.error}
        if RECORD_FILE in files:
            try:
                details |= _recorded(self._record(query))
            except HarnessError as error:  # the logs may say why
                details["record_error"] = str(error)
        return details

    def _single_episode(self, record: Record) -> dict[str, Any]:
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

    def _frame(self, query: RequestArguments) -> HttpResponse:
        record = self._record(query)
        images = self._missing.of(record, steps.moment_at(record, query.number("step"))).images
        if (pixels := images.get(query.text("camera", ""))) is None:
            raise BadRequest("this step has no such image")
        if "quick" in query:
            return response(encode_jpeg(visible(pixels), 85), "image/jpeg")
        return response(encode_png(visible(pixels)), "image/png")

    def _thumbnail(self, query: RequestArguments) -> HttpResponse:
        """The last image of an episode."""
        with self._cache.open_uncached(self._record_path(query)) as record:
            images = self._missing.of(record, record.moments[-1]).images if record.moments else {}
        if not images:
            raise BadRequest("this episode has no images")
        pixels = min(images.values(), key=lambda each: each.dtype != np.uint8)
        return response(encode_jpeg(visible(pixels, _THUMBNAIL_SIDE), 80), "image/jpeg")

    def _file(self, query: RequestArguments) -> dict[str, Any]:
        """A chunk of a file, from `offset`. A negative one counts from the end."""
        if self._run is None:
            raise BadRequest("a record alone has no files")
        episode_folder = self._run.check_folder(query.text("at"))
        with self._files.open(f"{episode_folder}/{query.text('name')}") as fd:
            size, offset = os.fstat(fd).st_size, query.number("offset", 0)
            start = min(size, offset if offset >= 0 else max(0, size + offset))
            return _chunk(os.pread(fd, CHUNK_BYTES, start), start, size)

    def _attachment(self, query: RequestArguments) -> object:
        content = self._record(query).attachment(query.text("name"))
        if not isinstance(content, bytes):
            if "parsed" in query:
                return content
            if not isinstance(content, str):
                content = json.dumps(content, indent=2, ensure_ascii=False)
            content = content.encode(errors="backslashreplace")
        start = max(0, query.number("offset", 0))
        return _chunk(content[start : start + CHUNK_BYTES], start, len(content))


def _chunk(data: bytes, start: int, size: int) -> dict[str, Any]:
    """A character that the chunk would cut in two is left to the next one."""
    text, used = codecs.utf_8_decode(data, "replace", start + len(data) >= size)
    shown = None if b"\0" in data else text
    return {"text": shown, "start": start, "stop": start + used, "size": size}


def _outcome(fields: dict[str, Any]) -> dict[str, Any]:
    return {"outcome": outcome_rows(fields), "reason": fields["reason"]}


def _recorded(record: Record) -> dict[str, Any]:
    described = steps.describe(record) if record.moments else None
    return {"record": described, "attachments": record.attachments}
