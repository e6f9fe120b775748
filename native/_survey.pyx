# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Learns from a few hundred short spans what has moved in a picture, and whether it is noise."""

from libc.stdint cimport uint8_t
from libc.string cimport memcmp

from picture cimport Picture, is_contiguous, pack_row, picture_of, row_of, same_shape
from tiles cimport MAX_MOVES


cdef extern from "simd.h" nogil:
    void prefetch "__builtin_prefetch"(const void* address)


cdef enum:
    PROBES = 256
    SPAN = 16  # pixels in a probe
    MIN_EDGES = 4  # a flatter probe would match anywhere
    FAILED_SEARCHES = 4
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


cdef struct Survey:
    Picture previous
    Probe probes[PROBES]  # those that changed, have detail, and that no move explains yet
    int count
    int predictable  # pixels in all probes that a neighbour or the previous picture predicts


def survey(source, previous):
    """Returns the moves as (dx, dy), and the share of pixels that would need no residual.

    `previous` is the last picture, contiguous, or None.
    """
    cdef Picture picture = picture_of(source, False)
    cdef Survey found
    cdef Move move
    cdef int needed, search = 0, failures = 0
    found.previous.origin = NULL
    if previous is not None:
        found.previous = picture_of(previous, False)
        if not same_shape(&picture, &found.previous) or not is_contiguous(&found.previous):
            raise ValueError("the previous picture must be contiguous and of the same shape")
    moves = []
    if picture.width < SPAN or picture.height < 2:
        return moves, 1.0
    take_probes(&picture, &found)
    needed = max(<int>MIN_VOTES, found.count // 8)
    while failures < FAILED_SEARCHES and found.count >= needed and len(moves) < MAX_MOVES:
        search += 1
        move = best_move(&found, &found.probes[spread(search, found.count)])
        if move.votes >= needed:
            moves.append((move.dx, move.dy))
            drop_explained(&found, move.dx, move.dy)
        else:
            # What is left after one move is mostly new.
            failures += 2 if moves else 1
    return moves, min(1.0, found.predictable / <double>(PROBES * (SPAN - 1)))


cdef inline Py_ssize_t spread(Py_ssize_t index, Py_ssize_t length) noexcept nogil:
    """Steps of the golden ratio cover a length evenly, and in step with no pattern."""
    return (index * 40503 & 0xFFFF) * length >> 16


cdef void take_probes(const Picture* picture, Survey* found) noexcept nogil:
    cdef Py_ssize_t size = picture.size, i
    cdef Picture span = picture[0]
    cdef uint8_t[SPAN * 4] above
    cdef Probe* probe
    cdef int edges, fresh
    span.width = SPAN
    found.count = found.predictable = 0
    # A fresh picture is in no cache: ask for all probes at once, not for one after the other.
    for i in range(PROBES):
        probe = &found.probes[i]
        probe.x = spread(i, picture.width - SPAN + 1)
        probe.y = 1 + i * (picture.height - 1) // PROBES
        prefetch(row_of(picture, probe.y) + probe.x * picture.pixel_step)
        prefetch(row_of(picture, probe.y) + (probe.x + SPAN - 1) * picture.pixel_step)
    for i in range(PROBES):
        probe = &found.probes[found.count]
        probe.x, probe.y = found.probes[i].x, found.probes[i].y
        span.origin = picture.origin + probe.x * picture.pixel_step
        pack_row(&span, probe.y, probe.pixels)
        if found.previous.origin and explains(found, probe, 0, 0):
            found.predictable += SPAN - 1
            continue
        pack_row(&span, probe.y - 1, above)
        count_edges(probe.pixels, above, size, &edges, &fresh)
        found.predictable += SPAN - 1 - fresh
        found.count += found.previous.origin != NULL and edges >= MIN_EDGES


cdef inline void count_edges(
    const uint8_t* pixels, const uint8_t* above, Py_ssize_t size, int* edges, int* fresh
) noexcept nogil:
    """Counts the pixels unlike the one to their left, and those also unlike the one above."""
    cdef Py_ssize_t x, i
    cdef uint8_t left, up
    edges[0] = fresh[0] = 0
    for x in range(1, SPAN):
        left = up = 0
        for i in range(x * size, (x + 1) * size):
            left |= pixels[i] ^ pixels[i - size]
            up |= pixels[i] ^ above[i]
        edges[0] += left != 0
        fresh[0] += (left != 0) & (up != 0)


cdef inline bint explains(
    const Survey* found, const Probe* probe, Py_ssize_t dx, Py_ssize_t dy
) noexcept nogil:
    cdef const Picture* previous = &found.previous
    cdef Py_ssize_t x = probe.x + dx, y = probe.y + dy
    cdef const uint8_t* pixels
    if not (0 <= x <= previous.width - SPAN and 0 <= y < previous.height):
        return False
    pixels = row_of(previous, y) + x * previous.size
    return not memcmp(pixels, probe.pixels, 8) and not memcmp(
        pixels, probe.pixels, SPAN * previous.size
    )


cdef Move best_move(const Survey* found, const Probe* probe) noexcept nogil:
    """Looks for the probe in its column and its row, nearest first; the others vote."""
    cdef Move best = Move(0, 0, 0)
    cdef Py_ssize_t distance
    cdef int matches = 0
    for distance in range(1, max(found.previous.width, found.previous.height)):
        matches += try_move(found, probe, 0, distance, &best)
        matches += try_move(found, probe, 0, -distance, &best)
        matches += try_move(found, probe, distance, 0, &best)
        matches += try_move(found, probe, -distance, 0, &best)
        if matches >= MAX_MATCHES or 2 * best.votes > found.count:
            break
    return best


cdef inline bint try_move(
    const Survey* found, const Probe* probe, Py_ssize_t dx, Py_ssize_t dy, Move* best
) noexcept nogil:
    cdef int i, votes = 0
    if not explains(found, probe, dx, dy):
        return False
    for i in range(found.count):
        votes += explains(found, &found.probes[i], dx, dy)
    if votes > best.votes:
        best[0] = Move(dx, dy, votes)
    return True


cdef void drop_explained(Survey* found, Py_ssize_t dx, Py_ssize_t dy) noexcept nogil:
    cdef int i, kept = 0
    for i in range(found.count):
        if explains(found, &found.probes[i], dx, dy):
            found.predictable += SPAN - 1
        else:
            found.probes[kept] = found.probes[i]
            kept += 1
    found.count = kept
