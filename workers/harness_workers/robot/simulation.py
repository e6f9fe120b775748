"""Steps, saves and restores a MuJoCo model."""

from collections.abc import Set
from typing import Any

import numpy as np

from harness_rpc import ConfigError

from .actuators import ActuatorMap, FloatArray
from .description import RobotDescription
from .engine import check_health, find, mujoco
from .model import build_model
from .servos import HoldingTorques

# All that the next step depends on, the solver's warm start included.
_STATE = mujoco.mjtState.mjSTATE_INTEGRATION


class Diverged(FloatingPointError):
    """The commands made the simulation diverge: without them it would not have."""


class Simulation:
    """A MuJoCo model and its data. Between calls, body poses match the joint positions.

    Attributes:
        fault: How commands have made it diverge since the last `load`, if they have.
    """

    def __init__(self, description: RobotDescription, excluded: Set[tuple[int, int]]) -> None:
        """`excluded` has the pairs of bodies that must not collide."""
        self.model = model = build_model(description, excluded)
        self.data = mujoco.MjData(model)
        self.actuators = ActuatorMap(model, description)
        self._holding = HoldingTorques(model)
        self._steps = round(description.period / model.opt.timestep)
        self._warnings = self.data.warning.number
        self._go_home(description.table.home)
        self.home: FloatArray = self.actuators.targets(self.data)
        self.start = self.save()
        self.fault: str | None = None
        self._first: FloatArray | None = None  # the episode's state before its first command
        self._periods = 0

    def send(self, targets: FloatArray) -> None:
        if self._first is None:
            self._first = self.save()
        self.actuators.send(self.data, targets)

    def step(self) -> None:
        """One control period of an episode. After `Diverged`, all is as before that period."""
        before = self.save()
        self._periods += 1
        try:
            self.advance()
        except FloatingPointError as error:
            if self._first is None:
                raise
            periods = self._periods
            self.load(self._first)
            for _ in range(periods):
                self.advance()  # raises if the scene is unstable with no command at all
            self.load(before)
            self.fault = str(error)
            raise Diverged(self.fault) from None

    def advance(self) -> None:
        """One control period. Raises FloatingPointError if MuJoCo can't simulate it."""
        self._holding.apply(self.data)
        try:
            mujoco.mj_step(self.model, self.data, self._steps)
        except mujoco.FatalError as error:
            raise FloatingPointError(f"the simulation failed: {error}") from None
        check_health(self._warnings)
        self.update()

    def update(self) -> None:
        """Call after setting positions. It has no effect on later steps."""
        mujoco.mj_fwdKinematics(self.model, self.data)
        mujoco.mj_transmission(self.model, self.data)

    def save(self) -> FloatArray:
        state = np.empty(mujoco.mj_stateSize(self.model, _STATE))
        mujoco.mj_getState(self.model, self.data, state, _STATE)
        return state

    def load(self, state: FloatArray) -> None:
        mujoco.mj_resetData(self.model, self.data)
        mujoco.mj_setState(self.model, self.data, state, _STATE)
        self.update()
        self.fault, self._first, self._periods = None, None, 0

    def _go_home(self, home: Any) -> None:
        model, data, actuators = self.model, self.data, self.actuators
        if isinstance(home, str):
            mujoco.mj_resetDataKeyframe(model, data, find(model, "key", home))
        elif home is None and model.nkey:
            mujoco.mj_resetDataKeyframe(model, data, 0)
        self.update()
        if isinstance(home, list):
            if len(home) != len(actuators.names):
                count = len(actuators.names)
                raise ConfigError(f"'worker.home' has {len(home)} values; 'groups' make {count}")
            targets = np.array(home, float)
            for index in np.flatnonzero((targets < actuators.low) | (targets > actuators.high)):
                raise ConfigError(
                    f"'worker.home' gives {actuators.names[index]} {targets[index]:g}; "
                    f"its range is {actuators.low[index]:g} to {actuators.high[index]:g}"
                )
        else:
            # Published models often have a joint whose zero lies outside its range.
            targets = actuators.measured(data).clip(actuators.low, actuators.high)
        actuators.pose_with_fingers(data, targets)
        actuators.send(data, targets)
        # A filtered or delayed actuator would otherwise pull towards zero at first.
        filters = (mujoco.mjtDyn.mjDYN_FILTER, mujoco.mjtDyn.mjDYN_FILTEREXACT)
        filtered = np.isin(model.actuator_dyntype, list(map(int, filters)))
        data.act[model.actuator_actadr[filtered]] = data.ctrl[model.actuator_ctrladr[filtered]]
        for delayed in np.flatnonzero(model.actuator_historyadr >= 0):
            held = data.ctrl[model.actuator_ctrladr[delayed] :][: model.actuator_ctrlnum[delayed]]
            past = np.tile(held, model.actuator_history[delayed, 0])
            mujoco.mj_initCtrlHistory(model, data, delayed, None, past)
        self.update()
