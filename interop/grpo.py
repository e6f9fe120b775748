"""TRL's GRPOTrainer takes real steps on a CPU, as examples/grpo has it.

The game's answer is in its image alone, so a blind model's mean reward can't pass 0.5.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

REQUIREMENTS = ("torch==2.13.0", "trl")

EXAMPLE = Path(__file__).parents[1] / "examples" / "grpo"
BENCH = "lamp/experiments/tap.toml"


def run(*arguments: str) -> None:
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, *arguments], cwd=EXAMPLE, env=env, check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run("tiny_model.py", BENCH, model := f"{folder}/tiny")
        options = ["--steps", "60", "--turns", "1", "--learning-rate", "1e-4", "--output", folder]
        run("train.py", model, BENCH, *options)
        steps = json.loads(Path(folder, "trainer_state.json").read_text())["log_history"][:-1]
    first, last = (statistics.mean(s["reward"] for s in part) for part in (steps[:10], steps[-10:]))
    print(f"The mean reward went from {first:.2f} to {last:.2f} in {len(steps)} steps.")
    assert first < 0.85 < last
