# What the tile encoder and decoder share. image.proto defines the format. A band is a row of tiles.
#
# Each end writes the new image onto a canvas that holds an older one. A canvas stamps each tile
# with the number of the image that last changed it, so only tiles with a wrong stamp are copied.

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy

from image cimport Image, memory_of, image_of, row_of, same_shape


cdef extern from "simd.h" nogil:
    int lowest_bit "__builtin_ctzll"(uint64_t bits)


cdef enum:
    TILE_WIDTH = 64
    TILE_HEIGHT = 16
    MAX_COLUMNS = 256
    MAX_MOVES = 4

cdef enum:
    UNCHANGED = 0
    ABOVE = 1
    IN_PLACE = 2  # and each value after it is one of the moves


cdef struct StripeJob:
    # All that is needed to encode or decode one stripe. `base` is the previous image.
    Image base
    Image new
    int64_t* base_stamps  # NULL in a key frame
    int64_t* new_stamps
    int64_t number
    Py_ssize_t top
    Py_ssize_t bottom
    Py_ssize_t columns
    int last_prediction
    Py_ssize_t dx[IN_PLACE + 1 + MAX_MOVES]  # by prediction
    Py_ssize_t dy[IN_PLACE + 1 + MAX_MOVES]


cdef struct Tile:
    Py_ssize_t left
    Py_ssize_t width
    const uint8_t* predicted  # for its first row; NULL if from above
    uint16_t corrected_rows


cdef inline StripeJob stripe_job(base, new, moves, Py_ssize_t top, Py_ssize_t bottom) except *:
    """The caller keeps the canvases `base` (None in a key frame) and `new` alive."""
    cdef StripeJob job
    job.new = image_of(new.pixels, True)
    job.columns = (job.new.width + TILE_WIDTH - 1) // TILE_WIDTH
    job.new_stamps = stamps_of(new, &job)
    job.number, job.top, job.bottom = new.number, top, bottom
    if job.columns > MAX_COLUMNS or len(moves) > MAX_MOVES:
        raise ValueError("too wide an image or too many moves")
    if top % TILE_HEIGHT or not 0 <= top < bottom <= job.new.height:
        raise ValueError("the stripe lies outside the image")
    job.base, job.base_stamps, job.last_prediction = job.new, NULL, ABOVE
    if base is not None:
        job.base = image_of(base.pixels, True)
        if not same_shape(&job.base, &job.new):
            raise ValueError("the canvases differ in shape")
        job.base_stamps = stamps_of(base, &job)
        for dx, dy in ((0, 0), *moves):
            job.last_prediction += 1
            job.dx[job.last_prediction] = <int>dx
            job.dy[job.last_prediction] = <int>dy
    return job


cdef inline int64_t* stamps_of(canvas, const StripeJob* job) except NULL:
    cdef Py_ssize_t bands = (job.new.height + TILE_HEIGHT - 1) // TILE_HEIGHT
    return <int64_t*>memory_of(canvas.stamps, job.columns * bands * sizeof(int64_t))


cdef inline Tile tile_at(const StripeJob* job, Py_ssize_t column) noexcept nogil:
    cdef Tile tile
    tile.left = column * TILE_WIDTH
    tile.width = min(<Py_ssize_t>TILE_WIDTH, job.new.width - tile.left)
    tile.predicted, tile.corrected_rows = NULL, 0
    return tile


cdef inline const uint8_t* in_base(
    const StripeJob* job, const Tile* tile, Py_ssize_t top, Py_ssize_t height, int prediction
) noexcept nogil:
    """Where the base predicts a tile from, or NULL if that is not wholly inside it."""
    cdef Py_ssize_t x = tile.left + job.dx[prediction], y = top + job.dy[prediction]
    if x < 0 or y < 0 or x + tile.width > job.base.width or y + height > job.base.height:
        return NULL
    return row_of(&job.base, y) + x * job.base.size


cdef inline bint restamp(
    const StripeJob* job, Py_ssize_t top, Py_ssize_t column, bint changed
) noexcept nogil:
    """Stamps a tile of the new canvas, and says whether its pixels must be written."""
    cdef Py_ssize_t index = top // TILE_HEIGHT * job.columns + column
    cdef int64_t stamp = job.number if changed else job.base_stamps[index]
    cdef bint stale = changed or job.new_stamps[index] != stamp
    job.new_stamps[index] = stamp
    return stale


cdef inline void copy_span(
    uint8_t* out, const uint8_t* source, Py_ssize_t width, Py_ssize_t size
) noexcept nogil:
    # With a constant length the copy is a few vector moves, not a call.
    if width == TILE_WIDTH:
        memcpy(out, source, TILE_WIDTH * size)
    else:
        memcpy(out, source, width * size)
