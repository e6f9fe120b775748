# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Paints one stripe of tiles on a canvas. It trusts no byte of its input."""

from cpython.bytes cimport PyBytes_AsString
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from image cimport kernel, row_of
from tiles cimport (
    ABOVE, IN_PLACE, MAX_COLUMNS, TILE_HEIGHT, TILE_WIDTH, UNCHANGED, StripeJob, Tile, stripe_job,
    copy_span, in_base, lowest_bit, restamp, tile_at,
)


cdef extern from "simd.h" nogil:
    int count_bits "__builtin_popcountll"(uint64_t bits)


cdef struct Input:
    const uint8_t* layout
    const uint8_t* layout_end
    const uint8_t* residuals
    const uint8_t* residuals_end
    bint unchanged


cdef enum:
    OK, CUT_SHORT, TOO_LONG, NO_PREDICTION, STRAY_BIT

ERRORS = {
    CUT_SHORT: "a stripe is cut short",
    TOO_LONG: "a stripe has bytes left over",
    NO_PREDICTION: "a tile is predicted from pixels that don't exist",
    STRAY_BIT: "a correction names an impossible pixel",
}


def decode_stripe(
    bytes layout not None, bytes residuals not None, base, new, moves,
    Py_ssize_t top, Py_ssize_t bottom,
):
    """Paints rows `top` to `bottom` of `new`. Raises ValueError if the bytes break the format."""
    cdef StripeJob job = stripe_job(base, new, moves, top, bottom)
    cdef Input source
    cdef int error
    source.layout = <const uint8_t*>PyBytes_AsString(layout)
    source.residuals = <const uint8_t*>PyBytes_AsString(residuals)
    source.layout_end = source.layout + len(layout)
    source.residuals_end = source.residuals + len(residuals)
    source.unchanged = not layout
    with nogil:
        error = decode_bands(&job, &source)
    if error:
        raise ValueError(ERRORS[error])


cdef kernel decode_bands(const StripeJob* job, Input* source) noexcept nogil:
    cdef Tile[MAX_COLUMNS] tiles
    cdef Py_ssize_t top = job.top, height, count = 0
    cdef int error
    while top < job.bottom:
        height = min(<Py_ssize_t>TILE_HEIGHT, job.bottom - top)
        error = read_tiles(job, source, top, height, tiles, &count)
        if error:
            return error
        # A constant pixel size gives each type loops of its own.
        if job.new.size == 3:
            error = paint_rows(job, source, top, height, tiles, count, 3)
        elif job.new.size == 1:
            error = paint_rows(job, source, top, height, tiles, count, 1)
        else:
            error = paint_rows(job, source, top, height, tiles, count, 4)
        if error:
            return error
        top += TILE_HEIGHT
    if source.layout != source.layout_end or source.residuals != source.residuals_end:
        return TOO_LONG
    return OK


cdef inline int read_tiles(
    const StripeJob* job, Input* source, Py_ssize_t top, Py_ssize_t height, Tile* tiles,
    Py_ssize_t* count,
) noexcept nogil:
    """Lists the tiles of a band that must be painted."""
    cdef Py_ssize_t column
    cdef int prediction = UNCHANGED
    cdef Tile tile
    count[0] = 0
    for column in range(job.columns):
        tile = tile_at(job, column)
        if not source.unchanged:
            if source.layout == source.layout_end:
                return CUT_SHORT
            prediction = source.layout[0]
            source.layout += 1
        if prediction != UNCHANGED:
            if source.layout_end - source.layout < 2:
                return CUT_SHORT
            memcpy(&tile.corrected_rows, source.layout, 2)
            source.layout += 2
            if tile.corrected_rows >> height:
                return STRAY_BIT
        if prediction != ABOVE:
            if prediction > job.last_prediction or not job.base_stamps:
                return NO_PREDICTION
            tile.predicted = in_base(job, &tile, top, height, max(prediction, <int>IN_PLACE))
            if not tile.predicted:
                return NO_PREDICTION
        if restamp(job, top, column, prediction != UNCHANGED):
            tiles[count[0]] = tile
            count[0] += 1
    return OK


cdef inline int paint_rows(
    const StripeJob* job, Input* source, Py_ssize_t top, Py_ssize_t height, const Tile* tiles,
    Py_ssize_t count, Py_ssize_t size,
) noexcept nogil:
    cdef Py_ssize_t row, i, length = job.new.row_step
    cdef uint8_t* pixels
    cdef const Tile* tile
    cdef int error
    for row in range(height):
        # A whole row is predicted first: reading bytes just written one by one would stall.
        for i in range(count):
            tile = &tiles[i]
            pixels = row_of(&job.new, top + row) + tile.left * size
            if tile.predicted:
                copy_span(pixels, tile.predicted + row * length, tile.width, size)
            elif top + row == job.top:
                memset(pixels, 0, tile.width * size)
            else:
                copy_span(pixels, pixels - length, tile.width, size)
        for i in range(count):
            tile = &tiles[i]
            if tile.corrected_rows >> row & 1:
                pixels = row_of(&job.new, top + row) + tile.left * size
                error = apply_residuals(pixels, tile, source, size)
                if error:
                    return error
    return OK


cdef inline int apply_residuals(
    uint8_t* pixels, const Tile* tile, Input* source, Py_ssize_t size
) noexcept nogil:
    cdef const uint8_t* residual = source.residuals
    cdef uint64_t coded, repeated
    cdef uint32_t value, addend, last = 0
    cdef uint8_t* pixel
    cdef uint8_t red = 0, green = 0, blue = 0
    cdef bint cumulative = tile.predicted != NULL
    if source.layout_end - source.layout < 16:
        return CUT_SHORT
    memcpy(&coded, source.layout, 8)
    memcpy(&repeated, source.layout + 8, 8)
    source.layout += 16
    if coded & repeated or (coded | repeated) >> (tile.width - 1) > 1:
        return STRAY_BIT
    if tile.left == 0 and repeated & 1:
        return STRAY_BIT
    if source.residuals_end - residual < count_bits(coded) * size:
        return CUT_SHORT
    while coded:
        pixel = pixels + lowest_bit(coded) * size
        coded &= coded - 1
        if not cumulative:
            last = red = green = blue = 0
        if size == 3:
            red += residual[0]
            green += residual[1]
            blue += residual[2]
            pixel[0] += red + green
            pixel[1] += green
            pixel[2] += blue + green
        else:
            value = addend = 0
            memcpy(&value, pixel, size)
            memcpy(&addend, residual, size)
            last += addend
            value += last
            memcpy(pixel, &value, size)
        residual += size
    source.residuals = residual
    while repeated:
        pixel = pixels + lowest_bit(repeated) * size
        repeated &= repeated - 1
        if size == 3:
            pixel[0], pixel[1], pixel[2] = (pixel - 3)[0], (pixel - 3)[1], (pixel - 3)[2]
        else:
            memcpy(pixel, pixel - size, size)
    return OK
