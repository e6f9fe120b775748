# cython: language_level=3, boundscheck=False, wraparound=False
"""A game's and a robot's command, straight between plain values and the bytes of a `Command`.

Each access to a message's field costs as much as one of these calls. They know only the usual
case, and give None for any other: the kind then finds out what it is, field by field.
"""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.math cimport fabs, floor
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcmp, memcpy

import sys

import numpy as np

if sys.byteorder != "little":
    raise ImportError("doubles are copied as protobuf lays them out, which is little-endian")

# A field's number times 8, plus 1 for a double or 2 for what has a length.
cdef enum:
    GAME = 10 * 8 + 2
    KEYS = 1 * 8 + 2
    BUTTONS = 2 * 8 + 2
    DX = 3 * 8 + 1
    DY = 4 * 8 + 1
    ROBOT = 13 * 8 + 2
    TARGETS = 1 * 8 + 2
    SHORT = 127  # the most that a length of one byte can say
    HEAD = 22  # the most that two tags with their lengths take

cdef object NUMBERS = (float, int, np.floating, np.integer)
cdef object ndarray = np.ndarray, timedelta = np.timedelta64, empty = np.empty
cdef object FLOAT64 = np.dtype(np.float64)


cdef bint read_number(object value, double *into):
    if type(value) is not float and type(value) is not int:
        if type(value) is bool or type(value) is timedelta or not isinstance(value, NUMBERS):
            return False
    try:
        into[0] = value
    except OverflowError:
        return False
    return True


cdef Py_ssize_t write_head(uint8_t *out, int tag, Py_ssize_t length) noexcept:
    cdef Py_ssize_t size = 1
    out[0] = tag
    while length > SHORT:
        out[size] = length & SHORT | 128
        length >>= 7
        size += 1
    out[size] = length
    return size + 1


cdef Py_ssize_t robot_head(uint8_t *out, Py_ssize_t count) noexcept:
    """What stands before `count` targets."""
    cdef Py_ssize_t size = write_head(out, ROBOT, write_head(out, TARGETS, 8 * count) + 8 * count)
    return size + write_head(out + size, TARGETS, 8 * count)


cdef object tidy(double number):
    if number == floor(number) and fabs(number) < 2e18:
        return <int64_t>number
    return number


def game_bytes(command):
    """Of a dict of known fields, with lists of names and numbers, that makes a short message."""
    cdef uint8_t out[2 + SHORT]
    cdef Py_ssize_t size = 2, length
    cdef const char *text
    cdef double number
    cdef int tag
    if type(command) is not dict:
        return None
    for name, value in (<dict>command).items():
        if type(name) is not str:
            return None
        if name == "keys" or name == "buttons":
            if type(value) is set and all([type(item) is str for item in value]):
                value = sorted(value)
            elif type(value) is not list and type(value) is not tuple:
                return None
            tag = KEYS if name == "keys" else BUTTONS
            for item in value:
                if not isinstance(item, str):
                    return None
                try:
                    text = PyUnicode_AsUTF8AndSize(item, &length)
                except UnicodeEncodeError:
                    return None
                if size + length > SHORT:
                    return None
                size += write_head(out + size, tag, length)
                memcpy(out + size, text, length)
                size += length
        elif (name == "dx" or name == "dy") and size + 7 <= SHORT and read_number(value, &number):
            out[size] = DX if name == "dx" else DY
            memcpy(out + size + 1, &number, 8)
            size += 9
        else:
            return None
    write_head(out, GAME, size - 2)
    return PyBytes_FromStringAndSize(<char *>out, size)


def read_game(bytes data not None):
    """The dict of a short message that holds a game's command and nothing else."""
    cdef const uint8_t *raw = data
    cdef Py_ssize_t at = 2, size = len(data), length
    cdef double dx = 0, dy = 0
    cdef list keys = [], buttons = []
    cdef int tag
    if not 2 <= size <= 2 + SHORT or raw[0] != GAME or raw[1] != size - 2:
        return None
    while at < size:
        tag = raw[at]
        if (tag == KEYS or tag == BUTTONS) and at + 2 <= size and at + 2 + raw[at + 1] <= size:
            length = raw[at + 1]
            name = PyUnicode_DecodeUTF8(<const char *>raw + at + 2, length, NULL)
            (keys if tag == KEYS else buttons).append(name)
            at += 2 + length
        elif (tag == DX or tag == DY) and at + 9 <= size:
            memcpy(&dx if tag == DX else &dy, raw + at + 1, 8)
            at += 9
        else:
            return None
    return {"keys": keys, "buttons": buttons, "dx": tidy(dx), "dy": tidy(dy)}


cpdef list as_floats(values):
    """Of a list, a tuple or a flat array of numbers."""
    cdef double number
    cdef list floats = []
    if type(values) is ndarray:
        values = values.tolist()
    if type(values) is not list and type(values) is not tuple:
        return None
    for value in values:
        if type(value) is float:
            floats.append(value)
        elif read_number(value, &number):
            floats.append(number)
        else:
            return None
    return floats


def robot_bytes(command):
    """Of what `as_floats` takes."""
    cdef uint8_t head[HEAD]
    cdef double number
    cdef Py_ssize_t size
    if type(command) is ndarray and command.dtype is FLOAT64 and command.ndim == 1:
        size = robot_head(head, len(command))
        return (<char *>head)[:size] + command.tobytes()
    cdef list floats = as_floats(command)
    if floats is None:
        return None
    size = robot_head(head, len(floats))
    data = PyBytes_FromStringAndSize(NULL, size + 8 * len(floats))
    cdef char *out = PyBytes_AsString(data)
    memcpy(out, head, size)
    for number in floats:
        memcpy(out + size, &number, 8)
        size += 8
    return data


def read_robot(bytes data not None, Py_ssize_t count):
    """The array of a message that holds `count` targets, 1 or more, and nothing else."""
    cdef uint8_t head[HEAD]
    cdef const uint8_t *raw = data
    cdef Py_ssize_t size = robot_head(head, count)
    cdef Py_buffer view
    if count < 1 or len(data) != size + 8 * count or memcmp(raw, head, size):
        return None
    targets = empty(count)
    PyObject_GetBuffer(targets, &view, PyBUF_WRITABLE)
    memcpy(view.buf, raw + size, 8 * count)
    PyBuffer_Release(&view)
    return targets
