# A strided view of an array's pixels, and the functions that copy its rows to packed form.

from cpython.buffer cimport PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint8_t
from libc.string cimport memcpy


cdef extern from "simd.h" nogil:
    # The return type of a function that is built for several instruction sets.
    ctypedef int kernel "KERNEL_INT"
    void four_from_rgbx(uint8_t* out, const uint8_t* source)
    void four_from_bgrx(uint8_t* out, const uint8_t* source)
    void four_from_bgr(uint8_t* out, const uint8_t* source)


cdef struct Image:
    uint8_t* origin  # the first channel of the top left pixel
    Py_ssize_t width
    Py_ssize_t height
    Py_ssize_t size  # bytes in a packed pixel: 1 grey, 3 RGB, 4 depth
    Py_ssize_t row_step
    Py_ssize_t pixel_step
    Py_ssize_t channel_step


cdef inline Image image_of(object array, bint writable) except *:
    """The caller keeps `array` alive. An image to be written must be contiguous."""
    cdef Py_buffer view
    cdef Image image
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES | (PyBUF_WRITABLE if writable else 0))
    try:
        if view.ndim == 3 and view.shape[2] == 3 and view.itemsize == 1:
            image.size, image.channel_step = 3, view.strides[2]
        elif view.ndim == 2 and view.itemsize in (1, 4):
            image.size, image.channel_step = view.itemsize, 1
        else:
            raise ValueError("not an RGB, grey or depth array")
        image.origin = <uint8_t*>view.buf
        image.height, image.width = view.shape[0], view.shape[1]
        image.row_step, image.pixel_step = view.strides[0], view.strides[1]
    finally:
        PyBuffer_Release(&view)
    if image.width == 0 or image.height == 0:
        raise ValueError("the array is empty")
    if writable and not is_contiguous(&image):
        raise ValueError("the array to be written is not contiguous")
    return image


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


cdef inline bint has_packed_rows(const Image* image) noexcept nogil:
    return image.pixel_step == image.size and image.channel_step == 1


cdef inline bint is_contiguous(const Image* image) noexcept nogil:
    return has_packed_rows(image) and image.row_step == image.width * image.size


cdef inline bint same_shape(const Image* a, const Image* b) noexcept nogil:
    return a.width == b.width and a.height == b.height and a.size == b.size


cdef inline uint8_t* row_of(const Image* image, Py_ssize_t y) noexcept nogil:
    return image.origin + y * image.row_step


cdef inline void pack_row(const Image* image, Py_ssize_t y, uint8_t* out) noexcept nogil:
    cdef const uint8_t* row = row_of(image, y)
    cdef Py_ssize_t width = image.width, step = image.pixel_step
    cdef Py_ssize_t channel = image.channel_step, x = 0
    if has_packed_rows(image):
        memcpy(out, row, width * image.size)
    elif image.size == 1:
        for x in range(width):
            out[x] = row[x * step]
    elif image.size == 4:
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
    const Image* image, Py_ssize_t y, uint8_t* buffer
) noexcept nogil:
    """Row `y` as packed pixels: where it lies if it is packed already, else in `buffer`."""
    if has_packed_rows(image):
        return row_of(image, y)
    pack_row(image, y, buffer)
    return buffer
