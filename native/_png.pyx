# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""PNG's row filters None and Up. The others cost more and gain little with a fast deflate."""

from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t
from libc.stdlib cimport calloc, free

from picture cimport Picture, kernel, pack_row, packed_row, picture_of


cdef enum:
    FILTER_NONE = 0
    FILTER_UP = 2


def filter_rows(source, Py_ssize_t top, Py_ssize_t bottom, bint up):
    """Rows `top` to `bottom` as PNG deflates them; with `up`, each less the row above it."""
    cdef Picture picture = picture_of(source, False)
    cdef Py_ssize_t length = picture.width * picture.size
    if not 0 <= top < bottom <= picture.height:
        raise ValueError("the rows lie outside the picture")
    rows = PyBytes_FromStringAndSize(NULL, (bottom - top) * (length + 1))
    cdef uint8_t* out = <uint8_t*>PyBytes_AsString(rows)
    cdef uint8_t* spare = <uint8_t*>calloc(2, length)
    if not spare:
        raise MemoryError
    with nogil:
        write_rows(&picture, top, bottom, up, spare, out)
    free(spare)
    return rows


cdef kernel write_rows(
    const Picture* picture, Py_ssize_t top, Py_ssize_t bottom, bint up, uint8_t* spare, uint8_t* out
) noexcept nogil:
    cdef Py_ssize_t y, i, length = picture.width * picture.size
    cdef const uint8_t* row
    # `spare` has room for two rows, which take turns. It starts as the zeros above the picture.
    cdef const uint8_t* above = spare + length
    if up and top:
        above = packed_row(picture, top - 1, spare + (top - 1) % 2 * length)
    for y in range(top, bottom):
        out[0] = FILTER_UP if up else FILTER_NONE
        out += 1
        if up:
            row = packed_row(picture, y, spare + y % 2 * length)
            for i in range(length):
                out[i] = row[i] - above[i]
            above = row
        else:
            pack_row(picture, y, out)
        out += length
    return 0
