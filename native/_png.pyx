# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""PNG's row filters None and Up. The others cost more and gain little with a fast deflate."""

from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t
from libc.stdlib cimport calloc, free

from image cimport Image, kernel, pack_row, packed_row, image_of


cdef enum:
    FILTER_NONE = 0
    FILTER_UP = 2


def filter_rows(source, Py_ssize_t top, Py_ssize_t bottom, bint up):
    """Rows `top` to `bottom` as PNG deflates them; with `up`, each less the row above it."""
    cdef Image image = image_of(source, False)
    cdef Py_ssize_t length = image.width * image.size
    if not 0 <= top < bottom <= image.height:
        raise ValueError("the rows lie outside the image")
    rows = PyBytes_FromStringAndSize(NULL, (bottom - top) * (length + 1))
    cdef uint8_t* out = <uint8_t*>PyBytes_AsString(rows)
    cdef uint8_t* buffer = <uint8_t*>calloc(2, length)
    if not buffer:
        raise MemoryError
    with nogil:
        write_rows(&image, top, bottom, up, buffer, out)
    free(buffer)
    return rows


cdef kernel write_rows(
    const Image* image, Py_ssize_t top, Py_ssize_t bottom, bint up, uint8_t* buffer, uint8_t* out
) noexcept nogil:
    cdef Py_ssize_t y, i, length = image.width * image.size
    cdef const uint8_t* row
    # `buffer` has room for two rows, which take turns. It starts as the zeros above the image.
    cdef const uint8_t* above = buffer + length
    if up and top:
        above = packed_row(image, top - 1, buffer + (top - 1) % 2 * length)
    for y in range(top, bottom):
        out[0] = FILTER_UP if up else FILTER_NONE
        out += 1
        if up:
            row = packed_row(image, y, buffer + y % 2 * length)
            for i in range(length):
                out[i] = row[i] - above[i]
            above = row
        else:
            pack_row(image, y, out)
        out += length
    return 0
