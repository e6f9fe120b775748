import numpy as np

from tests.protocol.probe import Probe

DEPTH = np.array([[0.1, 1e-7, np.inf], [2.5, 0, 1234.5678]], np.float32)
CALIBRATION = {"intrinsics": np.eye(3) * 2, "camera_to_world": np.eye(4)}


class WithDepth(Probe):
    def reset(self, task="play", seed=0, parameters=None):
        started = super().reset(task, seed)
        return {"instruction": parameters["prompt"]} if parameters else started

    def observe(self):
        images = super().observe()["images"] | {"depth": DEPTH}
        return {"images": images, "calibration": {"depth": CALIBRATION}}
