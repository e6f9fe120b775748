# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Codes one stripe of an image as tiles."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from image cimport (
    Image, has_packed_rows, kernel, memory_of, pack_row, image_of, row_of, same_shape,
)
from tiles cimport (
    ABOVE, IN_PLACE, MAX_COLUMNS, TILE_HEIGHT, TILE_WIDTH, UNCHANGED, StripeJob, Tile, stripe_job,
    copy_span, in_base, lowest_bit, restamp, tile_at,
)


cdef extern from "simd.h" nogil:
    uint64_t bits_of_flags(const uint8_t* flags)


cdef struct Output:
    uint8_t* layout
    uint8_t* residuals
    uint8_t* band  # room for one band of packed pixels


cdef uint8_t[TILE_WIDTH * 4] ZEROS


def encode_stripe(source, base, new, moves, Py_ssize_t top, Py_ssize_t bottom, scratch):
    """Paints rows `top` to `bottom` of `source` on `new`; returns their layout and residuals.

    `scratch` is a pair of byte arrays: one for the largest layout, and one for the largest
    residuals and a band of pixels.
    """
    cdef StripeJob job = stripe_job(base, new, moves, top, bottom)
    cdef Image image = image_of(source, False)
    cdef Py_ssize_t rows = bottom - top, length = job.new.row_step
    cdef Py_ssize_t bands = (rows + TILE_HEIGHT - 1) // TILE_HEIGHT
    cdef uint8_t* layout = memory_of(scratch[0], job.columns * (3 * bands + 16 * rows))
    cdef uint8_t* band = memory_of(scratch[1], (TILE_HEIGHT + rows) * length)
    cdef uint8_t* residuals = band + TILE_HEIGHT * length
    cdef Output out = Output(layout, residuals, band)
    cdef bint changed
    if not same_shape(&image, &job.new):
        raise ValueError("the image and the canvas differ in shape")
    with nogil:
        changed = encode_bands(&image, &job, &out)
    if not changed:
        return b"", b""
    return layout[:out.layout - layout], residuals[:out.residuals - residuals]


cdef kernel encode_bands(const Image* image, const StripeJob* job, Output* out) noexcept nogil:
    cdef uint8_t[MAX_COLUMNS] changed
    cdef Py_ssize_t top = job.top, height
    cdef bint any_changed = False
    while top < job.bottom:
        height = min(<Py_ssize_t>TILE_HEIGHT, job.bottom - top)
        # A constant pixel size gives each type loops of its own.
        if image.size == 3:
            paint_band(image, job, top, height, out.band, changed, 3)
            any_changed |= encode_band(job, top, height, changed, out, 3)
        elif image.size == 1:
            paint_band(image, job, top, height, out.band, changed, 1)
            any_changed |= encode_band(job, top, height, changed, out, 1)
        else:
            paint_band(image, job, top, height, out.band, changed, 4)
            any_changed |= encode_band(job, top, height, changed, out, 4)
        top += TILE_HEIGHT
    return any_changed


cdef inline void paint_band(
    const Image* image, const StripeJob* job, Py_ssize_t top, Py_ssize_t height,
    uint8_t* buffer, uint8_t* changed, Py_ssize_t size,
) noexcept nogil:
    """Finds the changed tiles and brings the new canvas up to date.

    All else reads the canvas, so both ends agree even if the source is drawn on meanwhile.
    """
    cdef Py_ssize_t length = job.new.row_step, step = image.row_step
    cdef Py_ssize_t row, column, i, count = 0
    cdef const uint8_t* band = row_of(image, top)
    cdef const uint8_t* now
    cdef const uint8_t* before
    cdef Tile[MAX_COLUMNS] stale
    cdef Tile tile
    if not has_packed_rows(image):
        for row in range(height):
            pack_row(image, top + row, buffer + row * length)
        band, step = buffer, length
    memset(changed, job.base_stamps == NULL, job.columns)
    for row in range(height if job.base_stamps else 0):
        now, before = band + row * step, row_of(&job.base, top + row)
        if memcmp(now, before, length):
            for column in range(job.columns):
                if not changed[column]:
                    tile = tile_at(job, column)
                    i = tile.left * size
                    changed[column] = differ(now + i, before + i, tile.width, size)
    for column in range(job.columns):
        if restamp(job, top, column, changed[column]):
            stale[count] = tile_at(job, column)
            if not changed[column]:
                stale[count].predicted = in_base(job, &stale[count], top, height, IN_PLACE)
            count += 1
    for row in range(height):
        for i in range(count):
            tile = stale[i]
            if tile.predicted:
                now = tile.predicted + row * length
            else:
                now = band + row * step + tile.left * size
            copy_span(row_of(&job.new, top + row) + tile.left * size, now, tile.width, size)


cdef inline bint encode_band(
    const StripeJob* job, Py_ssize_t top, Py_ssize_t height, const uint8_t* changed,
    Output* out, Py_ssize_t size,
) noexcept nogil:
    cdef Tile[MAX_COLUMNS] tiles
    cdef uint8_t* headers[MAX_COLUMNS]
    cdef Py_ssize_t row, column, i, count = 0, length = job.new.row_step
    cdef const uint8_t* pixels
    cdef const uint8_t* predicted
    cdef Tile* tile
    for column in range(job.columns):
        if changed[column]:
            tiles[count], headers[count] = tile_at(job, column), out.layout
            out.layout[0] = choose_prediction(job, &tiles[count], top, height, size)
            out.layout += 3
            count += 1
        else:
            out.layout[0] = UNCHANGED
            out.layout += 1
    for row in range(height):
        for i in range(count):
            tile = &tiles[i]
            pixels = row_of(&job.new, top + row) + tile.left * size
            if tile.predicted:
                predicted = tile.predicted + row * length
            elif top + row == job.top:
                predicted = ZEROS
            else:
                predicted = pixels - length
            if differ(pixels, predicted, tile.width, size):
                tile.corrected_rows |= 1 << row
                write_residuals(pixels, predicted, tile, top + row == job.top, out, size)
    for i in range(count):
        memcpy(headers[i] + 1, &tiles[i].corrected_rows, 2)
    return count > 0


cdef inline int choose_prediction(
    const StripeJob* job, Tile* tile, Py_ssize_t top, Py_ssize_t height, Py_ssize_t size
) noexcept nogil:
    """The prediction that misses the fewest bytes in a sample of rows. Moves win ties."""
    cdef Py_ssize_t step = job.new.row_step
    cdef const uint8_t* pixels = row_of(&job.new, top) + tile.left * size
    cdef const uint8_t* predicted
    cdef int prediction, misses, best = ABOVE, fewest
    if job.last_prediction == ABOVE:
        return ABOVE
    # Samples start at the tile's second row, which always has one above it.
    fewest = count_misses(pixels + step, pixels, step, height - 1, tile.width, size)
    for prediction in range(IN_PLACE, job.last_prediction + 1):
        predicted = in_base(job, tile, top, height, prediction)
        if predicted:
            misses = count_misses(
                pixels + step, predicted + step, step, height - 1, tile.width, size
            )
            if misses <= fewest:
                best, fewest, tile.predicted = prediction, misses, predicted
    return best


cdef inline int count_misses(
    const uint8_t* a, const uint8_t* b, Py_ssize_t step, Py_ssize_t height, Py_ssize_t width,
    Py_ssize_t size,
) noexcept nogil:
    cdef Py_ssize_t row = 0, i
    cdef int total = 0
    cdef uint8_t hits
    while row < height:
        # 255 bytes at most, so that the count fits the byte lanes of a vector.
        hits = 0
        if width == TILE_WIDTH:
            for i in range(TILE_WIDTH * min(size, 3)):
                hits += a[row * step + i] == b[row * step + i]
        else:
            for i in range(width * size):
                hits += a[row * step + i] == b[row * step + i]
        total += 255 - hits
        row += 4
    return total


cdef inline bint differ(
    const uint8_t* a, const uint8_t* b, Py_ssize_t width, Py_ssize_t size
) noexcept nogil:
    cdef uint64_t x, y, difference = 0
    cdef Py_ssize_t i
    if width < TILE_WIDTH:
        return memcmp(a, b, width * size) != 0
    for i in range(TILE_WIDTH * size // 8):
        memcpy(&x, a + 8 * i, 8)
        memcpy(&y, b + 8 * i, 8)
        difference |= x ^ y
    return difference != 0


cdef inline uint64_t differing_pixels(
    const uint8_t* a, const uint8_t* b, Py_ssize_t width, Py_ssize_t size
) noexcept nogil:
    cdef uint8_t[TILE_WIDTH * 4] bytes_
    cdef uint8_t[TILE_WIDTH] flags
    cdef Py_ssize_t i, channel
    cdef uint8_t difference
    if width == TILE_WIDTH:
        for i in range(TILE_WIDTH * size):
            bytes_[i] = a[i] ^ b[i]
    else:
        memset(bytes_, 0, TILE_WIDTH * size)
        for i in range(width * size):
            bytes_[i] = a[i] ^ b[i]
    for i in range(TILE_WIDTH):
        difference = 0
        for channel in range(size):
            difference |= bytes_[i * size + channel]
        flags[i] = 0xFF if difference else 0
    return bits_of_flags(flags)


cdef inline void write_residuals(
    const uint8_t* pixels, const uint8_t* predicted, const Tile* tile, bint first_row,
    Output* out, Py_ssize_t size,
) noexcept nogil:
    """Writes the two masks and the residuals of one row of a tile."""
    cdef uint64_t missed = differing_pixels(pixels, predicted, tile.width, size)
    cdef uint64_t coded = missed, repeated
    cdef uint8_t* residual = out.residuals
    cdef Py_ssize_t at
    cdef uint32_t value, prediction, last = 0
    cdef uint8_t red, green, blue, last_red = 0, last_green = 0, last_blue = 0
    cdef bint cumulative = tile.predicted != NULL
    # The pixel before a stripe's first is not this thread's to read.
    if tile.left or not first_row:
        coded &= differing_pixels(pixels, pixels - size, tile.width, size) | (tile.left == 0)
    repeated = missed ^ coded
    memcpy(out.layout, &coded, 8)
    memcpy(out.layout + 8, &repeated, 8)
    out.layout += 16
    while coded:
        at = lowest_bit(coded) * size
        coded &= coded - 1
        if size == 3:
            green = pixels[at + 1] - predicted[at + 1]
            red = pixels[at] - predicted[at] - green
            blue = pixels[at + 2] - predicted[at + 2] - green
            residual[0] = red - last_red
            residual[1] = green - last_green
            residual[2] = blue - last_blue
            if cumulative:
                last_red, last_green, last_blue = red, green, blue
        else:
            value = prediction = 0
            memcpy(&value, pixels + at, size)
            memcpy(&prediction, predicted + at, size)
            value -= prediction + last
            memcpy(residual, &value, size)
            if cumulative:
                last += value
        residual += size
    out.residuals = residual
