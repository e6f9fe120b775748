# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Converts, flips and shrinks pictures. A source is a view in upright RGB order, of any strides."""

from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from picture cimport (
    Picture, is_contiguous, kernel, pack_row, packed_row, picture_of, row_of,
)


cdef extern from "simd.h" nogil:
    ctypedef float floats4
    floats4 scaled4(const float* values, float factor)


def draw_rows(source, out, Py_ssize_t top, Py_ssize_t bottom):
    """Fills rows `top` to `bottom` of the contiguous `out` from `source`, shrunk to its size."""
    cdef Picture picture = picture_of(source, False), target = picture_of(out, True)
    cdef int failed = 0
    if (
        target.size != picture.size
        or target.width > picture.width
        or target.height > picture.height
    ):
        raise ValueError("the output must have the source's pixel type, and be no larger")
    if not 0 <= top < bottom <= target.height:
        raise ValueError("the rows lie outside the picture")
    with nogil:
        if target.width == picture.width and target.height == picture.height:
            picture.origin, picture.height = row_of(&picture, top), bottom - top
            copy_rows(&picture, row_of(&target, top))
        elif picture.size == 4:
            sample_centres(&picture, &target, top, bottom)
        else:
            failed = average_areas(&picture, &target, top, bottom)
    if failed:
        raise MemoryError


def to_bytes(source):
    """The packed pixels of `source`."""
    cdef Picture picture = picture_of(source, False)
    packed = PyBytes_FromStringAndSize(NULL, picture.width * picture.height * picture.size)
    cdef uint8_t* out = <uint8_t*>PyBytes_AsString(packed)
    with nogil:
        copy_rows(&picture, out)
    return packed


cdef kernel copy_rows(const Picture* picture, uint8_t* out) noexcept nogil:
    cdef Py_ssize_t y, length = picture.width * picture.size
    if is_contiguous(picture):
        memcpy(out, picture.origin, length * picture.height)
    else:
        for y in range(picture.height):
            pack_row(picture, y, out + y * length)
    return 0


cdef void sample_centres(
    const Picture* picture, const Picture* target, Py_ssize_t top, Py_ssize_t bottom
) noexcept nogil:
    # An average of depths across an edge would be a point in mid-air.
    cdef Py_ssize_t x, y, column
    cdef const uint8_t* row
    for y in range(top, bottom):
        row = row_of(picture, (2 * y + 1) * picture.height // (2 * target.height))
        for x in range(target.width):
            column = (2 * x + 1) * picture.width // (2 * target.width)
            memcpy(row_of(target, y) + 4 * x, row + column * picture.pixel_step, 4)


cdef inline float share(
    Py_ssize_t source, Py_ssize_t target, Py_ssize_t sources, Py_ssize_t targets
) noexcept nogil:
    """Along one axis, the part of pixel `target` that pixel `source` covers."""
    cdef Py_ssize_t start = max(source * targets, target * sources)
    cdef Py_ssize_t end = min((source + 1) * targets, (target + 1) * sources)
    return <float>max(end - start, 0) / sources


cdef kernel average_areas(
    const Picture* picture, const Picture* target, Py_ssize_t top, Py_ssize_t bottom
) noexcept nogil:
    cdef Py_ssize_t size = picture.size, length = picture.width * size
    cdef Py_ssize_t taps = (picture.width + target.width - 1) // target.width
    cdef Py_ssize_t x, y, i, line
    cdef const uint8_t* row
    cdef float weight
    taps += picture.width % target.width != 0
    # The last pixel's taps of weight 0, read four floats at a time, reach past the row.
    cdef float* sums = <float*>calloc(length + (taps + 2) * 4, sizeof(float))
    cdef float* weights = <float*>calloc(target.width * taps, sizeof(float))
    cdef float* means = <float*>calloc(target.width * size + 1, sizeof(float))
    cdef int* starts = <int*>calloc(target.width, sizeof(int))
    cdef uint8_t* spare = <uint8_t*>calloc(length, 1)
    cdef bint failed = not (sums and weights and means and starts and spare)
    if not failed:
        for x in range(target.width):
            starts[x] = x * picture.width // target.width
            for i in range(taps):
                weights[x * taps + i] = share(starts[x] + i, x, picture.width, target.width)
        for y in range(top, bottom):
            memset(sums, 0, length * sizeof(float))
            line = y * picture.height // target.height
            while line * target.height < (y + 1) * picture.height:
                row = packed_row(picture, line, spare)
                weight = share(line, y, picture.height, target.height)
                for i in range(length):
                    sums[i] += weight * row[i]
                line += 1
            # Constant counts let the compiler unroll the common ratios.
            if size == 1:
                narrow_grey(sums, starts, weights, taps, target.width, means)
            elif taps == 2:
                narrow_rgb(sums, starts, weights, 2, target.width, means)
            elif taps == 3:
                narrow_rgb(sums, starts, weights, 3, target.width, means)
            else:
                narrow_rgb(sums, starts, weights, taps, target.width, means)
            round_row(means, target.width * size, row_of(target, y))
    free(sums)
    free(weights)
    free(means)
    free(starts)
    free(spare)
    return failed


cdef inline void narrow_rgb(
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


cdef inline void narrow_grey(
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
