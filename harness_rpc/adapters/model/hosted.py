"""The agent that `harness run` imports for `model:PROVIDER:NAME`.

The run imports it once before any episode, so a missing key or a faulty skill stops the run there.
"""

import json
import os
from pathlib import Path
from typing import Any

from harness_rpc.adapters.model import ModelAgent
from harness_rpc.runner.agents.host import OUTPUT_VARIABLE
from harness_rpc.runner.agents.models import MODEL_VARIABLE, TRANSCRIPT_LINES
from harness_rpc.skills.loading import package_skills
from harness_rpc.skills.schemas import make_tool


def _write(entry: dict[str, Any]) -> None:
    """Line by line, so that a timeout loses nothing."""
    with Path(os.environ[OUTPUT_VARIABLE], TRANSCRIPT_LINES).open("a") as file:
        print(json.dumps(entry), file=file)


_name, _folder, _options = json.loads(os.environ[MODEL_VARIABLE])
_package = Path(_folder) if _folder else None
for _skill in package_skills(_package) if _package else ():
    make_tool(_skill)
agent = ModelAgent(_name, _package, _write, **_options)
