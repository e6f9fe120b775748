"""The infos of a step as Gymnasium's vectors give them: an array and a mask for each key."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from harness_rpc.v1 import batch_pb2
from harness_rpc.wire import values

Info = dict[str, Any]


class VectorInfos:
    """Gathers one step's infos."""

    # Gymnasium's own rules for a single row. They need only `num_envs`.
    _add_info: Any = VectorEnv._add_info

    def __init__(self, num_envs: int) -> None:
        self.num_envs = num_envs
        self.result: Any = {}

    def add_row(self, row: int, info: Info) -> None:
        self._add_info(self.result, info, row)

    def add(self, messages: Sequence[batch_pb2.Infos], first_row: int) -> None:
        result = self.result
        for message in messages:
            if not (listed := message.rows[:]):
                result |= values.unpack(message.info)
            elif not message.columns:
                self.add_row(first_row + listed[0], values.unpack(message.info))
            else:
                rows: Any = slice(first_row + listed[0], first_row + listed[-1] + 1)
                if rows.stop - rows.start != len(listed):
                    rows = np.array(listed) + first_row
                for key, array in zip(message.keys[:], message.columns[:], strict=True):
                    column, mask = values.view_array(array), f"_{key}"
                    if key not in result:
                        result[key] = np.zeros((self.num_envs, *column.shape[1:]), column.dtype)
                        result[mask] = np.zeros(self.num_envs, bool)
                    result[key][rows], result[mask][rows] = column, True


class RowInfos(VectorInfos):
    """Gathers one step's infos as a list, with each environment's own dict."""

    def __init__(self, num_envs: int) -> None:
        self.result = [{} for _ in range(num_envs)]

    def add_row(self, row: int, info: Info) -> None:
        self.result[row] |= info
