"""The infos of a step as Gymnasium's vectors give them: an array and a mask for each key."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from harness_rpc.v1 import batch_pb2
from harness_rpc.wire import values
from harness_rpc.wire.infos import read_layout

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
        for layout, alike in groupby(messages, lambda message: message.layout.SerializeToString()):
            rows, records = list[int](), []
            for message in alike:
                if layout:
                    rows += message.rows[:]
                    records.append(message.records)
                elif message.rows:
                    self.add_row(first_row + message.rows[0], values.unpack(message.info))
                else:
                    self.result |= values.unpack(message.info)
            if layout:
                self._add_records(layout, b"".join(records), rows, first_row)

    def _add_records(self, layout: bytes, data: bytes, rows: list[int], first_row: int) -> None:
        keys, dtype = read_layout(layout)
        result, records, count = self.result, np.frombuffer(data, dtype), self.num_envs
        columns = zip(keys, dtype.names or (), strict=True)
        if rows == [*range(count)]:  # the usual case, and several times as fast
            everywhere = np.frombuffer(b"\1" * count, bool)
            for key, field in columns:
                result[key], result[f"_{key}"] = records[field].copy(), everywhere.copy()
            return
        places = np.array(rows) + first_row
        for key, field in columns:
            column, mask = records[field], f"_{key}"
            if key not in result:
                result[key] = np.zeros((count, *column.shape[1:]), column.dtype)
                result[mask] = np.zeros(count, bool)
            result[key][places], result[mask][places] = column, True


class RowInfos(VectorInfos):
    """Gathers one step's infos as a list, with each environment's own dict."""

    def __init__(self, num_envs: int) -> None:
        self.result = [{} for _ in range(num_envs)]

    def add_row(self, row: int, info: Info) -> None:
        self.result[row] |= info
