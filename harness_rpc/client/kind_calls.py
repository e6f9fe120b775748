"""The methods of the agent's handle that belong to one kind of worker."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Vector = Sequence[float] | np.ndarray[Any, Any]


class KindCalls(ABC):
    """Named short forms of `call`. None of them changes the environment."""

    @abstractmethod
    async def call(
        self, name: str, /, *, timeout: float | None = None, **arguments: object
    ) -> dict[str, Any]: ...

    async def windows(self, *, timeout: float | None = None) -> dict[str, Any]:
        """Lists a desktop's windows or a browser's tabs, under "windows". Raises as `call` does."""
        return await self.call("windows", timeout=timeout)

    async def elements(
        self,
        window: str | None = None,
        role: str | None = None,
        text: str | None = None,
        limit: int | None = None,
        include_hidden: bool | None = None,
        *,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """Lists the accessibility tree of a desktop or a browser. Raises as `call` does.

        Args:
            window: Keeps only the elements of the window with this id.
            role: Keeps only the elements with this role, such as "button".
            text: Keeps only the elements whose name or value contains this.
            limit: The most elements to list.
            include_hidden: Whether to list elements that are out of view too.
            timeout: Seconds to wait for the reply.

        Returns:
            "elements", their "outline" as lines of text, and a "status" that says if that is all.
        """
        filters = {"window": window, "role": role, "text": text, "include_hidden": include_hidden}
        return await self.call("elements", limit=limit, timeout=timeout, **filters)

    async def page_text(
        self, offset: int | None = None, limit: int | None = None, *, timeout: float | None = None
    ) -> dict[str, Any]:
        """Reads the visible text of a browser's page. Raises as `call` does.

        Args:
            offset: The first character to return.
            limit: The most characters to return.
            timeout: Seconds to wait for the reply.

        Returns:
            The "text", and the "links" that start in it.
        """
        return await self.call("page_text", offset=offset, limit=limit, timeout=timeout)

    async def fk(
        self, joints: Vector | None = None, *, timeout: float | None = None
    ) -> dict[str, Any]:
        """Computes a robot's forward kinematics. Raises as `call` does.

        Args:
            joints: The joint positions. By default, the measured ones.
            timeout: Seconds to wait for the reply.

        Returns:
            "poses": each group's hand pose, as `[x, y, z, qw, qx, qy, qz]`.
        """
        return await self.call("fk", joints=joints, timeout=timeout)

    async def ik(
        self,
        pose: Vector | None = None,
        group: str | None = None,
        start: Vector | None = None,
        poses: Mapping[str, Vector] | None = None,
        *,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """Computes a robot's inverse kinematics. Raises as `call` does.

        Args:
            pose: The hand's goal: `[x, y, z, qw, qx, qy, qz]`, or `[x, y, z]` for any orientation.
            group: Whose hand, if the robot has several.
            start: The joint positions to search from. By default, the measured ones.
            poses: A goal for each of several groups, in place of `pose` and `group`.
            timeout: Seconds to wait for the reply.

        Returns:
            "success", "joints", "position_error_m", "orientation_error_rad" and "reason".
        """
        goal = {"pose": pose, "group": group, "poses": poses}
        return await self.call("ik", start=start, timeout=timeout, **goal)

    async def plan(
        self,
        *,
        joints: Vector | None = None,
        pose: Vector | None = None,
        group: str | None = None,
        poses: Mapping[str, Vector] | None = None,
        straight: bool | None = None,
        seconds: float | None = None,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """Plans a robot's motion, and does not run it. Raises as `call` does.

        Args:
            joints: The goal, as joint positions.
            pose, group, poses: The goal as for `ik`, in place of `joints`.
            straight: Whether the hand must move in a straight line.
            seconds: How long the motion should take.
            timeout: Seconds to wait for the reply.

        Returns:
            "success", "waypoints" (a command for each control period), "collisions" and "reason".
        """
        goal = {"joints": joints, "pose": pose, "group": group, "poses": poses}
        return await self.call("plan", straight=straight, seconds=seconds, timeout=timeout, **goal)
