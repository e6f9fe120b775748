"""A scripted coder. It runs in /workspace, and knows the fix for just one bug."""

import argparse
import json
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--instruction", required=True)
print("asked to:", parser.parse_args().instruction)

file = Path(json.loads(Path("/config.json").read_text())["file"])
wrong, right = "(merged[-1][0], end)", "(merged[-1][0], max(merged[-1][1], end))"
file.write_text(file.read_text().replace(wrong, right))
print("edited", file)

steps = [{"action": "edit", "file": str(file), "old": wrong, "new": right}]
Path("/logs/agent/trajectory.json").write_text(json.dumps({"steps": steps}))
