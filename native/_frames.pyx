# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Converts, flips and shrinks images. A source is a view in upright RGB order, of any strides."""

from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from image cimport (
    Image, is_contiguous, kernel, pack_row, packed_row, image_of, row_of,
)


cdef extern from "simd.h" nogil:
    ctypedef float floats4
    floats4 scaled4(const float* values, float factor)


def draw_rows(source, out, Py_ssize_t top, Py_ssize_t bottom):
    """Fills rows `top` to `bottom` of the contiguous `out` from `source`, shrunk to its size."""
    cdef Image image = image_of(source, False), target = image_of(out, True)
    cdef int failed = 0
    if (
        target.size != image.size
        or target.width > image.width
        or target.height > image.height
    ):
        raise ValueError("the output must have the source's pixel type, and be no larger")
    if not 0 <= top < bottom <= target.height:
        raise ValueError("the rows lie outside the image")
    with nogil:
        if target.width == image.width and target.height == image.height:
            image.origin, image.height = row_of(&image, top), bottom - top
            copy_rows(&image, row_of(&target, top))
        elif image.size == 4:
            sample_centres(&image, &target, top, bottom)
        else:
            failed = average_areas(&image, &target, top, bottom)
    if failed:
        raise MemoryError


def to_bytes(source):
    """The packed pixels of `source`."""
    cdef Image image = image_of(source, False)
    packed = PyBytes_FromStringAndSize(NULL, image.width * image.height * image.size)
    cdef uint8_t* out = <uint8_t*>PyBytes_AsString(packed)
    with nogil:
        copy_rows(&image, out)
    return packed


cdef kernel copy_rows(const Image* image, uint8_t* out) noexcept nogil:
    cdef Py_ssize_t y, length = image.width * image.size
    if is_contiguous(image):
        memcpy(out, image.origin, length * image.height)
    else:
        for y in range(image.height):
            pack_row(image, y, out + y * length)
    return 0


cdef void sample_centres(
    const Image* image, const Image* target, Py_ssize_t top, Py_ssize_t bottom
) noexcept nogil:
    # An average of depths across an edge would be a point in mid-air.
    cdef Py_ssize_t x, y, column
    cdef const uint8_t* row
    for y in range(top, bottom):
        row = row_of(image, (2 * y + 1) * image.height // (2 * target.height))
        for x in range(target.width):
            column = (2 * x + 1) * image.width // (2 * target.width)
            memcpy(row_of(target, y) + 4 * x, row + column * image.pixel_step, 4)


cdef inline float overlap(
    Py_ssize_t source, Py_ssize_t target, Py_ssize_t sources, Py_ssize_t targets
) noexcept nogil:
    """Along one axis, the part of pixel `target` that pixel `source` covers."""
    cdef Py_ssize_t start = max(source * targets, target * sources)
    cdef Py_ssize_t end = min((source + 1) * targets, (target + 1) * sources)
    return <float>max(end - start, 0) / sources


cdef kernel average_areas(
    const Image* image, const Image* target, Py_ssize_t top, Py_ssize_t bottom
) noexcept nogil:
    cdef Py_ssize_t size = image.size, length = image.width * size
    cdef Py_ssize_t taps = (image.width + target.width - 1) // target.width
    cdef Py_ssize_t x, y, i, line
    cdef const uint8_t* row
    cdef float weight
    taps += image.width % target.width != 0
    # The last pixel's taps of weight 0, read four floats at a time, reach past the row.
    cdef float* sums = <float*>calloc(length + (taps + 2) * 4, sizeof(float))
    cdef float* weights = <float*>calloc(target.width * taps, sizeof(float))
    cdef float* means = <float*>calloc(target.width * size + 1, sizeof(float))
    cdef int* starts = <int*>calloc(target.width, sizeof(int))
    cdef uint8_t* buffer = <uint8_t*>calloc(length, 1)
    cdef bint failed = not (sums and weights and means and starts and buffer)
    if not failed:
        for x in range(target.width):
            starts[x] = x * image.width // target.width
            for i in range(taps):
                weights[x * taps + i] = overlap(starts[x] + i, x, image.width, target.width)
        for y in range(top, bottom):
            memset(sums, 0, length * sizeof(float))
            line = y * image.height // target.height
            while line * target.height < (y + 1) * image.height:
                row = packed_row(image, line, buffer)
                weight = overlap(line, y, image.height, target.height)
                for i in range(length):
                    sums[i] += weight * row[i]
                line += 1
            # Constant counts let the compiler unroll the common ratios.
            if size == 1:
                shrink_grey_row(sums, starts, weights, taps, target.width, means)
            elif taps == 2:
                shrink_rgb_row(sums, starts, weights, 2, target.width, means)
            elif taps == 3:
                shrink_rgb_row(sums, starts, weights, 3, target.width, means)
            else:
                shrink_rgb_row(sums, starts, weights, taps, target.width, means)
            round_row(means, target.width * size, row_of(target, y))
    free(sums)
    free(weights)
    free(means)
    free(starts)
    free(buffer)
    return failed


cdef inline void shrink_rgb_row(
    const float* sums, const int* starts, const float* weights, Py_ssize_t taps,
    Py_ssize_t width, float* means,
) noexcept nogil:
    cdef Py_ssize_t x, tap
    cdef floats4 total
    for x in range(width):
        total = scaled4(sums + 3 * starts[x], weights[x * taps])
        for tap in range(1, taps):
            total += scaled4(sums + 3 * (starts[x] + tap), weights[x * taps + tap])
        memcpy(means + 3 * x, &total, sizeof(total))


cdef inline void shrink_grey_row(
    const float* sums, const int* starts, const float* weights, Py_ssize_t taps,
    Py_ssize_t width, float* means,
) noexcept nogil:
    cdef Py_ssize_t x, tap
    cdef float total
    for x in range(width):
        total = 0
        for tap in range(taps):
            total += sums[starts[x] + tap] * weights[x * taps + tap]
        means[x] = total


cdef inline void round_row(const float* means, Py_ssize_t length, uint8_t* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(length):
        out[i] = <uint8_t><int>(means[i] + <float>0.5)
