"""The infos of a batch's rows as messages. Like infos go as columns, an array for each key."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from harness_rpc.v1 import batch_pb2
from harness_rpc.wire import values

# The types of which Gymnasium's vectors make an array of numbers.
_NUMBERS = {int, float, bool, np.ndarray, *(d.type for d in values.DTYPES.values())} - {np.bool_}


def pack_infos(
    infos: Iterable[Mapping[Any, Any]],
    first_row: int,
    by_row: bool,
    reply: batch_pb2.StepBatchResponse,
) -> None:
    groups: dict[object, tuple[list[int], list[Mapping[Any, Any]]]] = {}
    for row, info in enumerate(infos, first_row):
        if info:
            form = row if by_row else (*info, *map(type, info.values()))
            if (group := groups.get(form)) is None:
                group = groups[form] = [], []
            group[0].append(row)
            group[1].append(info)
    for rows, alike in groups.values():
        if not by_row and (columns := _columns(alike)):
            message = reply.infos.add(rows=rows, keys=alike[0])
            for column in columns:
                values.pack_array(column, message.columns.add())
        else:
            for row, info in zip(rows, alike, strict=True):
                values.pack(info, reply.infos.add(rows=[row]).info)


def _columns(infos: list[Mapping[Any, Any]]) -> list[np.ndarray] | None:
    """None unless all values are numbers, or arrays of them with one shape for each key."""
    columns = []
    for key, first in infos[0].items():
        if type(first) not in _NUMBERS or type(key) is not str or key == "final_obs":
            return None
        try:
            column = np.array([info[key] for info in infos])
        except ValueError:
            return None
        if column.dtype.kind not in "biufc":
            return None
        columns.append(column)
    return columns
