"""The infos of a batch's rows as messages. Like infos go as one array, a record for each row."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from harness_rpc._rows import group_infos
from harness_rpc.v1 import batch_pb2
from harness_rpc.wire import values

# The types of which Gymnasium's vectors make an array of numbers.
_NUMBERS = {int, float, bool, *(dtype.type for dtype in values.DTYPES.values())} - {np.bool_}
_LAYOUTS_KEPT = 256


def pack_infos(
    infos: Sequence[Mapping[Any, Any]],
    first_row: int,
    by_row: bool,
    reply: batch_pb2.StepBatchResponse,
) -> None:
    for form, (rows, items) in group_infos(infos, first_row, _form).items():
        if not by_row and (known := _layout(form)):
            try:
                records = np.array(items, known[1])
            except OverflowError:  # an int of over 64 bits
                pass
            else:
                message = reply.infos.add()
                message.rows.extend(rows)
                message.layout.CopyFrom(known[0])
                message.records = records.tobytes()
                continue
        for row in rows:
            values.pack(infos[row - first_row], reply.infos.add(rows=[row]).info)


@lru_cache(_LAYOUTS_KEPT)
def read_layout(serialised: bytes) -> tuple[list[str], np.dtype[Any]]:
    """The keys of an `InfoLayout`, and the type of a record, which has a field for each."""
    layout = batch_pb2.InfoLayout.FromString(serialised)
    fields = [("", values.DTYPES[each.dtype], tuple(each.shape)) for each in layout.types]
    return layout.keys[:], np.dtype(fields)


def _form(info: Mapping[Any, Any]) -> tuple[Any, ...]:
    """The keys, and then each value's type or, for an array, its dtype and shape."""
    form = (*info, *map(type, info.values()))
    if np.ndarray not in form:
        return form
    return *info, *((v.dtype, v.shape) if type(v) is np.ndarray else type(v) for v in info.values())


@lru_cache(_LAYOUTS_KEPT)
def _layout(form: tuple[Any, ...]) -> tuple[batch_pb2.InfoLayout, np.dtype[Any]] | None:
    """None unless all values are numbers, or arrays of them."""
    layout, count = batch_pb2.InfoLayout(), len(form) // 2
    for key, kind in zip(form[:count], form[count:], strict=True):
        if type(key) is not str or key == "final_obs" or not key.isascii():
            return None
        dtype, shape = (np.dtype(kind), ()) if kind in _NUMBERS else (None, ())
        if type(kind) is tuple and kind[0] in values.DTYPES.values():
            dtype, shape = kind
        if dtype is None or 0 in shape:
            return None
        layout.keys.append(key)
        layout.types.add(dtype=dtype.name, shape=shape)
    return layout, read_layout(layout.SerializeToString())[1]
