# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Motion estimation: samples short runs of pixels (probes) to find scrolls and to detect noise."""

from libc.stdint cimport uint8_t
from libc.string cimport memcmp

from image cimport Image, is_contiguous, pack_row, image_of, row_of, same_shape
from tiles cimport MAX_MOVES


cdef extern from "simd.h" nogil:
    void prefetch "__builtin_prefetch"(const void* address)


cdef enum:
    PROBES = 256
    SPAN = 16  # pixels in a probe
    MIN_EDGES = 4  # a flatter probe would match anywhere
    MAX_MATCHES = 6  # for one search: a repeating pattern matches without end
    MIN_VOTES = 3


cdef struct Probe:
    Py_ssize_t x
    Py_ssize_t y
    uint8_t pixels[SPAN * 4]


cdef struct Move:
    Py_ssize_t dx
    Py_ssize_t dy
    int votes


cdef struct Samples:
    Image previous
    Probe probes[PROBES]  # those that changed, have detail, and that match no move yet
    int count
    int predictable  # pixels in all probes that a neighbour or the previous image predicts


def survey(source, previous, int max_failures):
    """Returns the moves as (dx, dy), and the share of pixels that would need no residual.

    `previous` is the last image, contiguous, or None. `max_failures` limits the searches for moves.
    """
    cdef Image image = image_of(source, False)
    cdef Samples samples
    cdef Move move
    cdef int needed, search = 0, failures = 0
    samples.previous.origin = NULL
    if previous is not None:
        samples.previous = image_of(previous, False)
        if not same_shape(&image, &samples.previous) or not is_contiguous(&samples.previous):
            raise ValueError("the previous image must be contiguous and of the same shape")
    moves = []
    if image.width < SPAN or image.height < 2:
        return moves, 1.0
    take_probes(&image, &samples)
    needed = max(<int>MIN_VOTES, samples.count // 8)
    while failures < max_failures and samples.count >= needed and len(moves) < MAX_MOVES:
        search += 1
        move = best_move(&samples, &samples.probes[scatter_index(search, samples.count)])
        if move.votes >= needed:
            moves.append((move.dx, move.dy))
            drop_matched(&samples, move.dx, move.dy)
        else:
            # What is left after one move is mostly new.
            failures += 2 if moves else 1
    return moves, min(1.0, samples.predictable / <double>(PROBES * (SPAN - 1)))


cdef inline Py_ssize_t scatter_index(Py_ssize_t index, Py_ssize_t length) noexcept nogil:
    """Steps of the golden ratio cover a length evenly, and never line up with a pattern."""
    return (index * 40503 & 0xFFFF) * length >> 16


cdef void take_probes(const Image* image, Samples* samples) noexcept nogil:
    cdef Py_ssize_t size = image.size, i
    cdef Image span = image[0]
    cdef uint8_t[SPAN * 4] above
    cdef Probe* probe
    cdef int edges, unpredicted
    span.width = SPAN
    samples.count = samples.predictable = 0
    # A new image is in no CPU cache, so prefetch all probes before reading any.
    for i in range(PROBES):
        probe = &samples.probes[i]
        probe.x = scatter_index(i, image.width - SPAN + 1)
        probe.y = 1 + i * (image.height - 1) // PROBES
        prefetch(row_of(image, probe.y) + probe.x * image.pixel_step)
        prefetch(row_of(image, probe.y) + (probe.x + SPAN - 1) * image.pixel_step)
    for i in range(PROBES):
        probe = &samples.probes[samples.count]
        probe.x, probe.y = samples.probes[i].x, samples.probes[i].y
        span.origin = image.origin + probe.x * image.pixel_step
        pack_row(&span, probe.y, probe.pixels)
        if samples.previous.origin and matches_previous(samples, probe, 0, 0):
            samples.predictable += SPAN - 1
            continue
        pack_row(&span, probe.y - 1, above)
        count_edges(probe.pixels, above, size, &edges, &unpredicted)
        samples.predictable += SPAN - 1 - unpredicted
        samples.count += samples.previous.origin != NULL and edges >= MIN_EDGES


cdef inline void count_edges(
    const uint8_t* pixels, const uint8_t* above, Py_ssize_t size, int* edges, int* unpredicted
) noexcept nogil:
    """Counts the pixels unlike the one to their left, and those also unlike the one above."""
    cdef Py_ssize_t x, i
    cdef uint8_t left, up
    edges[0] = unpredicted[0] = 0
    for x in range(1, SPAN):
        left = up = 0
        for i in range(x * size, (x + 1) * size):
            left |= pixels[i] ^ pixels[i - size]
            up |= pixels[i] ^ above[i]
        edges[0] += left != 0
        unpredicted[0] += (left != 0) & (up != 0)


cdef inline bint matches_previous(
    const Samples* samples, const Probe* probe, Py_ssize_t dx, Py_ssize_t dy
) noexcept nogil:
    cdef const Image* previous = &samples.previous
    cdef Py_ssize_t x = probe.x + dx, y = probe.y + dy
    cdef const uint8_t* pixels
    if not (0 <= x <= previous.width - SPAN and 0 <= y < previous.height):
        return False
    pixels = row_of(previous, y) + x * previous.size
    return not memcmp(pixels, probe.pixels, 8) and not memcmp(
        pixels, probe.pixels, SPAN * previous.size
    )


cdef Move best_move(const Samples* samples, const Probe* probe) noexcept nogil:
    """Looks for the probe in its column and its row, nearest first; the others vote."""
    cdef Move best = Move(0, 0, 0)
    cdef Py_ssize_t distance
    cdef int matches = 0
    for distance in range(1, max(samples.previous.width, samples.previous.height)):
        matches += try_move(samples, probe, 0, distance, &best)
        matches += try_move(samples, probe, 0, -distance, &best)
        matches += try_move(samples, probe, distance, 0, &best)
        matches += try_move(samples, probe, -distance, 0, &best)
        if matches >= MAX_MATCHES or 2 * best.votes > samples.count:
            break
    return best


cdef inline bint try_move(
    const Samples* samples, const Probe* probe, Py_ssize_t dx, Py_ssize_t dy, Move* best
) noexcept nogil:
    cdef int i, votes = 0
    if not matches_previous(samples, probe, dx, dy):
        return False
    for i in range(samples.count):
        votes += matches_previous(samples, &samples.probes[i], dx, dy)
    if votes > best.votes:
        best[0] = Move(dx, dy, votes)
    return True


cdef void drop_matched(Samples* samples, Py_ssize_t dx, Py_ssize_t dy) noexcept nogil:
    cdef int i, kept = 0
    for i in range(samples.count):
        if matches_previous(samples, &samples.probes[i], dx, dy):
            samples.predictable += SPAN - 1
        else:
            samples.probes[kept] = samples.probes[i]
            kept += 1
    samples.count = kept
