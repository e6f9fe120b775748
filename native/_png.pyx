# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""PNG's row filters."""

from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t

from picture cimport Picture, kernel, pack_row, picture_of


def filter_rows(source, Py_ssize_t top, Py_ssize_t bottom):
    """Rows `top` to `bottom` as PNG's deflate stream holds them."""
    cdef Picture picture = picture_of(source, False)
    cdef Py_ssize_t y, length = picture.width * picture.size + 1
    if not 0 <= top < bottom <= picture.height:
        raise ValueError("the rows lie outside the picture")
    rows = PyBytes_FromStringAndSize(NULL, (bottom - top) * length)
    cdef uint8_t* out = <uint8_t*>PyBytes_AsString(rows)
    with nogil:
        for y in range(top, bottom):
            out[0] = 0
            pack_row(&picture, y, out + 1)
            out += length
    return rows
