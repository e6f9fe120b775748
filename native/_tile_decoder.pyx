# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Paints one stripe of tiles on a canvas. It trusts no byte of its input."""

from cpython.bytes cimport PyBytes_AsString
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from picture cimport kernel, row_of
from tiles cimport (
    ABOVE, IN_PLACE, MAX_COLUMNS, TILE_HEIGHT, TILE_WIDTH, UNCHANGED, Change, Tile, change_of,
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
    SOUND, CUT_SHORT, TOO_LONG, NO_PREDICTION, STRAY_BIT

FAULTS = {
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
    cdef Change change = change_of(base, new, moves, top, bottom)
    cdef Input source
    cdef int fault
    source.layout = <const uint8_t*>PyBytes_AsString(layout)
    source.residuals = <const uint8_t*>PyBytes_AsString(residuals)
    source.layout_end = source.layout + len(layout)
    source.residuals_end = source.residuals + len(residuals)
    source.unchanged = not layout
    with nogil:
        fault = decode_bands(&change, &source)
    if fault:
        raise ValueError(FAULTS[fault])


cdef kernel decode_bands(const Change* change, Input* source) noexcept nogil:
    cdef Tile[MAX_COLUMNS] tiles
    cdef Py_ssize_t top = change.top, height, count = 0
    cdef int fault
    while top < change.bottom:
        height = min(<Py_ssize_t>TILE_HEIGHT, change.bottom - top)
        fault = read_tiles(change, source, top, height, tiles, &count)
        if fault:
            return fault
        # A constant pixel size gives each type loops of its own.
        if change.new.size == 3:
            fault = paint_rows(change, source, top, height, tiles, count, 3)
        elif change.new.size == 1:
            fault = paint_rows(change, source, top, height, tiles, count, 1)
        else:
            fault = paint_rows(change, source, top, height, tiles, count, 4)
        if fault:
            return fault
        top += TILE_HEIGHT
    if source.layout != source.layout_end or source.residuals != source.residuals_end:
        return TOO_LONG
    return SOUND


cdef inline int read_tiles(
    const Change* change, Input* source, Py_ssize_t top, Py_ssize_t height, Tile* tiles,
    Py_ssize_t* count,
) noexcept nogil:
    """Lists the tiles of a band that must be painted."""
    cdef Py_ssize_t column
    cdef int prediction = UNCHANGED
    cdef Tile tile
    count[0] = 0
    for column in range(change.columns):
        tile = tile_at(change, column)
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
            if prediction > change.last_prediction or not change.base_stamps:
                return NO_PREDICTION
            tile.predicted = in_base(change, &tile, top, height, max(prediction, <int>IN_PLACE))
            if not tile.predicted:
                return NO_PREDICTION
        if restamp(change, top, column, prediction != UNCHANGED):
            tiles[count[0]] = tile
            count[0] += 1
    return SOUND


cdef inline int paint_rows(
    const Change* change, Input* source, Py_ssize_t top, Py_ssize_t height, const Tile* tiles,
    Py_ssize_t count, Py_ssize_t size,
) noexcept nogil:
    cdef Py_ssize_t row, i, length = change.new.row_step
    cdef uint8_t* pixels
    cdef const Tile* tile
    cdef int fault
    for row in range(height):
        # A whole row is predicted first: reading bytes just written one by one would stall.
        for i in range(count):
            tile = &tiles[i]
            pixels = row_of(&change.new, top + row) + tile.left * size
            if tile.predicted:
                copy_span(pixels, tile.predicted + row * length, tile.width, size)
            elif top + row == change.top:
                memset(pixels, 0, tile.width * size)
            else:
                copy_span(pixels, pixels - length, tile.width, size)
        for i in range(count):
            tile = &tiles[i]
            if tile.corrected_rows >> row & 1:
                pixels = row_of(&change.new, top + row) + tile.left * size
                fault = correct(pixels, tile, source, size)
                if fault:
                    return fault
    return SOUND


cdef inline int correct(
    uint8_t* pixels, const Tile* tile, Input* source, Py_ssize_t size
) noexcept nogil:
    cdef const uint8_t* residual = source.residuals
    cdef uint64_t fresh, repeated
    cdef uint32_t value, addend, last = 0
    cdef uint8_t* pixel
    cdef uint8_t red = 0, green = 0, blue = 0
    cdef bint running = tile.predicted != NULL
    if source.layout_end - source.layout < 16:
        return CUT_SHORT
    memcpy(&fresh, source.layout, 8)
    memcpy(&repeated, source.layout + 8, 8)
    source.layout += 16
    if fresh & repeated or (fresh | repeated) >> (tile.width - 1) > 1:
        return STRAY_BIT
    if tile.left == 0 and repeated & 1:
        return STRAY_BIT
    if source.residuals_end - residual < count_bits(fresh) * size:
        return CUT_SHORT
    while fresh:
        pixel = pixels + lowest_bit(fresh) * size
        fresh &= fresh - 1
        if not running:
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
    return SOUND
