# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""What a batch does for each row at each step, where Python and NumPy cost too much."""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_IsContiguous, PyBuffer_Release, PyObject_GetBuffer
from cpython.dict cimport PyDict_Next
from cpython.object cimport PyObject
from libc.stdint cimport uint8_t
from libc.string cimport memcmp, memmove

import numpy as np

cdef object ndarray = np.ndarray


@cython.final
cdef class StepWriter:
    """Holds the rewards and both flags of some rows."""

    cdef object reward_array
    cdef double[::1] rewards
    cdef uint8_t[::1] terminated, truncated

    def __init__(self, rewards, terminated, truncated):
        if not len(rewards) == len(terminated) == len(truncated):
            raise ValueError("the arrays must have one length")
        self.rewards = self.reward_array = rewards
        self.terminated, self.truncated = terminated.view(np.uint8), truncated.view(np.uint8)

    def write(self, list steps not None):
        """Gives the steps' observations and infos, and the indices of those that end an episode."""
        cdef Py_ssize_t i, count = self.rewards.shape[0]
        cdef list observations = [], infos = [], ended = []
        if len(steps) != count:
            raise ValueError(f"expected {count} steps, got {len(steps)}")
        for i in range(count):
            observation, reward, terminated, truncated, info = steps[i]
            if isinstance(reward, float):
                self.rewards[i] = reward
            else:  # as NumPy converts it
                self.reward_array[i] = reward
            self.terminated[i], self.truncated[i] = <bint>terminated, <bint>truncated
            observations.append(observation)
            infos.append(info)
            if self.terminated[i] or self.truncated[i]:
                ended.append(i)
        return observations, infos, ended


def copy_rows(list parts not None, column):
    """Copies an array into each row. Gives False at one whose dtype, shape or order is another."""
    cdef Py_buffer into, view
    cdef Py_ssize_t i
    cdef bint fits
    dtype = column.dtype
    PyObject_GetBuffer(column, &into, PyBUF_STRIDES | PyBUF_WRITABLE)
    try:
        if not (into.ndim > 1 and into.shape[0] == len(parts) and PyBuffer_IsContiguous(&into, b"C")):
            return False
        for i in range(into.shape[0]):
            part = parts[i]
            if type(part) is not ndarray or part.dtype is not dtype:
                return False
            PyObject_GetBuffer(part, &view, PyBUF_STRIDES)
            fits = (
                view.ndim == into.ndim - 1
                and memcmp(view.shape, into.shape + 1, view.ndim * sizeof(Py_ssize_t)) == 0
                and PyBuffer_IsContiguous(&view, b"C")
            )
            if fits:  # a worker's row may have drawn in place
                memmove(<char *>into.buf + i * view.len, view.buf, view.len)
            PyBuffer_Release(&view)
            if not fits:
                return False
        return True
    finally:
        PyBuffer_Release(&into)


def group_infos(infos, Py_ssize_t first_row, form_of):
    """Gives the rows and the values of the infos that are not empty, by `form_of(info)`.

    It asks only where the keys or the values' types may differ from the last info's.
    """
    cdef dict groups = {}
    cdef Py_ssize_t row = first_row
    last = group = None
    for info in infos:
        if info:
            if not alike(info, last):
                group = groups.setdefault(form_of(info), ([], []))
            group[0].append(row)
            group[1].append(tuple(info.values()))
            last = info
        row += 1
    return groups


cdef bint alike(one, other) noexcept:
    """Whether both are dicts of the very same keys in one order, with like values but no array."""
    cdef Py_ssize_t at = 0, other_at = 0
    cdef PyObject *keys[2]
    cdef PyObject *items[2]
    if type(one) is not dict or type(other) is not dict or len(<dict>one) != len(<dict>other):
        return False
    while PyDict_Next(one, &at, &keys[0], &items[0]):
        PyDict_Next(other, &other_at, &keys[1], &items[1])
        kind = type(<object>items[0])
        if keys[0] != keys[1] or kind is not type(<object>items[1]) or kind is ndarray:
            return False
    return True
