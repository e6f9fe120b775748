"""Ties each value of a command to a model's actuators and joints."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness_rpc import ConfigError

from .couplings import dragged, followers
from .description import Description
from .engine import find, names
from .model import follows_target, servo_of

Values = NDArray[np.float64]

# The range of a joint that neither the model nor the embodiment limits.
UNLIMITED = 2 * math.pi


@dataclass(frozen=True)
class Limb:
    """A group's joints, without its gripper."""

    places: list[int]  # in a command
    joints: list[int]
    site: int | None


class Drives:
    def __init__(self, model: Any, description: Description) -> None:
        self._model = model
        self.names: list[str] = []
        self.limbs: dict[str, Limb] = {}
        actuators: list[list[int]] = []
        table = description.table
        for group in description.groups:
            joints = [find(model, "joint", name) for name in group.joints]
            site = (
                find(model, "site", table.hands[group.name]) if group.name in table.hands else None
            )
            places = list(range(len(self.names), len(self.names) + len(joints)))
            self.limbs[group.name] = Limb(places, joints, site)
            self.names += group.joints
            actuators += [[self._servo(joint)] for joint in joints]
            if gripper := group.gripper:
                self.names.append(gripper)
                actuators.append(list(map(self._finger, group.fingers)))
        self.hands = {name: limb.site for name, limb in self.limbs.items() if limb.site is not None}
        self.joint_places = np.array([p for limb in self.limbs.values() for p in limb.places], int)
        driven = [joint for limb in self.limbs.values() for joint in limb.joints]
        self.followers = followers(model, dict(zip(driven, self.joint_places, strict=True)))
        for name, site in self.hands.items():
            for joint in dragged(model, site, self.followers.keys()):
                raise ConfigError(
                    f"fk can't find the hand of {name}, as a closed loop or a curved equality "
                    f"moves the joint {model.joint(joint).name!r}; leave it out of 'worker.hands'"
                )
        self._addresses = model.jnt_qposadr[list(self.followers)]
        sources, self._shifts, self._slopes = np.reshape([*self.followers.values()], (-1, 3)).T
        self._sources = sources.astype(int)
        self.gripper_places = np.setdiff1d(range(len(self.names)), self.joint_places)

        self._actuators = np.concatenate(actuators)
        if len(set(self._actuators)) < len(self._actuators):
            raise ConfigError("'groups' and 'worker.grippers' name a joint or an actuator twice")
        self._places = np.repeat(range(len(actuators)), list(map(len, actuators)))
        # Some actuators have several controls or lengths, so neither goes by an actuator's number.
        self._controls = model.actuator_ctrladr[self._actuators]
        self._leaders = model.actuator_ctrladr[[each[0] for each in actuators]]
        self.low, self.high = self._ranges(actuators, description)
        # The shield alone limits a target. MuJoCo would clamp one within the shield's tolerance.
        model.actuator_ctrllimited[self._controls] = False
        self._length_weights, self._control_weights, self._offsets = self._readings(actuators)

    def send(self, data: Any, targets: Values) -> None:
        data.ctrl[self._controls] = targets[self._places]

    def targets(self, data: Any) -> Values:
        """What the robot is holding."""
        targets: Values = data.ctrl[self._leaders]
        return targets

    def measured(self, data: Any) -> Values:
        """For each value, the command that would rest where its actuators are."""
        measured: Values = self._length_weights @ data.actuator_length + self._offsets
        measured += self._control_weights @ data.ctrl
        return measured

    def pose(self, data: Any, values: Values) -> None:
        """Puts the joints at these values, and those that are tied to them. Fingers stay put."""
        data.qpos[self._addresses] = self._shifts + self._slopes * values[self._sources]

    def place(self, data: Any, values: Values) -> None:
        """As `pose`, but with those fingers that a servo moves directly."""
        self.pose(data, values)
        for actuator, value in zip(self._actuators, values[self._places], strict=True):
            joint = self._joint_of(actuator)
            if joint is not None:
                data.qpos[self._model.jnt_qposadr[joint]] = value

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

    def _joint_of(self, actuator: int) -> int | None:
        model = self._model
        joint = int(model.actuator_trnid[actuator, 0])
        return joint if servo_of(model, joint) == actuator else None

    def _ranges(self, actuators: list[list[int]], description: Description) -> list[Values]:
        model, facts = self._model, description.facts
        low, high = np.full((2, len(actuators)), [[-math.inf], [math.inf]])
        for place, actuator in zip(self._places, self._actuators, strict=True):
            control = model.actuator_ctrladr[actuator]
            ranges = [model.actuator_ctrlrange[control]] * int(model.actuator_ctrllimited[control])
            if (joint := self._joint_of(actuator)) is not None and model.jnt_limited[joint]:
                ranges.append(model.jnt_range[joint])
            for bottom, top in ranges:
                low[place], high[place] = max(low[place], bottom), min(high[place], top)
        ends = []
        for key, own, sign in (("action_low", low, -1), ("action_high", high, 1)):
            given = getattr(facts, key) or np.where(np.isinf(own), sign * UNLIMITED, own)
            if len(given) != len(own):
                raise ConfigError(f"'{key}' has {len(given)} values; 'groups' make {len(own)}")
            for place in np.flatnonzero(sign * (given - own) > 1e-6):
                raise ConfigError(
                    f"'{key}' gives {self.names[place]} {given[place]:g}, "
                    f"beyond the model's limit of {own[place]:g}"
                )
            ends.append(np.array(given, float))
        return ends

    def _readings(self, actuators: list[list[int]]) -> tuple[Values, Values, Values]:
        model = self._model
        lengths, controls = (np.zeros((len(actuators), size)) for size in (model.nout, model.nu))
        offsets = np.zeros(len(actuators))
        for place, sharing in enumerate(actuators):
            for actuator in sharing:
                if follows_target(model, actuator):
                    gain = model.actuator_gainprm[actuator, 0] * len(sharing)
                    offset, slope = model.actuator_biasprm[actuator, :2] / -gain
                    lengths[place, model.actuator_outadr[actuator]] = slope
                    offsets[place] += offset
                else:  # a motor or a suction cup has no position of its own
                    controls[place, model.actuator_ctrladr[actuator]] = 1 / len(sharing)
        return lengths, controls, offsets
