"""The run's side of an agent `model:PROVIDER:NAME`: how it starts, and what it leaves behind."""

import json
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from harness_rpc.packages.experiment import ModelOptions

MODEL_VARIABLE = "HARNESS_MODEL"
TRANSCRIPT_LINES = "transcript.jsonl"  # in the agent's output folder
TRANSCRIPT = "transcript.json"  # in the record


def model_variables(model: str, package: Path | None, options: ModelOptions) -> dict[str, str]:
    told = [model, package and str(package), options]
    return {MODEL_VARIABLE: msgspec.json.encode(told).decode()}


class Transcript(NamedTuple):
    entries: list[dict[str, Any]]

    @classmethod
    def read(cls, folder: Path) -> "Transcript":
        """Only our own loop writes it: no tool gives a model a file. A kill may cut its end."""
        file = folder / TRANSCRIPT_LINES
        lines = file.read_bytes().split(b"\n")[:-1] if file.is_file() else []
        return cls([json.loads(line) for line in lines])

    @property
    def usage(self) -> dict[str, int]:
        total = Counter[str]()
        for entry in self.entries:
            if "usage" in entry:
                total.update({"calls": 1, **entry["usage"]})
        return dict(total)

    def outage(self, timed_out: bool) -> str | None:
        """What went wrong with the provider, if anything did."""
        last = self.entries[-1] if self.entries else {}
        if last.get("reason") == "provider_error":
            return str(last["text"])
        if timed_out and last.get("role") == "user":
            return "the model's first answer did not come within max_wall_seconds"
        return None
