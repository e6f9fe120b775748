"""Maps each value of a command to a model's actuators and joints."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness_rpc import ConfigError

from .couplings import couplings, nonlinearly_coupled
from .description import RobotDescription
from .engine import find, names
from .fingers import control_range, finger_map, joint_of
from .servos import follows_target, servo_of

FloatArray = NDArray[np.float64]

# The range of a joint that neither the model nor the embodiment limits.
UNLIMITED = 2 * math.pi
_ROUNDING = 1e-12


@dataclass(frozen=True)
class JointGroup:
    """A group's joints, without its gripper."""

    indices: list[int]  # in a command
    joints: list[int]  # their ids in the model


class ActuatorMap:
    """Writes commands to MuJoCo's controls, and reads positions back in a command's order."""

    def __init__(self, model: Any, description: RobotDescription) -> None:
        self._model = model
        self.names: list[str] = []
        self.groups: dict[str, JointGroup] = {}
        self.hands: dict[str, int] = {}  # the id of each group's site
        actuators: list[list[int]] = []
        for group in description.groups:
            joints = [find(model, "joint", name) for name in group.joints]
            if (hand := description.table.hands.get(group.name)) is not None:
                self.hands[group.name] = find(model, "site", hand)
            indices = list(range(len(self.names), len(self.names) + len(joints)))
            self.groups[group.name] = JointGroup(indices, joints)
            self.names += group.joints
            actuators += [[self._servo(joint)] for joint in joints]
            if gripper := group.gripper:
                self.names.append(gripper)
                actuators.append(list(map(self._finger, group.fingers)))
        indices = [index for group in self.groups.values() for index in group.indices]
        self.joint_indices = np.array(indices, int)
        driven = [joint for group in self.groups.values() for joint in group.joints]
        self.couplings = couplings(model, dict(zip(driven, self.joint_indices, strict=True)))
        for name, site in self.hands.items():
            for joint in nonlinearly_coupled(model, site, self.couplings.keys()):
                raise ConfigError(
                    f"fk can't find the hand of {name}, as a closed loop or a curved equality "
                    f"moves the joint {model.joint(joint).name!r}; leave it out of 'worker.hands'"
                )
        self._addresses = model.jnt_qposadr[list(self.couplings)]
        sources, self._shifts, self._slopes = np.reshape([*self.couplings.values()], (-1, 3)).T
        self._sources = sources.astype(int)
        self.gripper_indices = np.setdiff1d(range(len(self.names)), self.joint_indices)

        self._actuators = np.concatenate(actuators)
        if len(set(self._actuators)) < len(self._actuators):
            raise ConfigError("'groups' and 'worker.grippers' name a joint or an actuator twice")
        self._action_indices = np.repeat(range(len(actuators)), list(map(len, actuators)))
        # An actuator may have several controls or lengths, so its id is no index into either.
        self._controls = model.actuator_ctrladr[self._actuators]
        self._first_controls = model.actuator_ctrladr[[each[0] for each in actuators]]
        maps = [finger_map(model, sharing, each) for sharing in actuators for each in sharing]
        self._control_shifts, self._control_scales = np.transpose(maps)
        leaders = (joint_of(model, each[0]) for each in actuators)
        # By index in a command, the joint whose position that value is.
        self.joints = {index: joint for index, joint in enumerate(leaders) if joint is not None}
        self.low, self.high = self._ranges(len(actuators), description)
        # The shield alone limits a target. MuJoCo would clamp one within the shield's tolerance.
        model.actuator_ctrllimited[self._controls] = False
        self._length_weights, self._control_weights, self._offsets = self._readings(actuators)

    def send(self, data: Any, targets: FloatArray) -> None:
        data.ctrl[self._controls] = self._to_controls(targets)

    def targets(self, data: Any) -> FloatArray:
        """The last command sent, which the servos are holding."""
        targets: FloatArray = data.ctrl[self._first_controls]
        return targets

    def measured(self, data: Any) -> FloatArray:
        """The measured position of each joint and gripper, in a command's units."""
        measured: FloatArray = self._length_weights @ data.actuator_length + self._offsets
        measured += self._control_weights @ data.ctrl
        return measured

    def pose(self, data: Any, values: FloatArray) -> None:
        """Puts the joints at these values, and those that are tied to them. Fingers stay put."""
        data.qpos[self._addresses] = self._shifts + self._slopes * values[self._sources]

    def pose_with_fingers(self, data: Any, values: FloatArray) -> None:
        """As `pose`, but with the fingers that a servo moves directly, and those tied to them."""
        self.pose(data, values)
        model, controls = self._model, self._to_controls(values)
        joints = [joint_of(model, actuator) for actuator in self._actuators]
        slots = {joint: slot for slot, joint in enumerate(joints) if joint is not None}
        for joint, tie in couplings(model, slots).items():
            data.qpos[model.jnt_qposadr[joint]] = tie.offset + tie.slope * controls[tie.slot]

    def _to_controls(self, values: FloatArray) -> FloatArray:
        controls: FloatArray = self._control_scales * values[self._action_indices]
        controls += self._control_shifts
        return controls

    def _servo(self, joint: int) -> int:
        servo = servo_of(self._model, joint)
        assert servo is not None, "building the model gives each driven joint one"
        return servo

    def _finger(self, name: str) -> int:
        model = self._model
        if name not in names(model, "actuator"):
            return self._servo(find(model, "joint", name))
        actuator = find(model, "actuator", name)
        if (count := model.actuator_ctrlnum[actuator]) != 1:
            raise ConfigError(f"the actuator {name!r} has {count} controls; name its joint instead")
        return actuator

    def _ranges(self, count: int, description: RobotDescription) -> list[FloatArray]:
        model, facts = self._model, description.facts
        low, high = np.full((2, count), [[-math.inf], [math.inf]])
        for slot, index in enumerate(self._action_indices):
            controls = control_range(model, self._actuators[slot]) - self._control_shifts[slot]
            bottom, top = np.sort(controls / self._control_scales[slot])
            # A rounding error of the map must not narrow the first finger's range.
            low[index] = bottom if bottom > low[index] + _ROUNDING else low[index]
            high[index] = top if top < high[index] - _ROUNDING else high[index]
        ends = []
        for key, own, sign in (("action_low", low, -1), ("action_high", high, 1)):
            given = getattr(facts, key) or np.where(np.isinf(own), sign * UNLIMITED, own)
            if len(given) != len(own):
                raise ConfigError(f"'{key}' has {len(given)} values; 'groups' make {len(own)}")
            for index in np.flatnonzero(sign * (given - own) > 1e-6):
                raise ConfigError(
                    f"'{key}' gives {self.names[index]} {given[index]:g}, "
                    f"beyond the model's limit of {own[index]:g}"
                )
            ends.append(np.array(given, float))
        return ends

    def _readings(self, actuators: list[list[int]]) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The weights and offsets that make `measured` linear in lengths and controls."""
        model = self._model
        lengths, controls = (np.zeros((len(actuators), size)) for size in (model.nout, model.nu))
        offsets = np.zeros(len(actuators))
        for slot, index in enumerate(self._action_indices):
            actuator = self._actuators[slot]
            weight = 1 / self._control_scales[slot] / len(actuators[index])
            offsets[index] -= weight * self._control_shifts[slot]
            if follows_target(model, actuator):
                gain = model.actuator_gainprm[actuator, 0]
                offset, slope = weight * model.actuator_biasprm[actuator, :2] / -gain
                lengths[index, model.actuator_outadr[actuator]] = slope
                offsets[index] += offset
            else:  # a motor or a suction cup has no position of its own
                controls[index, model.actuator_ctrladr[actuator]] = weight
        return lengths, controls, offsets
