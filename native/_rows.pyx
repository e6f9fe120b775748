# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""Writes the results of a batch's rows into its arrays, without NumPy's cost for each call."""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_IsContiguous, PyBuffer_Release, PyObject_GetBuffer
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
    cdef bint alike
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
            alike = (
                view.ndim == into.ndim - 1
                and memcmp(view.shape, into.shape + 1, view.ndim * sizeof(Py_ssize_t)) == 0
                and PyBuffer_IsContiguous(&view, b"C")
            )
            if alike:  # a worker's row may have drawn in place
                memmove(<char *>into.buf + i * view.len, view.buf, view.len)
            PyBuffer_Release(&view)
            if not alike:
                return False
        return True
    finally:
        PyBuffer_Release(&into)
