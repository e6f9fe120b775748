"""The arm, with the controls that each period was simulated with in its outcome."""

from harness_workers.arm.worker import EMBODIMENT, DeskArm


class Spy(DeskArm):
    def __init__(self):
        super().__init__(EMBODIMENT)
        self.controls = []

    def coast(self):
        self.controls.append(self.data.ctrl.tobytes().hex())
        return super().coast()

    def outcome(self):
        clamped = bool(self.model.actuator_ctrllimited.any())
        return super().outcome() | {"controls": self.controls, "clamped": clamped}
