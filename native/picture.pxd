# A picture in someone else's memory, and the one place where its rows become packed pixels.

from cpython.buffer cimport PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint8_t
from libc.string cimport memcpy


cdef extern from "simd.h" nogil:
    # The return type of a function that is built for several instruction sets.
    ctypedef int kernel "KERNEL_INT"
    void four_from_rgbx(uint8_t* out, const uint8_t* source)
    void four_from_bgrx(uint8_t* out, const uint8_t* source)
    void four_from_bgr(uint8_t* out, const uint8_t* source)


cdef struct Picture:
    uint8_t* origin  # the first channel of the top left pixel
    Py_ssize_t width
    Py_ssize_t height
    Py_ssize_t size  # bytes in a packed pixel: 1 grey, 3 RGB, 4 depth
    Py_ssize_t row_step
    Py_ssize_t pixel_step
    Py_ssize_t channel_step


cdef inline Picture picture_of(object array, bint writable) except *:
    """The caller keeps `array` alive. A picture to be written must be contiguous."""
    cdef Py_buffer view
    cdef Picture picture
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES | (PyBUF_WRITABLE if writable else 0))
    try:
        if view.ndim == 3 and view.shape[2] == 3 and view.itemsize == 1:
            picture.size, picture.channel_step = 3, view.strides[2]
        elif view.ndim == 2 and view.itemsize in (1, 4):
            picture.size, picture.channel_step = view.itemsize, 1
        else:
            raise ValueError("not an RGB, grey or depth array")
        picture.origin = <uint8_t*>view.buf
        picture.height, picture.width = view.shape[0], view.shape[1]
        picture.row_step, picture.pixel_step = view.strides[0], view.strides[1]
    finally:
        PyBuffer_Release(&view)
    if picture.width == 0 or picture.height == 0:
        raise ValueError("the array is empty")
    if writable and not is_contiguous(&picture):
        raise ValueError("the array to be written is not contiguous")
    return picture


cdef inline uint8_t* memory_of(object array, Py_ssize_t needed) except NULL:
    """The start of a writable, contiguous array, which the caller keeps alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    cdef uint8_t* start = <uint8_t*>view.buf
    cdef Py_ssize_t length = view.len
    PyBuffer_Release(&view)
    if length < needed:
        raise ValueError(f"the array has {length} bytes where it needs {needed}")
    return start


cdef inline bint has_packed_rows(const Picture* picture) noexcept nogil:
    return picture.pixel_step == picture.size and picture.channel_step == 1


cdef inline bint is_contiguous(const Picture* picture) noexcept nogil:
    return has_packed_rows(picture) and picture.row_step == picture.width * picture.size


cdef inline bint same_shape(const Picture* a, const Picture* b) noexcept nogil:
    return a.width == b.width and a.height == b.height and a.size == b.size


cdef inline uint8_t* row_of(const Picture* picture, Py_ssize_t y) noexcept nogil:
    return picture.origin + y * picture.row_step


cdef inline void pack_row(const Picture* picture, Py_ssize_t y, uint8_t* out) noexcept nogil:
    cdef const uint8_t* row = row_of(picture, y)
    cdef Py_ssize_t width = picture.width, step = picture.pixel_step
    cdef Py_ssize_t channel = picture.channel_step, x = 0
    if has_packed_rows(picture):
        memcpy(out, row, width * picture.size)
    elif picture.size == 1:
        for x in range(width):
            out[x] = row[x * step]
    elif picture.size == 4:
        for x in range(width):
            memcpy(out + 4 * x, row + x * step, 4)
    else:
        # The vector steps touch 16 bytes, so they stop six pixels before the row's end.
        if step == 4 and channel == -1:
            while x + 6 <= width:
                four_from_bgrx(out + 3 * x, row + 4 * x - 2)
                x += 4
        elif step == 4 and channel == 1:
            while x + 6 <= width:
                four_from_rgbx(out + 3 * x, row + 4 * x)
                x += 4
        elif step == 3 and channel == -1:
            while x + 6 <= width:
                four_from_bgr(out + 3 * x, row + 3 * x - 2)
                x += 4
        while x < width:
            out[3 * x] = row[x * step]
            out[3 * x + 1] = row[x * step + channel]
            out[3 * x + 2] = row[x * step + 2 * channel]
            x += 1


cdef inline const uint8_t* packed_row(
    const Picture* picture, Py_ssize_t y, uint8_t* spare
) noexcept nogil:
    """Row `y` as packed pixels: where it lies if it is packed already, else in `spare`."""
    if has_packed_rows(picture):
        return row_of(picture, y)
    pack_row(picture, y, spare)
    return spare
